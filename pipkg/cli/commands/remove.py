from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.cli.outcome import Outcome, conclude, note_only_in_project
from pipkg.manage.apply import apply
from pipkg.manage.switch import plan_remove

SHAPE = Outcome
EXAMPLES = """
pipkg remove pi-aliases
pipkg remove -l npm:pi-system-theme
"""


def configure(parser: Parser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME", help="an installed name or source")
    parser.shared("local", "dry_run")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    plans = apply(workspace, lambda: plan_remove(workspace, args.names, args.local), args.dry_run)
    note_only_in_project(plans, args.local, "settings and lockfile")
    return conclude(workspace, plans, args.dry_run)
