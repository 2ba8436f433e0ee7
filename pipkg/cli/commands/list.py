from typing import Literal

from msgspec import Struct

from pipkg.cli.console import Span, console
from pipkg.cli.notes import drift_problems, note_left_to_pi, note_project_above
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.manage.status import ABSENT, Drift, find_drift
from pipkg.manage.twins import masked_names
from pipkg.manage.workspace import Workspace
from pipkg.package.findings import Capability, Compatibility, Scan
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
    # Each finding with its file and line; null when the files are missing.
    scan: Scan | None
    # The reason, if it was yanked when this machine last read its registry.
    yanked: str | None = None


SHAPE = list[Package]
EXAMPLES = """
pipkg list
pipkg list -v pi-aliases
pipkg list -l --json
"""


def configure(parser: Parser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="list only these")
    parser.shared("local")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    states = [workspace.state(scope) for scope in workspace.scopes(args.local)]
    drift = {s.scope: {d.name: d for d in find_drift(workspace, s)} for s in states}
    project = workspace.nearby(workspace.project)
    masked = {s: set() if s.scope.is_project else masked_names(s, project) for s in states}
    wanted = {(each.scope, each.name) for each in workspace.select(args.names, args.local)}
    listed = {
        state: [
            _describe(workspace, state, name, drift[state.scope], masked[state])
            for name in state.packages
            if (state.scope, name) in wanted
        ]
        for state in states
    }
    console.emit([package for packages in listed.values() for package in packages])
    for state, packages in listed.items():
        if packages:
            _show_scope(workspace, state, packages)
    if any(listed.values()) and not console.json:
        console.say((_closing_line(), "dim"), indent=0)
    for scope, drifted in drift.items():
        for problem in drift_problems(scope, drifted.values()):
            console.warn(problem.message, problem.hint)
    note_project_above(workspace)
    if not note_left_to_pi(workspace, args.local) and not any(listed.values()):
        console.note("No packages are installed. `pipkg search WORDS` finds some.")
    return 0


def _describe(
    workspace: Workspace, state: State, name: str, drift: dict[str, Drift], masked: set[str]
) -> Package:
    locked, scope = state.packages[name], state.scope
    report = workspace.report(locked)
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
        masked=name in masked,
        allow=locked.allow,
        compatibility=report.scan.compatibility if report else "unverified",
        capabilities=report.scan.capabilities if report else [],
        partly_scanned=report is None or bool(report.scan.gaps),
        drift=drift[name].message if name in drift else None,
        scan=report.scan if report else None,
        yanked=yank.reason if (yank := workspace.yanks.of(locked)) else None,
    )


def _show_scope(workspace: Workspace, state: State, packages: list[Package]) -> None:
    def show_findings(row: int) -> None:
        package = packages[row]
        if console.verbose and (report := workspace.report(state.packages[package.name])):
            from pipkg.cli.findings import scan_rows, show_rows, waiver_rows

            show_rows(
                console.out, [*waiver_rows(package.allow), *scan_rows(report, thorough=False)]
            )
        elif remark := _remark(package):
            console.out("  ", (remark, "dim"), indent=2)

    console.out((f"{state.scope.kind.capitalize()} packages", "bold"))
    rows = [_row(state, each) for each in packages]
    console.table(("Name", "Version", "Source", "State"), rows, 2, show_findings)


def _closing_line() -> str:
    if not console.verbose:
        return "`pipkg list -v` shows what each one registers and can do, with file and line."
    from pipkg.cli.findings import SCAN_CAVEAT

    return f"`pipkg info -v NAME` shows every finding. {SCAN_CAVEAT}"


def _row(state: State, package: Package) -> list[Span]:
    states = {
        "not installed": package.drift == ABSENT,
        "drift": package.drift,
        "disabled": not package.enabled,
        "off here": package.masked,
        "yanked": package.yanked,
    }
    status = next((word for word, holds in states.items() if holds), "")
    return [
        (package.name, "" if status else "bold"),
        state.packages[package.name].label,
        portable_source(package.source, state.scope),
        (status, "yellow"),
    ]


def _remark(package: Package) -> str:
    scanned = not package.drift
    facts = {
        f"capabilities: {', '.join(package.capabilities)}": package.capabilities,
        "partly scanned": scanned and package.partly_scanned,
        f"waived: {', '.join(package.allow)}": package.allow,
        f"{package.compatibility} in piwin": scanned and package.compatibility != "compatible",
    }
    return "; ".join(fact for fact, holds in facts.items() if holds)
