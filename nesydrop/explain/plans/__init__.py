"""Plans: what a student could do in the coming days."""

__all__ = ["planner", "what_if"]
