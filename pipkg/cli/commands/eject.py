from pipkg.base.errors import Declined, PipkgError
from pipkg.base.text import plural
from pipkg.cli.console import console
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.cli.outcome import Outcome, conclude
from pipkg.manage.adopt import ejection
from pipkg.manage.apply import apply
from pipkg.manage.plan import Drop, Hide, Plan, Step, by_scope
from pipkg.scope.scope import Scope

SHAPE = Outcome
EXAMPLES = """
pipkg eject               # every global package
pipkg eject -l
pipkg eject pi-aliases
"""
_CAVEAT = (
    "The entries are pinned to today's versions, so `pi update` will not move them."
    " Pi installs them itself when it next starts, and runs their install scripts."
)


def configure(parser: Parser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all of the scope")
    parser.shared("local", "yes", "dry_run")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    problems: list[PipkgError] = []

    def planner() -> list[Plan]:
        problems.clear()
        steps: list[tuple[Scope, Step]] = []
        for each in workspace.select(args.names, args.local):
            try:
                if args.names or each.scope == workspace.scope(args.local):
                    steps += ejection(workspace, each)
            except PipkgError as problem:
                problems.append(problem)
        return by_scope(steps)

    asks = console.interactive and not args.yes and not args.dry_run
    if asks:
        _ask(apply(workspace, planner, dry_run=True))
    plans = apply(workspace, planner, args.dry_run)
    status = conclude(workspace, plans, args.dry_run, problems, "There is nothing to eject.")
    if not asks:
        _note_caveat(_leaving(plans))
    for step in (step for plan in plans for step in plan.steps if isinstance(step, Hide)):
        console.note(
            f"./pipkg/.mask stays in .pi/settings.json, or Pi would load your global {step.name}"
            " here as well. Teammates need no pipkg for it. To be rid of it, run"
            f" `pipkg disable {step.name}` and then `pipkg enable -l {step.name}`."
        )
    return status


def _leaving(plans: list[Plan]) -> list[tuple[str, str]]:
    """Each package's name, and its entry for Pi."""
    steps = (step for plan in plans for step in plan.steps)
    return [(step.name, step.leaving) for step in steps if isinstance(step, Drop) and step.leaving]


def _note_caveat(leaving: list[tuple[str, str]]) -> None:
    if any(entry.startswith(("npm:", "git:")) for _, entry in leaving):
        console.note(_CAVEAT)


def _ask(plans: list[Plan]) -> None:
    if not (leaving := _leaving(plans)):
        return
    console.tell(f"This hands {plural(len(leaving), 'package')} back to Pi:")
    for name, entry in leaving:
        console.tell("  ", (name, "bold"), (f" as {entry}", "dim"), indent=4)
    _note_caveat(leaving)
    if not console.confirm("Eject?"):
        raise Declined("Nothing was ejected.")
