"""The failures that Upriver explains in one line, without a traceback."""


class UpriverError(Exception):
    """Its message names the cause and, where there is one, the remedy."""


class InvalidError(UpriverError):
    """What was sent or asked cannot be understood."""


class TooLargeError(InvalidError):
    """What was sent or asked is past a limit."""


class UnknownError(UpriverError):
    """No event names this run, job, dataset or column."""


class UnavailableError(UpriverError):
    """A store cannot be reached or written now; the same request may work later."""
