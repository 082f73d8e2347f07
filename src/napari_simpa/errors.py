"""The one exception that users are meant to read."""


class SimpaError(Exception):
    """Bad input or an impossible request, told in one sentence that names the cause."""


class AlreadyFinished(SimpaError):
    """The folder holds the very run that was asked for. A batch skips it."""
