"""The checks on a drop, and the verdict that they add up to."""
