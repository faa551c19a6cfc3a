"""The monitor: drift in running cohorts, and the accuracy of published scores."""

__all__ = ["alerts", "drift", "published"]
