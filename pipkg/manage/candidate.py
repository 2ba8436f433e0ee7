"""A package on its way in: fetched and inspected, and not yet part of any scope."""

import os
import re
import time
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import asdict

from pipkg.base.errors import PipkgError
from pipkg.deps.model import Dependency
from pipkg.manage.plan import Put, PutAction
from pipkg.manage.targets import build_target, target_of
from pipkg.manage.workspace import Installed, Workspace
from pipkg.package.findings import Report, Violation
from pipkg.package.tree import Tree
from pipkg.package.waivers import LOAD_RULES, unwaived, waivers_for
from pipkg.scope.lockfile import Locked
from pipkg.scope.scope import Scope, is_valid_name
from pipkg.sources.model import (
    GitSource,
    LocalSource,
    NpmSource,
    Preference,
    RegistrySource,
    Release,
    Source,
)


class Candidate(Struct):
    scope: Scope
    name: str
    release: Release
    tree: Tree
    report: Report
    allow: list[str] = []
    previous: Locked | None = None
    dependencies: dict[str, Dependency] = {}
    # The version that Pi installed, if this takes it over.
    replaces: str | None = None

    @property
    def locked(self) -> Locked:
        pin = asdict(self.release.pin)
        pin["version"] = pin["version"] or (self.report.version or "")[:64] or None
        digest = self.report.digest or ""
        return Locked(**pin, allow=self.allow, digest=digest, dependencies=self.dependencies)

    def put(self, workspace: Workspace, action: PutAction) -> Put:
        locked = self.locked
        target = target_of(workspace.store, locked, self.report.needs_manifest)
        return Put(action, self.name, locked, str(target), self.previous)


class Refusal(PipkgError):
    """A package breaks rules. `waivers` would lift them all; it is empty if nothing may."""

    def __init__(
        self, candidate: Candidate, violations: list[Violation], waivers: list[str], hint: str
    ) -> None:
        rules = sorted({violation.rule for violation in violations})
        label = f"{candidate.name} {candidate.locked.label}".strip()
        super().__init__(f"{label} breaks the packaging rules: {', '.join(rules)}", hint)
        self.candidate, self.violations, self.waivers = candidate, violations, waivers


def check_reach(scope: Scope, source: Source) -> None:
    """A project's lockfile must mean the same on every machine, and read nothing private."""
    if not scope.is_project:
        return
    if isinstance(source, GitSource) and not source.host:
        message = f"{source.url} is a repository on this machine, which teammates cannot reach"
        raise PipkgError(message, "Use its remote address, or install it without -l.")
    if isinstance(source, LocalSource) and not scope.holds(source.path):
        message = f"{source.path} lies outside this project's repository"
        raise PipkgError(message, "Move it inside, or install it without -l.")


def fetch_candidate(workspace: Workspace, scope: Scope, release: Release, name: str) -> Candidate:
    tree = workspace.supply(scope).obtain(release)
    return Candidate(scope, name, release, tree, workspace.store.report(tree))


def successor(workspace: Workspace, installed: Installed, release: Release) -> Candidate:
    """Another release in an installed package's place, with its waivers."""
    candidate = fetch_candidate(workspace, installed.scope, release, installed.name)
    candidate.previous, candidate.allow = installed.locked, installed.locked.allow
    return candidate


def default_name(source: Source, report: Report) -> str:
    if isinstance(source, NpmSource):
        return source.alias or source.name
    if isinstance(source, RegistrySource):
        return source.id
    if report.name and is_valid_name(report.name):
        return report.name
    place = (source.subdir or source.path) if isinstance(source, GitSource) else source.text
    stem = re.sub(r"\.(ts|js|tgz|tar\.gz|tar)$", "", os.path.basename(place))
    return re.sub(r"[^A-Za-z0-9._-]+", "-", stem).strip("-.")


def enforce_rules(workspace: Workspace, candidate: Candidate) -> None:
    from_registry = candidate.release.pin.source.startswith("registry:")
    may_waive = workspace.config.waivers and not from_registry
    violations = unwaived(candidate.report, candidate.allow if may_waive else [])
    if not violations:
        return
    waivers = waivers_for(candidate.report, violations)
    if not waivers:
        hint = "No waiver can lift that: it is for the package's author to fix."
    elif from_registry:
        hint = "Registry packages take no waivers: tell the registry's maintainers."
    elif not may_waive:
        hint = f"Waivers are turned off in {workspace.config.home / 'config.toml'}."
    else:
        command = install_command(candidate, {*candidate.allow, *waivers})
        hint = f"To install it anyway, running no script: `{command}`"
        if not set(waivers).isdisjoint(LOAD_RULES):
            hint = f"Its author must fix that release. Only to force it in: `{command}`"
    raise Refusal(candidate, violations, waivers if may_waive else [], hint)


def install_command(candidate: Candidate, allow: Collection[str]) -> str:
    import shlex

    from pipkg.sources.parse import source_of

    pin = candidate.release.pin
    words = ["pipkg", "install", *["-l"] * candidate.scope.is_project, pin.source]
    if pin.subdir:
        words += [f"--subdir={pin.subdir}"]
    if candidate.name != default_name(source_of(pin), candidate.report):
        words += [f"--name={candidate.name}"]
    return shlex.join([*words, "--allow", ",".join(sorted(allow))])


def lock_dependencies(
    workspace: Workspace, candidate: Candidate, *, updating: bool = False, afresh: bool = False
) -> None:
    """Resolve the dependency tree, if it is allowed. An update takes cooled releases only.

    Locked versions stay wherever they still fit, unless `afresh`.
    """
    if "dependencies" not in candidate.allow:
        return
    previous = candidate.previous
    unchanged = previous and previous.digest == candidate.report.digest
    if previous and unchanged and not afresh and "dependencies" in previous.allow:
        candidate.dependencies = previous.dependencies
        return
    from pipkg.deps.resolve import resolve_dependencies

    candidate.dependencies = resolve_dependencies(
        workspace.supply(candidate.scope),
        candidate.tree,
        candidate.report.resources.extensions,
        cooled=Preference(before=time.time() - workspace.config.min_age),
        insist_on_cooled=updating,
        previous=previous.dependencies if previous and not afresh else {},
        progress=workspace.progress,
    )


def store_candidate(workspace: Workspace, candidate: Candidate) -> None:
    """Hold the store's lock from before this until the package is linked."""
    supply = workspace.supply(candidate.scope)
    supply.keep(candidate.release.pin, candidate.tree)
    scope, first = candidate.scope, candidate.previous is None
    build_target(workspace, scope, candidate.locked, candidate.tree, candidate.report, first)
