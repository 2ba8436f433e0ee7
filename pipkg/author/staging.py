"""Laying a package out as an install would, without installing it."""

from collections.abc import Collection
from pathlib import Path

from pipkg.manage.candidate import (
    Candidate,
    Refusal,
    default_name,
    fetch_candidate,
    lock_dependencies,
    store_candidate,
)
from pipkg.manage.targets import target_of
from pipkg.manage.workspace import Workspace
from pipkg.package.waivers import unwaived
from pipkg.scope.scope import Scope
from pipkg.sources.model import LocalSource, Source


def checkout_of(source: Source) -> Path | None:
    """The author's own folder, where the source is one."""
    return source.path if isinstance(source, LocalSource) and source.path.is_dir() else None


def read_candidate(workspace: Workspace, source: Source) -> Candidate:
    # As for `npm install` in that folder, its .npmrc says where dependencies come from.
    checkout = checkout_of(source)
    scope = Scope("project", checkout / ".pi") if checkout else workspace.user
    candidate = fetch_candidate(workspace, scope, workspace.supply(scope).resolve(source), "")
    candidate.name = default_name(source, candidate.report) or "package"
    return candidate


def refuse_violations(candidate: Candidate, hint: str, tolerated: Collection[str] = ()) -> None:
    if violations := unwaived(candidate.report, tolerated):
        raise Refusal(candidate, violations, [], hint)


def has_dependencies(candidate: Candidate) -> bool:
    return any(violation.rule == "dependencies" for violation in candidate.report.violations)


def assemble(workspace: Workspace, candidate: Candidate) -> Path:
    """The read-only folder that Pi would load. Hold the store's lock while it is in use."""
    candidate.allow = ["dependencies"] if has_dependencies(candidate) else []
    lock_dependencies(workspace, candidate)
    store_candidate(workspace, candidate)
    return target_of(workspace.store, candidate.locked, candidate.report.needs_manifest)
