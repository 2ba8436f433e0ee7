import argparse
import signal
import sys
from pathlib import Path

from msgspec.structs import asdict

from pipkg.author.staging import checkout_of, has_dependencies, read_candidate
from pipkg.author.verify import refuse_unloadable, runs_code, verify_package
from pipkg.author.verify.contract import (
    check_outside,
    default_path,
    failed_levels,
    with_earlier_levels,
    write_contract,
)
from pipkg.author.verify.evidence import LEVELS, Contract, Level
from pipkg.author.verify.stage import DEFAULT_SECONDS, NO_EXTENSION, Call, Request
from pipkg.base.errors import PipkgError, UsageError
from pipkg.base.formats import parse_json
from pipkg.base.text import some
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


_ABOUT = """

Each level is passed, failed or unknown. The results go in a contract: a YAML
file, tied to the files' digest and Pi's version, that you can keep or share."""


def configure(parser: Parser) -> None:
    parser.description = f"{parser.description}{_ABOUT}"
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
        help="execute this command of the package, with its arguments, over RPC and in a "
        "terminal (repeatable)",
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
    for option, levels in (("run", ["runtime_rpc", "tui"]), ("call", ["model_path"])):
        if getattr(args, option) and set(levels).isdisjoint(request.levels):
            message = f"--{option} needs the level {' or '.join(levels)}"
            raise UsageError(message, f"Add `--only {levels[0]}`.")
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
    if moot := [name for name in LEVELS if getattr(contract, name).reason == NO_EXTENSION]:
        console.out("  ", (f"With no extension, these stay unknown: {some(moot)}", "dim"), indent=4)
    whole = with_earlier_levels(contract, path)
    write_contract(whole, path)
    console.emit(Verified(**asdict(contract), contract=str(path)))
    version = contract.subject.pi_version
    verb = "Wrote" if whole == contract else "Updated"
    console.say(f"{verb} the contract for these files{f' and Pi {version}' if version else ''}:")
    console.say("  ", portable_source(str(path), workspace.user))
    _conclude(contract, request, whole)
    return 0 if contract.ok else 1


def _conclude(contract: Contract, request: Request, whole: Contract) -> None:
    verdicts = [getattr(contract, name).verdict for name in set(request.levels)]
    counts = [f"{verdicts.count(v)} {v}" for v in ("passed", "unknown") if v in verdicts]
    tally = f" ({', '.join(counts)})" if counts else ""
    if failed := failed_levels(contract):
        console.out(("Failed:", "red"), f" {some(failed, len(LEVELS))}{tally}", indent=2)
        return
    earlier = some(failed_levels(whole), len(LEVELS))
    style = "green" if "passed" in verdicts else "yellow"
    still = f"; in an earlier run, {earlier} did" if earlier else ""
    console.out(("No level failed", style), tally, still, indent=2)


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
    if level.reason == NO_EXTENSION:
        return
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
