"""The packages that Pi installed or was pointed at, without pipkg."""

import json
import re
from collections.abc import Set
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from pipkg.base.errors import PipkgError
from pipkg.base.text import without_credentials
from pipkg.manage.workspace import Workspace
from pipkg.package.findings import Report
from pipkg.package.manifest import read_package_json
from pipkg.package.tree import File, Tree
from pipkg.scope import entries
from pipkg.scope.scope import Scope
from pipkg.scope.settings import Entry
from pipkg.scope.state import State
from pipkg.sources.model import GitSource, LocalSource, NpmSource, Pin
from pipkg.sources.parse import parse_source, source_of

PiSource = NpmSource | GitSource | LocalSource


class Foreign(Struct, frozen=True):
    scope: Scope
    entry: Entry
    # The entry's source, fit to be shown.
    text: str
    source: PiSource
    identity: str
    name: str | None

    def folder(self, workspace: Workspace) -> Path:
        """Pi also looks where its older versions put a global npm package."""
        folder = pi_folder(self.scope, self.source)
        if isinstance(self.source, NpmSource) and not self.scope.is_project and not folder.exists():
            return workspace.supply(self.scope).fetcher.npm.config.global_modules / self.source.name
        return folder

    def is_among(self, names_and_identities: Set[str]) -> bool:
        return self.identity in names_and_identities or self.name in names_and_identities

    def is_loaded(self, report: Report) -> bool:
        return is_loaded_from(self.source, report)

    @property
    def removal(self) -> str:
        """`pi remove` takes a path from the current folder, and not from the settings."""
        import shlex

        text = self.source.text if isinstance(self.source, LocalSource) else self.text
        return f"pi remove {shlex.quote(text)}{self.scope.flag}"


@lru_cache(maxsize=8)
def foreign_packages(state: State) -> list[Foreign]:
    found = []
    for entry in state.foreign:
        text = entries.source_text(entry)
        if source := pi_source(text, state.scope):
            if isinstance(source, NpmSource):
                name: str | None = source.name
            else:
                name = read_package_json(pi_folder(state.scope, source)).text("name")
            shown = without_credentials(text)
            found.append(Foreign(state.scope, entry, shown, source, source.identity, name))
    return found


def pi_source(text: str, scope: Scope) -> PiSource | None:
    """Whatever Pi does not take for npm or git is a path."""
    spelled_out = re.match(r"npm:|git:|(https?|ssh)://|file://|~|/|[A-Za-z]:", text)
    try:
        source = parse_source(text if spelled_out else f"./{text}", scope.base)
    except PipkgError:
        return None
    return source if isinstance(source, PiSource) else None


def pi_folder(scope: Scope, source: PiSource) -> Path:
    """Where Pi keeps that source, or would."""
    if isinstance(source, NpmSource):
        return scope.base / "npm" / "node_modules" / (source.alias or source.name)
    if isinstance(source, GitSource):
        host = re.sub(r":[0-9]+$", "", source.host)
        return scope.base / "git" / host / source.path / (source.subdir or "")
    return source.path


def is_loaded_from(source: PiSource, report: Report) -> bool:
    """Whether Pi, given the source by itself, loads the package's resources."""
    locally = report.pi_finds == "locally" and isinstance(source, LocalSource)
    return locally or report.pi_finds in ("always", "today")


def identities_of(pin: Pin) -> set[str]:
    """A registry package is also its git repository."""
    identities = {source_of(pin).identity}
    if pin.repository:
        identities.add(parse_source(f"git:{pin.repository}", Path(), pin.subdir).identity)
    return identities


@lru_cache(maxsize=1024)
def report_on(workspace: Workspace, folder: Path, loose: bool = False) -> Report | None:
    """What Pi loads from a path, as far as it can be read. A `loose` one holds only extensions."""
    from pipkg.package.resources import Finder
    from pipkg.sources.local import read_in_place

    try:
        tree = read_in_place(folder)
        if loose and folder.is_dir():
            listed = [f"./{path}" for path in Finder(tree).below("extensions", "")]
            manifest = File.of(json.dumps({"pi": {"extensions": listed}}).encode())
            tree = Tree(tree.files | {"package.json": manifest}, whole=tree.whole)
        return workspace.store.report(tree)
    except (PipkgError, OSError):
        return None
