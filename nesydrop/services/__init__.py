"""The object store, DVC data versions, and MLflow tracking and registry."""
