"""Errors that reach the user as a message, without a traceback."""


class BadInputError(Exception):
    """An option or a model file cannot be used."""


class RunError(Exception):
    """A model could not be exported, loaded or run."""
