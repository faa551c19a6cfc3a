"""The validated contents of params.yaml, a module for each section."""

from nesydrop.settings.params import Settings

__all__ = ["Settings"]
