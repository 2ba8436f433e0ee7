from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.cli.outcome import Outcome, conclude, note_only_in_project
from pipkg.manage.apply import apply
from pipkg.manage.switch import plan_switch

SHAPE = Outcome
EXAMPLES = """
pipkg enable pi-aliases
pipkg enable -l pi-aliases     # undo `disable -l` in this project
"""


def configure(parser: Parser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME", help="an installed name or source")
    parser.shared("local", "dry_run")


def run(args: Args, enabled: bool = True) -> int:
    workspace = open_workspace(args)
    plans = apply(
        workspace, lambda: plan_switch(workspace, args.names, enabled, args.local), args.dry_run
    )
    note_only_in_project(plans, args.local, ".pi/settings.json")
    return conclude(workspace, plans, args.dry_run)
