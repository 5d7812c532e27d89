"""The one exception that users are meant to see."""

import errno
import os


class PolyscoutError(Exception):
    """An expected failure. Its message names the cause and the remedy."""


NO_SPACE = os.strerror(errno.ENOSPC)
