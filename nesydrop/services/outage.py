"""The failure that a retry may cure."""

from nesydrop.errors import NesyDropError


class ServiceDown(NesyDropError):
    """The store, the DVC remote or MLflow did not answer."""
