"""The failures that the driver expects."""


class BadInputError(Exception):
    """The user's mistake: ends the run with status 2."""


class UnsupportedError(Exception):
    """A library cannot run this layer, or not in this way."""
