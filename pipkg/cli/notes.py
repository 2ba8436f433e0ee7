"""Remarks about the scopes that several commands make."""

from collections.abc import Iterable

from pipkg.base.text import plural, some
from pipkg.cli.console import console
from pipkg.manage.status import Drift
from pipkg.manage.workspace import Workspace


def note_left_to_pi(workspace: Workspace, local: bool) -> bool:
    """Whether Pi manages packages of its own, which no other command covers."""
    counts = {scope: len(workspace.nearby(scope).left_to_pi) for scope in workspace.scopes(local)}
    for scope, count in counts.items():
        if count:
            packages = plural(count, f"{scope.kind} package")
            console.note(f"Pi itself manages {packages}; `pipkg import{scope.flag}` adopts them.")
    return any(counts.values())


def note_project_above(workspace: Workspace) -> None:
    if above := workspace.project_above():
        console.warn(f"the project's packages are in {above}", "Pi looks only where it is started.")


def drift_messages(drifts: Iterable[Drift]) -> list[str]:
    """One line for the packages that share a fault."""
    names: dict[str, list[str]] = {}
    for drift in drifts:
        names.setdefault(drift.message, []).append(drift.name)
    return [f"{some(alike, 8)}: {message}" for message, alike in names.items()]
