"""How the layers below the command line tell it what is going on."""


class Progress:
    """Listens to nothing. The command line passes a subclass that shows things."""

    def advance(self, activity: str, done: int, total: int) -> None:
        """Safe to call from any thread; `total` may grow."""

    def note(self, message: str) -> None:
        """Something that the user would want to know."""

    def warn(self, message: str, hint: str = "") -> None:
        """Something that the user may need to act on."""

    def detail(self, message: str) -> None:
        """Shown only with -v."""
