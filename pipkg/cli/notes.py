"""Remarks about the scopes that several commands make."""

from collections.abc import Iterable
from itertools import groupby

from pipkg.base.errors import PipkgError
from pipkg.base.text import plural, some
from pipkg.cli.console import console
from pipkg.manage.status import ABSENT, Drift
from pipkg.manage.workspace import Workspace
from pipkg.scope.scope import Scope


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


def drift_problems(scope: Scope, drifts: Iterable[Drift]) -> list[PipkgError]:
    """One for the packages that share a fault."""
    names: dict[tuple[str, str], list[str]] = {}
    for drift in drifts:
        names.setdefault((drift.message, drift.remedy(scope)), []).append(drift.name)
    problems = []
    for (message, remedy), alike in names.items():
        text = f"drift in {some(alike, 8)}: {message}"
        if message == ABSENT:
            text = f"not installed on this machine yet: {some(alike, 8)}"
        problems.append(PipkgError(text, f"Run {remedy}."))
    return problems


def show_findings(findings: Iterable[tuple[str, str, str]]) -> None:
    """Each is a label, a message and a next step. Neighbours that share the step show it once."""
    for step, alike in groupby(findings, key=lambda finding: finding[2]):
        for label, message, _ in alike:
            console.out((label, "red"), "  ", message, indent=2)
        if step:
            bare_command = step.startswith("`") and not step.endswith(".")
            hint = f"Run {step}." if bare_command else step
            console.out("  ", ("hint:", "cyan"), " ", hint, indent=8)
