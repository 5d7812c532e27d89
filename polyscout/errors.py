"""The one exception that users are meant to see."""


class PolyscoutError(Exception):
    """An expected failure. Its message names the cause and the remedy."""
