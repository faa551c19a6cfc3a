"""MLflow: experiment tracking and the model registry."""

__all__ = ["registry", "tracking"]
