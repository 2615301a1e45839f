"""The failures that a user can act on. The command line prints them as one line."""


class SeamflowError(Exception):
    """Something went wrong, and the message says what to change."""


class InputError(SeamflowError, ValueError):
    """A frame, file, argument or configuration cannot be used."""
