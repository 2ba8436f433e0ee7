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
from pipkg.manage.foreign import (
    foreign_packages,
    identities_of,
    pi_folder,
    pi_source,
    report_on,
)
from pipkg.manage.plan import Drop, Put
from pipkg.manage.workspace import Workspace
from pipkg.package.findings import RESOURCE_KINDS, Report
from pipkg.package.manifest import read_package_json
from pipkg.scope import entries
from pipkg.scope.history import all_histories
from pipkg.scope.lockfile import Locked
from pipkg.scope.scope import Scope, flat_name
from pipkg.scope.state import State
from pipkg.sources.model import GitSource, NpmSource
from pipkg.sources.parse import repository_of, source_of

Twin = tuple[Path, Report | None]


def mask_path(scope: Scope) -> Path:
    return scope.links / entries.MASK / "package.json"


def covered_by(project: State) -> list[str]:
    """The names and source identities that make a global package a twin."""
    identities = (i for locked in project.packages.values() for i in identities_of(locked))
    return sorted({*project.packages, *project.named, *project.hidden, *identities})


def is_twin(name: str, locked: Locked, covered: Set[str]) -> bool:
    return bool(covered) and (name in covered or not covered.isdisjoint(identities_of(locked)))


def is_current(workspace: Workspace, project: State) -> bool:
    """Whether it hides every twin and nothing else. It may list files that twins once had."""
    if any(link_target(link) != to for link, to in _overrides(workspace, project).items()):
        return False
    twins = list(_twins(workspace, project))
    listed = read_package_json(mask_path(project.scope).parent).resources
    folders = tuple(f"{folder}/" for folder, _ in twins)
    for kind, needed in _listing(twins).items():
        if kind not in listed or not needed.issubset(listed[kind]):
            return False
        extra = (path for path in set(listed[kind]) - needed if not path.startswith(folders))
        if any(map(os.path.exists, extra)):
            return False
    return True


def make_room(scope: Scope) -> None:
    """A clone may ship anything under these names."""
    for folder in (scope.links / entries.MASK, scope.links / entries.OVERRIDES):
        if link_target(folder) or folder.is_file():
            remove(folder)
    if link_target(mask_path(scope)) or mask_path(scope).is_dir():
        remove(mask_path(scope))
    remove_temporaries(mask_path(scope).parent)


def write_mask(workspace: Workspace, *states: State) -> None:
    """A mask that serves each of these states of one project."""
    project = states[0]
    path = mask_path(project.scope)
    wanted = _format(twin for state in states for twin in _twins(workspace, state))
    if not path.is_file() or path.read_bytes() != wanted:
        write_atomic(path, wanted)
    overrides = {k: v for state in states for k, v in _overrides(workspace, state).items()}
    for link in children(project.scope.links / entries.OVERRIDES):
        if link not in overrides:
            remove(link)
    for link, target in overrides.items():
        point_link(link, target)


def widen_masks(workspace: Workspace, moves: Sequence[Put | Drop]) -> None:
    """Before a global package changes, hide its new files too in each project that hides it."""
    projects = {h.scope: set(h.masks) for h in all_histories(workspace.config.home).values()}
    # The current project may have moved here since it was recorded.
    projects[workspace.project] = set(covered_by(workspace.nearby(workspace.project)))
    for scope, covered in projects.items():
        coming = [twin for move in moves if (twin := _after(workspace, move, covered))]
        if coming and scope.links.is_dir():
            # One unreadable project must not block a global install; `sync` there mends it.
            with suppress(PipkgError, OSError):
                scope.check_links(workspace.config.agent_dir)
                make_room(scope)
                twins = [*_twins(workspace, workspace.state(scope)), *coming]
                write_atomic(mask_path(scope), _format(twins))


def _after(workspace: Workspace, move: Put | Drop, covered: Set[str]) -> Twin | None:
    """Where the package's files will be, if it is a twin."""
    user, locked = workspace.user, move.locked if isinstance(move, Put) else move.previous
    if not locked or not is_twin(move.name, locked, covered):
        return None
    ejected = pi_source(move.leaving or "", user) if isinstance(move, Drop) else None
    return pi_folder(user, ejected) if ejected else user.link(move.name), workspace.report(locked)


def _twins(workspace: Workspace, project: State) -> Iterator[Twin]:
    user, covered = workspace.nearby(workspace.user), set(covered_by(project))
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


def _listing(twins: Iterable[Twin]) -> dict[str, set[str]]:
    listed: dict[str, set[str]] = {kind: set() for kind in RESOURCE_KINDS}
    for folder, report in twins:
        listed["extensions"].add(str(folder))
        for kind in RESOURCE_KINDS:
            paths = report.resources.by_kind()[kind] if report else []
            nearby = {kind, *paths, *filter(None, map(posixpath.dirname, paths))}
            listed[kind].update(f"{folder}/{path}" for path in nearby)
    return listed


def _format(twins: Iterable[Twin]) -> bytes:
    listed = {kind: sorted(paths) for kind, paths in _listing(twins).items()}
    return json.dumps({"private": True, "pi": listed}, indent=2).encode()


def _overrides(workspace: Workspace, project: State) -> dict[Path, Path]:
    folder = project.scope.links / entries.OVERRIDES
    names = entries.overridden_names(project.entries)
    links = {folder / flat_name(name): workspace.user.link(name) for name in names}
    # A junction cannot dangle.
    return {link: to for link, to in links.items() if os.name != "nt" or to.exists()}
