from pipkg.base.errors import UsageError
from pipkg.base.text import some
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.cli.outcome import Outcome, conclude
from pipkg.manage.apply import apply
from pipkg.manage.update import plan_rollback, recently_updated

SHAPE = Outcome
EXAMPLES = """
pipkg rollback pi-aliases
pipkg rollback -l pi-system-theme
"""


def configure(parser: Parser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="an installed name or source")
    parser.shared("local", "dry_run")


def run(args: Args) -> int:
    args.offline = True
    workspace = open_workspace(args)
    if not args.names:
        updated = some(recently_updated(workspace, args.local)) or "none"
        raise UsageError("no package was named", f"Those with an earlier version: {updated}.")
    with workspace.store.lock():
        plans = apply(
            workspace,
            lambda: plan_rollback(workspace, args.names, args.local, args.dry_run),
            args.dry_run,
        )
    return conclude(workspace, plans, args.dry_run)
