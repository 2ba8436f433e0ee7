from typing import Any

from msgspec import Struct

from pipkg.author.publish.yank import plan_yank
from pipkg.base.config import load_config
from pipkg.base.text import some
from pipkg.cli.console import console
from pipkg.cli.findings import Row, show_rows
from pipkg.cli.options import Args, Parser
from pipkg.cli.submitting import announce, ask, note_dry_run, writer_for


class Yanking(Struct, frozen=True):
    """`pull_request` is null in a dry run, and for a version that was yanked already."""

    id: str
    version: str
    entry: dict[str, Any]
    pull_request: str | None


SHAPE = Yanking
EXAMPLES = """
pipkg yank alice/lint@1.2.0 --reason "It deletes files; use 1.2.1"
"""


def configure(parser: Parser) -> None:
    parser.add_argument("release", metavar="OWNER/NAME@VERSION")
    parser.add_argument("--reason", required=True, metavar="TEXT", help="shown to its users")
    parser.shared("yes", "dry_run")


def run(args: Args) -> int:
    yank = plan_yank(load_config(offline=args.offline), args.release, args.reason, console)
    release, address = f"{yank.id} {yank.version}", None
    if yank.proposal:
        write = writer_for(args)
        write((f"Yank {release}", "bold"))
        rows: list[Row] = [
            ("registry", [yank.registry]),
            ("reason", [yank.reason]),
            ("still offered", [some(yank.remaining) or ("no version", "yellow")]),
        ]
        show_rows(write, rows)
        if args.dry_run:
            note_dry_run()
        else:
            ask(args, f"Yank {release}? Once merged, that cannot be undone.")
            address = announce(yank.submit(), f"yank {release}")
    else:
        console.note(f"{release} was yanked already: {yank.reason}")
    console.emit(Yanking(yank.id, yank.version, yank.entry, address))
    return 0
