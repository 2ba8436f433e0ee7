import argparse
import signal
import sys
from pathlib import Path

from msgspec.structs import asdict

from pipkg.author.staging import checkout_of, has_dependencies, read_candidate
from pipkg.author.verify import refuse_unloadable, runs_code, verify_package
from pipkg.author.verify.contract import check_outside, default_path, write_contract
from pipkg.author.verify.evidence import LEVELS, Contract, Level
from pipkg.author.verify.stage import DEFAULT_SECONDS, Call, Request
from pipkg.base.errors import PipkgError, UsageError
from pipkg.base.formats import parse_json
from pipkg.cli.console import console
from pipkg.cli.findings import content_rows, scan_rows, show_rows
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.manage.candidate import Candidate
from pipkg.scope.lockfile import portable_source
from pipkg.sources.model import LocalSource
from pipkg.sources.parse import parse_source

_STYLES = {"passed": "green", "failed": "red", "unknown": "yellow"}
_REASON_COLUMN = 28


class Verified(Contract, kw_only=True):
    """`contract` is the YAML file that holds the rest."""

    contract: str


SHAPE = Verified
EXAMPLES = """
pipkg verify
pipkg verify --only runtime_rpc --run "greet Ada"
pipkg verify --call 'greet={"name": "Ada"}'
pipkg verify npm:pi-aliases -y
"""


def configure(parser: Parser) -> None:
    parser.add_argument("source", nargs="?", default=".", metavar="SOURCE", help="default: .")
    parser.add_argument("--subdir", metavar="PATH", help="verify this folder of the source")
    parser.add_argument(
        "--only",
        action="extend",
        type=_levels,
        metavar="LEVEL",
        help=f"climb only this level (repeatable): {', '.join(LEVELS)}",
    )
    parser.add_argument(
        "--run",
        action="append",
        default=[],
        type=_command,
        metavar="COMMAND",
        help="execute this command of the package, with its arguments (repeatable)",
    )
    parser.add_argument(
        "--call",
        action="append",
        default=[],
        type=_call,
        metavar="TOOL=JSON",
        help="have a scripted model call this tool (repeatable)",
    )
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=DEFAULT_SECONDS,
        metavar="SECONDS",
        help=f"the limit for each start of Pi; default: {DEFAULT_SECONDS}",
    )
    parser.add_argument("--out", type=Path, metavar="PATH", help="write the YAML contract here")
    parser.shared("yes", "offline")


def run(args: Args) -> int:
    request = Request(args.only or list(LEVELS), args.run, args.call, args.timeout)
    for option, level in (("run", "runtime_rpc"), ("call", "model_path")):
        if getattr(args, option) and level not in request.levels:
            raise UsageError(f"--{option} needs the level {level}", f"Add `--only {level}`.")
    workspace = open_workspace(args)
    source = parse_source(args.source, workspace.config.cwd, args.subdir)
    checkout = checkout_of(source)
    out: Path | None = args.out and args.out.expanduser().resolve()
    if out and checkout:
        check_outside(out, checkout)
    candidate = read_candidate(workspace, source)
    refuse_unloadable(candidate)
    if not isinstance(source, LocalSource) and not args.yes and runs_code(candidate, request):
        _ask(candidate)

    # Pi runs in a process group of its own, which must not outlive this process.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    # A local source's label is a short digest, which would read as a commit.
    label = candidate.report.version if isinstance(source, LocalSource) else candidate.locked.label
    console.out((" ".join(filter(None, [candidate.name, label])), "bold"))
    contract = verify_package(workspace, candidate, checkout, request, _show)
    path = out or default_path(workspace.config, contract)
    write_contract(contract, path)
    console.emit(Verified(**asdict(contract), contract=str(path)))
    version = contract.subject.pi_version
    console.say(f"Wrote the contract for these files{f' and Pi {version}' if version else ''}:")
    console.say("  ", portable_source(str(path), workspace.user))
    return 0 if contract.ok else 1


def _ask(candidate: Candidate) -> None:
    report = candidate.report
    label = f"{candidate.name} {candidate.locked.label}"
    code = "its code, and its dependencies'," if has_dependencies(candidate) else "its code"
    console.tell((label, "bold"))
    show_rows(console.tell, [*content_rows(report), *scan_rows(report, thorough=False)])
    console.tell(f"Verifying runs {code} with your rights. A scratch home is no sandbox.", indent=0)
    console.require_yes(
        f"Run {label}?",
        f"{label} was not run: that needs a yes",
        "Run this again with -y. `pipkg check` reads a package without running it.",
    )


def _show(name: str, level: Level) -> None:
    verdict = (level.verdict.ljust(9), _STYLES[level.verdict])
    console.out(f"  {name:<17}", verdict, level.reason, indent=_REASON_COLUMN)
    for line in level.details:
        console.out("    ", (" ".join(line.split()), "dim"), indent=6)
    if level.hint:
        console.out("    ", ("hint:", "cyan"), " ", level.hint, indent=10)


def _levels(text: str) -> list[str]:
    names = [name.strip().lower().replace("-", "_") for name in text.split(",")]
    if not LEVELS.keys() >= set(names):
        raise argparse.ArgumentTypeError(f"`{text}` is not one of {', '.join(LEVELS)}")
    return names


def _command(text: str) -> str:
    if command := text.strip().removeprefix("/").strip():
        return command
    raise argparse.ArgumentTypeError("it needs a command's name")


def _call(text: str) -> Call:
    name, _, given = text.partition("=")
    try:
        arguments = parse_json(given or "{}", f"what follows `{name}=`")
    except PipkgError as error:
        raise argparse.ArgumentTypeError(error.message) from None
    if not name.strip() or not isinstance(arguments, dict):
        raise argparse.ArgumentTypeError("it needs a tool's name, `=` and a JSON object")
    return Call(name.strip(), arguments)


def _seconds(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number of seconds")
    return int(text)
