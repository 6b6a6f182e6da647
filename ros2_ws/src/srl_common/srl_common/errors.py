"""The one error that users are meant to see."""


class SrlError(Exception):
    """Bad input or a failed job. The message is one line: the cause, then the remedy."""
