from pipkg.base.errors import Declined, PipkgError
from pipkg.cli.console import console
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.cli.outcome import Outcome, conclude
from pipkg.manage.adopt import ejection
from pipkg.manage.apply import apply
from pipkg.manage.plan import Plan, Step, by_scope
from pipkg.scope.scope import Scope

SHAPE = Outcome
EXAMPLES = """
pipkg eject               # every global package
pipkg eject -l
pipkg eject pi-aliases
"""
_CAVEAT = "Pi installs ejected packages itself when it next starts, and runs their install scripts."


def configure(parser: Parser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all of the scope")
    parser.shared("local", "yes", "dry_run")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    problems: list[PipkgError] = []

    def planner() -> list[Plan]:
        steps: list[tuple[Scope, Step]] = []
        for each in workspace.select(args.names, args.local):
            try:
                if args.names or each.scope == workspace.scope(args.local):
                    steps += ejection(workspace, each)
            except PipkgError as problem:
                problems.append(problem)
        return by_scope(steps)

    asks = console.interactive and not args.yes and not args.dry_run
    if asks and not console.confirm(f"{_CAVEAT} Eject?"):
        raise Declined("Nothing was ejected.")
    plans = apply(workspace, planner, args.dry_run)
    status = conclude(workspace, plans, args.dry_run, problems, "There is nothing to eject.")
    if plans and not asks:
        console.note(_CAVEAT)
    return status
