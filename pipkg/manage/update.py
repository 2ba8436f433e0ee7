"""Updating and rolling back."""

from pipkg.base.errors import PipkgError
from pipkg.manage.clashes import find_clashes
from pipkg.manage.plan import Plan, Put
from pipkg.manage.targets import build_target, target_of
from pipkg.manage.workspace import Installed, Workspace
from pipkg.package.findings import Report
from pipkg.scope.history import History, read_history
from pipkg.scope.scope import Scope


def plan_replacements(
    workspace: Workspace, puts: list[tuple[Scope, Put, Report]], frozen: bool = False
) -> tuple[list[Plan], list[PipkgError]]:
    """Plan the puts that still fit. One that would stop Pi is held back."""
    plans: list[Plan] = []
    problems: list[PipkgError] = []
    for scope in sorted({scope for scope, _, _ in puts}, key=lambda scope: scope.kind):
        state = workspace.state(scope)
        steps, reports = {}, {}
        for put, report in ((put, report) for where, put, report in puts if where == scope):
            if state.packages.get(put.name) == put.previous:
                steps[put.name], reports[put.name] = put, report
            else:
                message = f"{put.name} was changed by another command meanwhile"
                problems.append(PipkgError(message, "Run this again."))
        # A version that is held back keeps its own names, which may hold back another.
        while clashes := find_clashes(
            workspace, Plan.of(scope, steps.values()).outcome(state), reports
        ):
            for name, clash in clashes.items():
                problems.append(clash.error())
                del steps[name], reports[name]
        plans.append(Plan.of(scope, steps.values(), frozen))
    return plans, problems


def plan_rollback(workspace: Workspace, words: list[str], local: bool, dry_run: bool) -> list[Plan]:
    chosen = workspace.select(words, local)
    histories = {s: read_history(workspace.config.home, s) for s in {each.scope for each in chosen}}
    puts = [_step_back(workspace, each, histories[each.scope], dry_run) for each in chosen]
    plans, problems = plan_replacements(workspace, puts)
    for problem in problems:
        raise problem
    return plans


def _step_back(
    workspace: Workspace, installed: Installed, history: History, dry_run: bool
) -> tuple[Scope, Put, Report]:
    scope, name = installed.scope, installed.name
    earlier = history.earlier(name, installed.locked)
    if not earlier:
        raise PipkgError(
            f"this machine has no earlier version of {name}",
            f"Install one by its version, or switch it off: `pipkg disable{scope.flag} {name}`.",
        )
    locked = earlier[-1].locked
    tree = workspace.store.load(locked.digest)
    if tree is None:
        message = f"the files of {name} {locked.label} are missing from the store, or damaged"
        raise PipkgError(message, "Install that version again, or run `pipkg audit --fix`.")
    report = workspace.store.report(tree)
    if locked.allow and not workspace.config.waivers:
        raise PipkgError(
            f"{name} {locked.label} needs waivers, which are turned off", "See config.toml."
        )
    if not dry_run:
        build_target(workspace, scope, locked, tree, report)
    target = target_of(workspace.store, locked, report.needs_manifest)
    return scope, Put("rollback", name, locked, str(target), installed.locked), report
