"""The command line. Commands import their work when called, so that --help is quick."""

__all__ = ["main"]
