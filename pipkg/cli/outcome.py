"""Reporting what a plan did, or would do."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from pipkg.base.errors import PipkgError
from pipkg.base.text import some
from pipkg.cli.console import Span, console
from pipkg.cli.failures import Problem, show_failure
from pipkg.manage.plan import Drop, Hide, Plan, Put, Redirect, Step, Switch
from pipkg.manage.workspace import Workspace
from pipkg.scope.scope import Scope

_DONE = {
    "install": "Installed",
    "update": "Updated",
    "rollback": "Rolled back",
    "restore": "Restored",
    "change": "Changed",
    "import": "Imported",
    "remove": "Removed",
    "eject": "Ejected",
    "enable": "Enabled",
    "disable": "Disabled",
    "redirect": "Redirected",
}
_UNSEEN = ("import", "eject", "redirect")
_NEED_TRUST = ("install", "import", "enable", "disable")


class Change(Struct, frozen=True):
    action: str
    name: str
    scope: Literal["global", "project"]
    version: str | None = None
    previous: str | None = None
    remark: str | None = None
    # A restore of what this machine never had in this scope.
    first: bool = False


class Outcome(Struct, frozen=True):
    """What a command that changes a scope prints. `problems` holds what was held back."""

    ok: bool
    dry_run: bool
    changes: list[Change]
    problems: list[Problem]


def conclude(
    workspace: Workspace,
    plans: list[Plan],
    dry_run: bool,
    problems: Sequence[PipkgError] = (),
    idle: str = "",
) -> int:
    """Show the changes and problems, or else `idle`, and give the exit status."""
    changes = [c for plan in plans for step in plan.steps if (c := _describe(plan.scope, step))]
    for change in changes:
        # A plan that was asked for is data.
        (console.out if dry_run else console.say)(*_spans(change, dry_run), indent=2)
    if not dry_run and console.interactive and any(c.action not in _UNSEEN for c in changes):
        undo = " `pipkg rollback NAME` goes back." * any(c.action == "update" for c in changes)
        console.say((f"A running Pi needs /reload to see this.{undo}", "dim"), indent=2)
    if idle and not changes and not problems:
        console.note(idle)
    if not dry_run:
        _advise_on_project(workspace, plans, [c for c in changes if c.scope == "project"])
    for problem in problems:
        show_failure(problem)
    console.emit(Outcome(not problems, dry_run, changes, list(map(Problem.of, problems))))
    return 1 if problems else 0


def note_only_in_project(plans: list[Plan], local: bool, files: str) -> None:
    """Without -l, a change to committed files could pass for a private one."""
    steps = (step for plan in plans if plan.scope.is_project for step in plan.steps)
    if not local and (names := some(step.name for step in steps if not isinstance(step, Hide))):
        console.note(f"Only this project has {names}, so this edits the team's {files}.")


def _advise_on_project(workspace: Workspace, plans: list[Plan], changes: list[Change]) -> None:
    if not changes:
        return
    project = workspace.nearby(workspace.project)
    steps = (step for plan in plans if plan.scope.is_project for step in plan.steps)
    new = {s.name for s in steps if isinstance(s, Put) and s.action == "install" and not s.previous}
    # There is no lockfile without a package, so this made it.
    if new and new == project.packages.keys():
        console.note("Commit .pi/settings.json and .pi/pipkg.lock; teammates run `pipkg sync`.")
    needs_trust = any(change.first or change.action in _NEED_TRUST for change in changes)
    if needs_trust and project.entries and not workspace.trusted:
        console.warn(
            "Pi does not trust this project yet, and until then ignores its packages",
            "Start `pi` here once and choose Trust; `pi -a` trusts it for one run.",
        )


def _describe(scope: Scope, step: Step) -> Change | None:
    name, kind = step.name, scope.kind
    match step:
        case Put("install", enabled=None, takes_over=[]) if step.locked == step.previous:
            return None
        case Put(locked=locked, previous=previous):
            remarks = ["disabled"] * (step.enabled is False)
            remarks += [
                f"in place of Pi's {source}"
                for source in step.takes_over[:1]
                if step.action != "import"
            ]
            previous = step.displaces or previous
            before = previous.label if previous and previous.label != locked.label else None
            remarks += ["with other files than before"] * bool(step.displaces and not before)
            remark = ", ".join(remarks) or None
            return Change(step.action, name, kind, locked.label, before, remark, step.first)
        case Drop(previous=previous, leaving=leaving):
            label = previous.label if previous else None
            return Change(
                "eject" if leaving else "remove",
                name,
                kind,
                label,
                None,
                leaving and f"as {leaving}",
            )
        case Switch():
            return Change("enable" if step.enabled else "disable", name, kind)
        case Hide():
            return Change(
                "disable" if step.hidden else "enable", name, kind, remark="the global copy"
            )
        case Redirect():
            return Change("redirect", name, kind, remark="its filters for the global copy")
    return None


def _spans(change: Change, dry_run: bool) -> list[Span]:
    action = change.action
    if action == "restore":
        action = "install" if change.first else "change" if change.previous else action
    would = f"Would {action.replace('rollback', 'roll back')}"
    versions = " → ".join(filter(None, [change.previous, change.version]))
    return [
        (would, "yellow") if dry_run else (_DONE[action], "green"),
        " ",
        (change.name, "bold"),
        f" {versions}" if versions else "",
        " in this project" if change.scope == "project" else "",
        (f" ({change.remark})" if change.remark else "", "dim"),
    ]
