from typing import Literal

from msgspec import Struct

from pipkg.cli.console import Span, console
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.manage.status import find_drift
from pipkg.manage.workspace import Workspace
from pipkg.package.findings import Capability, Compatibility
from pipkg.scope.lockfile import portable_source
from pipkg.scope.state import State


class Package(Struct, frozen=True):
    """An installed package. `path` is the store directory with its files."""

    name: str
    source: str
    subdir: str | None
    version: str | None
    commit: str | None
    digest: str
    path: str
    scope: Literal["global", "project"]
    enabled: bool
    # A global package that the current project replaces or switches off.
    masked: bool
    allow: list[str]
    compatibility: Compatibility
    capabilities: list[Capability]
    partly_scanned: bool
    # Why Pi will not load what the lockfile names.
    drift: str | None


SHAPE = list[Package]
EXAMPLES = """
pipkg list
pipkg list -l --json
"""


def configure(parser: Parser) -> None:
    parser.shared("local")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    states = [workspace.state(scope) for scope in workspace.scopes(args.local)]
    drift = {s.scope: {d.name: d.message for d in find_drift(workspace, s)} for s in states}
    listed = {
        state: [_describe(workspace, state, name, drift[state.scope]) for name in state.packages]
        for state in states
    }
    console.emit([package for packages in listed.values() for package in packages])
    for state, packages in listed.items():
        if packages:
            console.out((f"{state.scope.kind.capitalize()} packages", "bold"))
            header = ("Name", "Version", "Source", "Can use", "Notes")
            console.table(header, [_row(state, package) for package in packages], elastic=2)
    if not any(listed.values()):
        console.note("No packages are installed. `pipkg search WORDS` finds some.")
    for scope, drifted in drift.items():
        for name, message in drifted.items():
            console.warn(f"drift: {name} {message}")
        if drifted and not console.quiet:
            console.hint(f"Run `pipkg sync{scope.flag}`.")
    for state in states:
        if any(str(entry).count("npm:") + str(entry).count("git:") for entry in state.foreign):
            console.note(
                f"Pi installed others itself: `pipkg import{state.scope.flag}` adopts them."
            )
    return 0


def _describe(workspace: Workspace, state: State, name: str, drift: dict[str, str]) -> Package:
    locked, scope = state.packages[name], state.scope
    report, project = workspace.report(locked), workspace.nearby(workspace.project)
    return Package(
        name=name,
        source=portable_source(locked.source, scope) if scope.is_project else locked.source,
        subdir=locked.subdir,
        version=locked.version,
        commit=locked.commit,
        digest=locked.digest,
        path=str(workspace.store.path(locked.digest)),
        scope=scope.kind,
        enabled=state.is_enabled(name),
        masked=not scope.is_project and (name in project.packages or name in project.hidden),
        allow=locked.allow,
        compatibility=report.scan.compatibility if report else "unverified",
        capabilities=report.scan.capabilities if report else [],
        partly_scanned=report is None or bool(report.scan.gaps),
        drift=drift.get(name),
    )


def _row(state: State, package: Package) -> list[Span]:
    notes = {
        "drift": package.drift,
        "disabled": not package.enabled,
        "off here": package.enabled and package.masked,
        f"allow {','.join(package.allow)}": package.allow,
        package.compatibility: package.compatibility != "compatible",
        "partly scanned": package.partly_scanned and not package.drift,
    }
    active = package.enabled and not package.masked
    return [
        (package.name, "bold" if active else "dim"),
        state.packages[package.name].label,
        portable_source(package.source, state.scope),
        ",".join(package.capabilities),
        ("; ".join(note for note, holds in notes.items() if holds), "yellow"),
    ]
