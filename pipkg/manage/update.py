"""Updating and rolling back."""

from collections.abc import Sequence

from pipkg.base.errors import PipkgError
from pipkg.manage.clashes import vet
from pipkg.manage.plan import Plan, Put, Step, Unlink, by_scope
from pipkg.manage.targets import build_target, target_of
from pipkg.manage.workspace import Installed, Workspace
from pipkg.scope.history import History, is_same_content, read_history
from pipkg.scope.lockfile import Locked
from pipkg.scope.scope import Scope


def plan_replacements(
    workspace: Workspace,
    puts: list[tuple[Scope, Put]],
    also: Sequence[tuple[Scope, Step]] = (),
    frozen: bool = False,
) -> tuple[list[Plan], list[PipkgError]]:
    """Plan the puts that still fit, and `also` after them. One that would stop Pi is held back."""
    problems: list[PipkgError] = []
    fitting: dict[tuple[Scope, str], Put] = {}
    for scope, put in puts:
        if workspace.state(scope).packages.get(put.name) == put.previous:
            fitting[scope, put.name] = put
        else:
            message = f"{put.name} was changed by another command meanwhile"
            problems.append(PipkgError(message, "Run this again."))
    while True:
        steps = [*((scope, put) for (scope, _), put in fitting.items()), *also]
        plans, clashes = vet(workspace, by_scope(steps, frozen))
        # A version that is held back keeps its own names, which may hold back another.
        clashes = [c for c in clashes if (c.later.scope, c.later.owner) in fitting]
        if not clashes:
            return plans, problems
        for clash in clashes:
            scope, name = clash.later.scope, clash.later.owner
            problems.append(clash.error())
            if fitting.pop((scope, name)).action == "restore":
                also = [*also, (scope, Unlink(name))]


def plan_rollback(workspace: Workspace, words: list[str], local: bool, dry_run: bool) -> list[Plan]:
    chosen = workspace.select(words, local)
    histories = workspace.histories(chosen)
    puts = [_step_back(workspace, each, histories[each.scope], dry_run) for each in chosen]
    plans, problems = plan_replacements(workspace, puts)
    for problem in problems:
        raise problem
    return plans


def recently_changed(workspace: Workspace, local: bool) -> list[Installed]:
    """The packages that this machine has linked, the latest install or update first."""
    changes = []
    for state in map(workspace.nearby, workspace.scopes(local)):
        versions = read_history(workspace.config.home, state.scope).versions
        changes += [
            (versions[name][-1].installed, Installed(state.scope, name, locked))
            for name, locked in state.packages.items()
            if versions.get(name)
        ]
    return [each for _, each in sorted(changes, key=lambda change: -change[0])]


def revertible(workspace: Workspace, packages: list[Installed]) -> list[Installed]:
    """Those that have a version to go back to."""
    histories = workspace.histories(packages)
    return [each for each in packages if _way_back(workspace, each, histories[each.scope])[0]]


def _way_back(
    workspace: Workspace, installed: Installed, history: History
) -> tuple[Locked | None, dict[str, str]]:
    """The version to go back to, and the yanked ones on the way, with their reasons."""
    yanked: dict[str, str] = {}
    for version in reversed(history.versions.get(installed.name, [])):
        locked = version.locked
        if is_same_content(locked, installed.locked):
            continue
        if not (yank := workspace.yanks.of(locked)):
            return locked, yanked
        yanked[locked.label] = yank.reason
    return None, yanked


def _step_back(
    workspace: Workspace, installed: Installed, history: History, dry_run: bool
) -> tuple[Scope, Put]:
    scope, name = installed.scope, installed.name
    locked, yanked = _way_back(workspace, installed, history)
    if locked is None:
        raise PipkgError(
            f"this machine has no earlier version of {name}" + " that is not yanked" * bool(yanked),
            f"Name one with `pipkg install{scope.flag} SOURCE@VERSION`, or switch it off with"
            f" {installed.command('disable')}.",
            [f"{label} was yanked: {reason}" for label, reason in yanked.items()],
        )
    for label, reason in yanked.items():
        workspace.progress.note(f"Passing over {name} {label}, which was yanked: {reason}")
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
    return scope, Put("rollback", name, locked, str(target), installed.locked)
