"""A mistake of the user's that is in no file, and so is not a diagnostic."""


class CannotRun(Exception):
    """A run cannot start. The arguments are the message and what to do."""
