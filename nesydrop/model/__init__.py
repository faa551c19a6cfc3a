"""The three tiers (graph encoder, atom predictors, rules), their training and their saved form."""
