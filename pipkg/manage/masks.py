"""A project's mask keeps Pi from loading the global twin of a project package as well.

Pi merges resources by real path, and the first entry that reaches a file decides whether it is
on. The mask is a generated manifest that lists the twins' files, in an entry that switches all off.
"""

import json
import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from pathlib import Path

from pipkg.base.errors import PipkgError
from pipkg.base.files import (
    children,
    link_target,
    point_link,
    remove,
    remove_temporaries,
    write_atomic,
)
from pipkg.manage.foreign import foreign_packages, pi_folder, pi_source, report_on
from pipkg.manage.plan import Drop, Put
from pipkg.manage.twins import covered_by, is_twin
from pipkg.manage.workspace import Workspace
from pipkg.package.findings import RESOURCE_KINDS, Report
from pipkg.package.manifest import read_package_json
from pipkg.scope import entries
from pipkg.scope.history import all_histories
from pipkg.scope.scope import Scope, flat_name
from pipkg.scope.state import State
from pipkg.sources.model import GitSource, NpmSource
from pipkg.sources.parse import repository_of, source_of

Twin = tuple[Path, Report | None]
Listing = dict[str, set[str]]


def mask_path(scope: Scope) -> Path:
    return scope.links / entries.MASK / "package.json"


class Mask:
    """What a project's mask should hold."""

    def __init__(self, workspace: Workspace, project: State) -> None:
        self._scope = project.scope
        self._twins = list(_twins(workspace, project))
        self._listing = _listing(self._twins)
        self._overrides = _overrides(workspace, project)

    def is_current(self) -> bool:
        """Whether it hides every twin and nothing else. It may list files that twins once had."""
        if any(link_target(link) != to for link, to in self._overrides.items()):
            return False
        listed = _listed(self._scope)
        folders = tuple(f"{folder}/" for folder, _ in self._twins)
        for kind, needed in self._listing.items():
            if kind not in listed or not needed.issubset(listed[kind]):
                return False
            extra = (path for path in set(listed[kind]) - needed if not path.startswith(folders))
            if any(map(os.path.exists, extra)):
                return False
        return True

    def widen(self) -> None:
        """Add it to what is there: until a change is complete, both states must be served."""
        _widen(self._scope, self._listing)
        for link, target in self._overrides.items():
            point_link(link, target)

    def narrow(self) -> None:
        """Take away what only the old state needed."""
        _write(self._scope, self._listing)
        for link in children(self._scope.links / entries.OVERRIDES):
            if link not in self._overrides:
                remove(link)


def make_room(scope: Scope) -> None:
    """A clone may ship anything under these names."""
    for folder in (scope.links / entries.MASK, scope.links / entries.OVERRIDES):
        if link_target(folder) or folder.is_file():
            remove(folder)
    if link_target(mask_path(scope)) or mask_path(scope).is_dir():
        remove(mask_path(scope))
    remove_temporaries(mask_path(scope).parent)


def widen_masks(workspace: Workspace, moves: Sequence[Put | Drop]) -> None:
    """Before a global package changes, hide its new files too in each project that hides it."""
    projects = {h.scope: set(h.masks) for h in all_histories(workspace.config.home).values()}
    # The current project may have moved here since it was recorded.
    covered = projects.setdefault(workspace.project, set())
    covered |= covered_by(workspace.nearby(workspace.project))
    for scope, covered in projects.items():
        coming = [twin for move in moves if (twin := _after(workspace, move, covered))]
        if coming and scope.links.is_dir():
            # A project that cannot be written must not block a global install; `sync` mends it.
            with suppress(PipkgError, OSError):
                scope.check_links(workspace.config.agent_dir)
                make_room(scope)
                _widen(scope, _listing(coming))


def _after(workspace: Workspace, move: Put | Drop, covered: Set[str]) -> Twin | None:
    """Where the package's files will be, if it is a twin."""
    user, locked = workspace.user, move.locked if isinstance(move, Put) else move.previous
    if not locked or not is_twin(move.name, locked, covered):
        return None
    ejected = pi_source(move.leaving or "", user) if isinstance(move, Drop) else None
    return pi_folder(user, ejected) if ejected else user.link(move.name), workspace.report(locked)


def _twins(workspace: Workspace, project: State) -> Iterator[Twin]:
    user, covered = workspace.nearby(workspace.user), covered_by(project)
    for name, locked in user.packages.items():
        if is_twin(name, locked, covered):
            yield user.scope.link(name), workspace.report(locked)
    for foreign in foreign_packages(user):
        if foreign.is_among(covered):
            yield (folder := foreign.folder(workspace)), report_on(workspace, folder)
    # A twin may come at any time, unannounced, and it will probably be laid out like ours.
    for name in project.hidden:
        yield pi_folder(user.scope, NpmSource(name)), None
    for name, locked in project.packages.items():
        source = repository_of(locked) if locked.repository else source_of(locked)
        likely = source if isinstance(source, NpmSource | GitSource) else NpmSource(name)
        for folder in (user.scope.link(name), pi_folder(user.scope, likely)):
            yield folder, workspace.report(locked)


def _listing(twins: Iterable[Twin]) -> Listing:
    listed: Listing = {kind: set() for kind in RESOURCE_KINDS}
    for folder, report in twins:
        listed["extensions"].add(str(folder))
        for kind in RESOURCE_KINDS:
            paths = report.resources.by_kind()[kind] if report else []
            nearby = {kind, *paths, *filter(None, map(posixpath.dirname, paths))}
            listed[kind].update(f"{folder}/{path}" for path in nearby)
    return listed


def _listed(scope: Scope) -> dict[str, list[str]]:
    return read_package_json(mask_path(scope).parent).resources


def _widen(scope: Scope, listing: Listing) -> None:
    listed = _listed(scope)
    # pipkg lists only absolute paths; a clone could ship patterns that cancel them.
    kept = {kind: filter(os.path.isabs, listed.get(kind, ())) for kind in listing}
    _write(scope, {kind: paths.union(kept[kind]) for kind, paths in listing.items()})


def _write(scope: Scope, listing: Listing) -> None:
    listed = {kind: sorted(paths) for kind, paths in listing.items()}
    if _listed(scope) != listed:
        manifest = json.dumps({"private": True, "pi": listed}, indent=2)
        write_atomic(mask_path(scope), manifest.encode())


def _overrides(workspace: Workspace, project: State) -> dict[Path, Path]:
    folder = project.scope.links / entries.OVERRIDES
    names = entries.overridden_names(project.entries)
    links = {folder / flat_name(name): workspace.user.link(name) for name in names}
    # A junction cannot dangle.
    return {link: to for link, to in links.items() if os.name != "nt" or to.exists()}
