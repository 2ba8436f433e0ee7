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
    name = _chosen_command(words[:1])
    module = import_module(f"registry_ci.commands.{name}")
    parser = Parser(f"registry-ci {name}", COMMANDS[name] + ".", module.EXAMPLES)
    module.configure(parser)
    args = parser.parse(words[1:])
    console.quiet, console.verbose = args.quiet, args.verbose
    try:
        return int(module.run(args))
    except Unavailable as outage:
        from pipkg.cli.failures import emit_failure, show_failure

        show_failure(outage)
        emit_failure(outage)
        return UNDECIDED


def _chosen_command(words: list[str]) -> str:
    if words and not words[0].startswith("-") and words[0] not in COMMANDS:
        hint = did_you_mean(words[0], COMMANDS) + "See `registry-ci --help`."
        raise UsageError(f"`{words[0]}` is not a registry-ci command", hint)
    listing = "".join(f"  {name:<10}{text}\n" for name, text in COMMANDS.items())
    parser = Parser(
        "registry-ci",
        f"Run a registry of Pi packages from a GitHub repository.\n\n{listing}\n"
        "Exit status: 0 done or passed, 1 refused, 2 misuse, 3 could not decide.",
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="each has a --help")
    parser.add_argument("-V", "--version", action="version", version=f"registry-ci {__version__}")
    return str(parser.parse_args(words).command)
