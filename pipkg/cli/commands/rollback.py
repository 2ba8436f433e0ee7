from pipkg.base.errors import UsageError
from pipkg.base.text import some
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.cli.outcome import Outcome, conclude, note_only_in_project
from pipkg.manage.apply import apply
from pipkg.manage.update import plan_rollback, recently_changed, revertible
from pipkg.manage.workspace import Workspace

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
        raise UsageError("no package was named", _suggestion(workspace, args.local))
    with workspace.store.lock():
        plans = apply(
            workspace,
            lambda: plan_rollback(workspace, args.names, args.local, args.dry_run),
            args.dry_run,
        )
    note_only_in_project(plans, args.local, ".pi/pipkg.lock")
    return conclude(workspace, plans, args.dry_run)


def _suggestion(workspace: Workspace, local: bool) -> str:
    updated = revertible(workspace, recently_changed(workspace, local))
    if not updated:
        return "None has an earlier version here. `pipkg disable NAME` switches one off."
    latest = some(f"{each.name} {each.locked.label}" for each in updated)
    if len(updated) == 1:
        return f"Last updated: {latest}. {updated[0].command('rollback')} undoes that."
    return f"Last updated: {latest}. `pipkg doctor PATH` names the one in Pi's error."
