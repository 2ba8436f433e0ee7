"""The parser, and the options that commands share."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any, NoReturn

from pipkg.base.errors import UsageError
from pipkg.base.text import did_you_mean
from pipkg.cli.console import console

if TYPE_CHECKING:
    from pipkg.manage.workspace import Workspace

Args = argparse.Namespace

_SHARED = {
    "local": (("-l", "--local"), "use this project's scope, not the global one"),
    "yes": (("-y", "--yes"), "answer yes; this never waives a rule"),
    "dry_run": (("--dry-run",), "show what would happen, and change nothing"),
    "offline": (("--offline",), "use only what this machine already has"),
    "json": (("--json",), "print one JSON value"),
    "quiet": (("-q", "--quiet"), "print only data and errors"),
    "verbose": (("-v", "--verbose"), "print more"),
}
_ALWAYS = ("json", "quiet", "verbose")
# These do no harm where they mean nothing, so scripts may pass them to any command.
_TOLERATED = ("yes", "offline")


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, examples: str = "", **options: Any) -> None:
        lines = "".join(f"  {line}\n" for line in examples.strip().splitlines())
        super().__init__(
            prog,
            description=description,
            epilog=f"examples:\n{lines}" if lines else None,
            allow_abbrev=False,
            # A fixed width spares argparse from importing shutil.
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 26, 80),
            **options,
        )

    def shared(self, *names: str) -> None:
        """Add the named shared options, and those that every command has. Call it last."""
        for name, (flags, text) in _SHARED.items():
            if name in names or name in _ALWAYS:
                self.add_argument(*flags, action="store_true", help=text)
            elif name in _TOLERATED:
                self.add_argument(*flags, action="store_true", help=argparse.SUPPRESS)

    def parse(self, words: list[str]) -> Args:
        """Options may stand between names, which costs more to parse and is rare."""
        args, left_over = self.parse_known_args(words)
        return self.parse_intermixed_args(words) if left_over else args

    def flags(self) -> dict[str, argparse.Action]:
        shown = self._option_string_actions.items()
        return {flag: action for flag, action in shown if action.help != argparse.SUPPRESS}

    def positionals(self) -> list[argparse.Action]:
        return [action for action in self._actions if not action.option_strings]

    def error(self, message: str) -> NoReturn:
        unknown = message.partition("unrecognized arguments: ")[2].partition(" ")[0]
        guess = did_you_mean(unknown, self.flags()) if unknown.startswith("--") else ""
        if unknown in ("-g", "--global"):
            guess = "The global scope is the default. "
        raise UsageError(message, f"{guess}See `{self.prog} --help`.")


def open_workspace(args: Args) -> Workspace:
    """The scopes and the store, with any interrupted command finished first."""
    from pipkg.base.config import load_config
    from pipkg.manage.workspace import Workspace

    config = load_config(offline=args.offline, min_age=getattr(args, "min_age", None))
    workspace = Workspace(config, console, console.interactive)
    if workspace.journal.exists():
        from pipkg.manage.apply import finish_interrupted

        finish_interrupted(workspace)
    return workspace


def age(text: str) -> int:
    from pipkg.base.config import parse_age

    try:
        return parse_age(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
