"""The error that users are meant to read."""


class NesyDropError(Exception):
    """Something the user can put right. The message says what was expected, what came and what to do."""
