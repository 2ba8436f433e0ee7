"""The entry point. Only the chosen command is imported."""

import sys
from importlib import import_module

from pipkg import __version__
from pipkg.base.errors import Unavailable, UsageError
from pipkg.base.text import did_you_mean
from pipkg.cli.console import console
from pipkg.cli.main import run_program
from pipkg.cli.options import Parser

UNDECIDED = 3
COMMANDS = {
    "init": "Start a registry",
    "validate": "Decide a change, given the registry before and after it",
    "github": "Decide a pull request, inside GitHub Actions",
    "build": "Build index.json and the catalogue",
    "format": "Rewrite entries in the registry's format",
}


def run() -> None:
    run_program(lambda: dispatch(sys.argv[1:]))


def dispatch(words: list[str]) -> int:
    console.json = "--json" in words
    name = next((word for word in words if not word.startswith("-")), None)
    if name is None:
        if "--version" in words or "-V" in words:
            print(f"registry-ci {__version__}")
            return 0
        asked = "--help" in words or "-h" in words
        print(_overview(), file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    if name not in COMMANDS:
        hint = did_you_mean(name, COMMANDS) + "See `registry-ci --help`."
        raise UsageError(f"`{name}` is not a registry-ci command", hint)
    words.remove(name)
    module = import_module(f"registry_ci.commands.{name}")
    parser = Parser(f"registry-ci {name}", COMMANDS[name] + ".", module.EXAMPLES)
    module.configure(parser)
    args = parser.parse_intermixed_args(words)
    console.quiet, console.verbose = args.quiet, args.verbose
    try:
        return int(module.run(args))
    except Unavailable as outage:
        from pipkg.cli.failures import emit_failure, show_failure

        show_failure(outage)
        emit_failure(outage)
        return UNDECIDED


def _overview() -> str:
    return "\n".join(
        [
            "Run a registry of Pi packages from a GitHub repository.",
            "\nusage: registry-ci COMMAND [OPTIONS]\n",
            *(f"  {name:<10}{text}" for name, text in COMMANDS.items()),
            "\nExit status: 0 done or passed, 1 refused, 2 misuse, 3 could not decide.",
            "`registry-ci COMMAND --help` shows a command's options.",
        ]
    )
