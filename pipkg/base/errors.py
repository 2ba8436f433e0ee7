"""The failures that pipkg expects. Anything else is a bug and keeps its traceback."""

from collections.abc import Sequence


class PipkgError(Exception):
    """Says what failed and on what; `hint` says what to do next."""

    def __init__(self, message: str, hint: str = "", details: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.details = list(details)


class UsageError(PipkgError):
    """The command line itself is wrong."""


class Declined(PipkgError):
    """The user was asked, and said no."""


class NotFound(PipkgError):
    """The other side answered, and does not have it."""


class Unavailable(PipkgError):
    """The other side gave no usable answer, so nothing is known and a retry may work."""


class TooLarge(PipkgError):
    """Reading stopped at a stated limit."""


def explain(error: PipkgError | OSError) -> PipkgError:
    """Word an operating-system failure like any other."""
    if isinstance(error, PipkgError):
        return error
    import errno

    hints = {
        errno.ENOSPC: "Free some disk space (`pipkg gc` may help) and try again.",
        errno.EACCES: "Check who owns it and its folder, and try again.",
        errno.EPERM: "Check who owns it and its folder, and try again.",
        errno.EROFS: "Use a location that can be written.",
    }
    path = error.filename2 or error.filename
    cause = error.strerror or str(error)
    hint = hints.get(error.errno or 0, "Mend that and try again.")
    return PipkgError(f"{path}: {cause}" if path else cause, hint)
