"""The entry point and the one error boundary. Only the chosen command is imported."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from pipkg import __version__
from pipkg.base.errors import PipkgError, UsageError, explain
from pipkg.base.text import did_you_mean
from pipkg.cli.console import console
from pipkg.cli.options import Parser

SECTIONS = {
    "Find and install": {
        "search": "Search the registry and npm",
        "info": "Show a package: its pin, what it can do, its history",
        "install": "Install packages from npm, git, the registry or a path",
        "list": "List installed packages",
        "enable": "Switch packages on",
        "disable": "Switch packages off, keeping them installed",
        "remove": "Remove packages",
    },
    "Update and go back": {
        "outdated": "Show which packages have newer releases",
        "diff": "Show what an update would change",
        "update": "Update packages, after a review of what they gain",
        "rollback": "Go back to the previous version",
    },
    "Keep it in order": {
        "sync": "Install exactly what the lockfile names",
        "import": "Adopt the packages that `pi install` installed",
        "eject": "Hand packages back to Pi",
        "doctor": "Find what is wrong, and say how to mend it",
        "audit": "Verify stored files; report yanks and advisories",
        "gc": "Free the space that no scope uses",
        "completion": "Print the completion script for a shell",
    },
    "Write and publish": {
        "init": "Start a new package",
        "check": "Check a package against the rules, and scan its code",
        "pack": "Write the files that would be published",
        "verify": "Gather evidence that a package works in real Pi",
        "publish": "Submit a package to the registry by pull request",
        "yank": "Withdraw a published version",
    },
}
COMMANDS = {name: text for section in SECTIONS.values() for name, text in section.items()}
_OTHER_WORDS = {
    "add": "install",
    "uninstall": "remove",
    "rm": "remove",
    "ls": "list",
    "upgrade": "update",
    "show": "info",
    "port": "check",
    "undo": "rollback",
    "bundle": "pack --bundle",
}
# httpx imports these if it finds them, for a command line of its own and for asyncio.
_UNUSED_EXTRAS = ("httpx._main", "anyio", "trio")
_EXAMPLES = """
pipkg install npm:pi-aliases
pipkg install -l git:github.com/OWNER/REPO@v1
pipkg update
pipkg rollback pi-aliases
"""


def run() -> None:
    run_program(lambda: dispatch(sys.argv[1:]))


def run_program(main: Callable[[], int]) -> None:
    """Run a command line to its exit status, showing an expected failure as a message."""
    _insist_on_utf8()
    for name in _UNUSED_EXTRAS:
        _hide(name)
    # Importing makes many objects and no garbage.
    gc.set_threshold(200_000)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, io.StringIO())
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _guarded(main)
        console.close()
    except BrokenPipeError:
        status = 141
    except OSError as error:
        with suppress(OSError):
            print(f"error: cannot write the output: {error.strerror}", file=sys.stderr, flush=True)
        status = 1
    except KeyboardInterrupt:
        console.tell()
        console.tell("Interrupted.")
        status = 130
    # Everything is written, and tearing the interpreter down takes a tenth of a short run.
    os._exit(status)


def _insist_on_utf8() -> None:
    """Pi and the digest spell file names in UTF-8, in any locale. Output keeps the locale's."""
    if sys.getfilesystemencoding() != "utf-8":
        env = {"PYTHONIOENCODING": sys.getfilesystemencoding(), **os.environ}
        os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], env)


def _guarded(main: Callable[[], int]) -> int:
    try:
        return main()
    except BrokenPipeError:
        raise
    except SystemExit as leaving:
        return leaving.code if isinstance(leaving.code, int) else 0
    except (PipkgError, OSError) as failure:
        from pipkg.cli.failures import emit_failure, show_failure

        error = explain(failure)
        show_failure(error)
        emit_failure(error)
        return 2 if isinstance(error, UsageError) else 1


def _hide(module: str) -> None:
    """Make importing it fail, as if it were not installed."""
    sys.modules.setdefault(module, None)  # type: ignore[arg-type]


def _import_msgspec() -> None:
    """It takes half the time without typing_extensions, which only older Pythons need."""
    if "typing_extensions" not in sys.modules:
        _hide("typing_extensions")
        import_module("msgspec")
        del sys.modules["typing_extensions"]


def load_command(name: str) -> tuple[ModuleType, Parser]:
    _import_msgspec()
    module = import_module(f"pipkg.cli.commands.{name}")
    parser = Parser(f"pipkg {name}", COMMANDS[name] + ".", module.EXAMPLES)
    module.configure(parser)
    return module, parser


def dispatch(words: list[str]) -> int:
    console.json = "--json" in words
    name = next((word for word in words if not word.startswith("-")), None)
    if name is None:
        if "--version" in words or "-V" in words:
            console.out(f"pipkg {__version__}")
            console.emit({"version": __version__})
            return 0
        asked = "--help" in words or "-h" in words
        print(_overview(), file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    words.remove(name)
    if name == "help":
        return dispatch([*words, "--help"])
    if name not in COMMANDS:
        meant = _OTHER_WORDS.get(name)
        guess = f"Did you mean `{meant}`? " if meant else did_you_mean(name, COMMANDS)
        raise UsageError(f"`{name}` is not a pipkg command", guess + "See `pipkg --help`.")
    module, parser = load_command(name)
    args = parser.parse(words)
    console.quiet, console.verbose = args.quiet, args.verbose
    return int(module.run(args))


def _overview() -> str:
    lines = ["A fast, safe package manager for the Pi coding agent.", ""]
    lines += ["usage: pipkg COMMAND [OPTIONS]"]
    for title, commands in SECTIONS.items():
        lines += ["", f"{title}:", *(f"  {name:<12}{text}" for name, text in commands.items())]
    lines += ["", "examples:", *(f"  {line}" for line in _EXAMPLES.strip().splitlines())]
    lines += ["", "`pipkg COMMAND --help` shows a command's options."]
    return "\n".join([*lines, "`registry-ci --help` is for those who run a registry."])
