"""From a cohort's tables to what was known on one day: snapshot, features, atoms and graph."""
