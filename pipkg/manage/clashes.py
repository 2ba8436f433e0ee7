"""Two extensions that register the same tool or flag stop Pi from starting."""

from collections.abc import Container, Iterator, Set
from pathlib import Path

from msgspec import Struct

from pipkg.base.errors import PipkgError
from pipkg.base.files import children
from pipkg.base.formats import parse_json, read_text
from pipkg.manage.workspace import Workspace
from pipkg.package.findings import Report
from pipkg.scope import entries
from pipkg.scope.scope import Scope
from pipkg.scope.settings import Entry
from pipkg.scope.state import State

Claim = tuple[str, str]


class Clash(Struct, frozen=True):
    name: str
    kind: str
    claimed: str
    other: str
    # The command that switches the other one off.
    way_out: str

    @property
    def message(self) -> str:
        return (
            f"{self.name} and {self.other} both register the {self.kind} `{self.claimed}`,"
            " which would stop Pi"
        )

    def error(self) -> PipkgError:
        return PipkgError(self.message, f"Switch one of them off first: `{self.way_out}`.")


class _Active(Struct, frozen=True):
    name: str
    claims: set[Claim]
    way_out: str


def find_clashes(
    workspace: Workspace, after: State, reports: dict[str, Report], project: State | None = None
) -> dict[str, Clash]:
    """Which of the packages in `reports` would clash in `after`; the earlier keeps its claim.

    `project` is the current project, where the same command changes that too.
    """
    wanted = {name: _claims(report, after.named.get(name)) for name, report in reports.items()}
    if not any(wanted.values()):
        return {}
    from pipkg.manage.masks import covered_by, is_twin

    own = list(_active(workspace, after, skip=wanted))
    if after.scope.is_project:
        covered = set(covered_by(after))
        beside = list(_active(workspace, workspace.nearby(workspace.user), masked=covered))
    else:
        project = project or workspace.nearby(workspace.project)
        covered = set(covered_by(project))
        beside = list(_active(workspace, project))

    clashes = {}
    for name, claims in wanted.items():
        masked = not after.scope.is_project and is_twin(name, after.packages[name], covered)
        for other in own if masked else own + beside:
            if shared := sorted(claims & other.claims):
                clashes[name] = Clash(name, *shared[0], other.name, other.way_out)
                break
        else:
            own.append(_Active(name, claims, f"pipkg disable{after.scope.flag} {name}"))
    return clashes


def _active(
    workspace: Workspace, state: State, masked: Set[str] = frozenset(), skip: Container[str] = ()
) -> Iterator[_Active]:
    from pipkg.manage.foreign import declared_name, foreign_packages, report_on
    from pipkg.manage.masks import is_twin

    scope = state.scope
    for name, locked in state.packages.items():
        loads = name not in skip and state.is_enabled(name) and scope.link(name).exists()
        if loads and not is_twin(name, locked, masked):
            claims = _claims(workspace.report(locked), state.named[name])
            yield _Active(name, claims, f"pipkg disable{scope.flag} {name}")
    for foreign in foreign_packages(state):
        hidden = masked and (foreign.source.identity in masked or declared_name(foreign) in masked)
        if not hidden and entries.is_enabled(foreign.entry):
            claims = _claims(report_on(workspace, foreign.folder), foreign.entry)
            yield _Active(foreign.text, claims, f"pi remove {foreign.text}{scope.flag}")
    for path in _loose_extensions(scope):
        claims = _claims(report_on(workspace, path), str(path))
        yield _Active(str(path), claims, f"pi config{scope.flag}")


def _loose_extensions(scope: Scope) -> list[Path]:
    """What Pi loads from the scope's `extensions` folder, unless the settings filter it."""
    found = [path for path in children(scope.base / "extensions") if not path.name.startswith(".")]
    try:
        settings = parse_json(read_text(scope.settings) or "{}", "") if found else {}
    except PipkgError:
        return found
    off = [p[1:] for p in settings.get("extensions") or [] if str(p).startswith(("-", "!"))]
    return [path for path in found if not any(path.name in p or "*" in p for p in off)]


def _claims(report: Report | None, entry: Entry | None) -> set[Claim]:
    if report is None or entry is None:
        return set()
    claiming = [r for r in report.scan.registrations if r.kind in ("tool", "flag") and r.name]
    loaded = set(loaded_extensions(report, entry)) if claiming else set()
    return {(r.kind, r.name) for r in claiming if r.name and not loaded.isdisjoint(r.entries)}


def loaded_extensions(report: Report, entry: Entry) -> list[str]:
    """The package's extensions that the entry's filters leave on."""
    paths = report.resources.extensions
    patterns = None if isinstance(entry, str) else entry.get("extensions")
    if not isinstance(patterns, list):
        return [] if entries.is_override(entry) else paths
    from pipkg.package.resources import apply_filters

    patterns = [pattern for pattern in patterns if isinstance(pattern, str)]
    if entries.is_override(entry):
        patterns = [p.removeprefix("+").removeprefix("./") for p in patterns if p[:1] not in "!-"]
    return apply_filters(paths, patterns) if patterns else []
