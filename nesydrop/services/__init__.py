"""The object store, DVC data versions, and MLflow tracking and registry."""

__all__ = ["drops", "dvc", "erasures", "local_stack", "mlflow", "outage", "pyfunc", "store"]
