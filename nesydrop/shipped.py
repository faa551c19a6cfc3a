"""Where the default workspace files are."""

from pathlib import Path


def shipped() -> Path:
    """A wheel carries the workspace's files inside the package, and a checkout has them beside it."""
    package = Path(__file__).parent
    return package if (package / "dvc.yaml").exists() else package.parent


def shipped_suites() -> Path:
    return shipped() / "expectations"
