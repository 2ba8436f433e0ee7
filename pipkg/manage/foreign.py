"""The packages that Pi installed or was pointed at, without pipkg."""

import re
from pathlib import Path

from msgspec import Struct

from pipkg.base.errors import PipkgError
from pipkg.manage.workspace import Workspace
from pipkg.package.findings import Report
from pipkg.package.manifest import read_package_json
from pipkg.scope import entries
from pipkg.scope.scope import Scope
from pipkg.scope.settings import Entry
from pipkg.scope.state import State
from pipkg.sources.model import GitSource, LocalSource, NpmSource, Pin
from pipkg.sources.parse import parse_source, source_of


class Foreign(Struct, frozen=True):
    scope: Scope
    entry: Entry
    source: NpmSource | GitSource | LocalSource

    @property
    def text(self) -> str:
        return entries.source_text(self.entry)

    @property
    def folder(self) -> Path:
        return pi_folder(self.scope, self.source)


def foreign_packages(state: State) -> list[Foreign]:
    found = []
    for entry in state.foreign:
        text = entries.source_text(entry)
        # Whatever Pi does not take for npm or git is a path.
        remote = re.match(r"npm:|git:|(https?|ssh)://|file://|~|/|[A-Za-z]:", text)
        try:
            source = parse_source(text if remote else f"./{text}", state.scope.base)
        except PipkgError:
            continue
        if isinstance(source, NpmSource | GitSource | LocalSource):
            found.append(Foreign(state.scope, entry, source))
    return found


def pi_folder(scope: Scope, source: NpmSource | GitSource | LocalSource) -> Path:
    """Where Pi keeps that source, or would."""
    if isinstance(source, NpmSource):
        return scope.base / "npm" / "node_modules" / (source.alias or source.name)
    if isinstance(source, GitSource):
        host = re.sub(r":[0-9]+$", "", source.host)
        return scope.base / "git" / host / source.path / (source.subdir or "")
    return source.path


def identities_of(pin: Pin) -> set[str]:
    """A registry package is also its git repository."""
    identities = {source_of(pin).identity}
    if pin.repository:
        identities.add(parse_source(f"git:{pin.repository}", Path(), pin.subdir).identity)
    return identities


def report_on(workspace: Workspace, folder: Path) -> Report | None:
    """What a folder that Pi loads holds, as far as it can be read."""
    from pipkg.sources.local import read_local

    try:
        return workspace.store.report(read_local(folder))
    except (PipkgError, OSError):
        return None


def declared_name(foreign: Foreign) -> str | None:
    if isinstance(foreign.source, NpmSource):
        return foreign.source.name
    return read_package_json(foreign.folder).text("name")
