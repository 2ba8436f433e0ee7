"""Removing what no scope on this machine uses."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from pipkg.base.errors import PipkgError
from pipkg.base.files import children, link_target, load_record, remove, walk
from pipkg.deps.model import for_this_machine
from pipkg.manage.apply import interrupted_plans, scopes_lock
from pipkg.manage.plan import Put
from pipkg.manage.targets import view_name
from pipkg.manage.workspace import Workspace
from pipkg.scope.history import History, all_histories, history_path, read_history, save_history
from pipkg.scope.lockfile import Locked, read_lockfile
from pipkg.scope.scope import Scope

# A running Pi holds the real paths of the version that it loaded.
UNLINKED_GRACE = 86400
# A project that has vanished may only have moved, or be on a drive that is not mounted.
MISSING_SCOPE_GRACE = 30 * 86400
_CACHE_LIFE = 30 * 86400
_SCRATCH_LIFE = 3600


class Collection(Struct):
    """What `gc` removed. `waiting` directories are unused, and still in their grace period."""

    dry_run: bool
    removed: int = 0
    freed_bytes: int = 0
    waiting: int = 0


def collect(workspace: Workspace, keep: int, grace: int | None, dry_run: bool) -> Collection:
    store, result = workspace.store, Collection(dry_run)
    with store.lock(shared=False, on_wait=workspace.note_waiting), scopes_lock(workspace):
        histories = _trimmed_histories(workspace, keep, grace)
        used = {name for each in histories.values() if each for name in _in_use(workspace, each)}
        used.update(_promised(workspace))
        cutoff = time.time() - (UNLINKED_GRACE if grace is None else grace)
        shelves = (store.views, store.trees)
        unused = [(shelf, name) for shelf in shelves for name in shelf.names() if name not in used]
        doomed = [(shelf, name) for shelf, name in unused if shelf.last_used(name) <= cutoff]
        litter = list(_litter(workspace))
        result.removed, result.waiting = len(doomed), len(unused) - len(doomed)
        result.freed_bytes = _bytes_freed(
            [*(shelf.folder / name for shelf, name in doomed), *litter]
        )
        if not dry_run:
            for shelf, name in doomed:
                shelf.discard(name)
                (store.reports / name).unlink(missing_ok=True)
            for path in litter:
                remove(path)
            # Last, because writing needs the space that has just been freed.
            for path, history in histories.items():
                if history is None:
                    path.unlink()
                elif history != load_record(path, History):
                    save_history(workspace.config.home, history)
    return result


def _trimmed_histories(
    workspace: Workspace, keep: int, grace: int | None
) -> dict[Path, History | None]:
    """Each scope's history by its file; None for a scope that has been gone too long."""
    home, now = workspace.config.home, time.time()
    histories = all_histories(home)
    workspace.nearby(workspace.project)  # Tells of a merge conflict.
    # This project may have moved here since it was recorded.
    for scope in workspace.scopes():
        if scope.links.is_dir():
            histories.setdefault(history_path(home, scope), read_history(home, scope))
    patience = MISSING_SCOPE_GRACE if grace is None else grace
    trimmed: dict[Path, History | None] = {}
    for path, history in histories.items():
        missing = None if history.scope.links.is_dir() else history.missing_since or now
        history.missing_since = missing
        history.versions = {name: kept[-keep - 1 :] for name, kept in history.versions.items()}
        trimmed[path] = None if missing and now - missing >= patience else history
    return trimmed


def _in_use(workspace: Workspace, history: History) -> Iterator[str]:
    scope = history.scope
    yield from (target.name for link in children(scope.links) if (target := link_target(link)))
    for locked in _wanted(history):
        yield from _directories(workspace, scope, locked)


def _promised(workspace: Workspace) -> Iterator[str]:
    """What an interrupted command has yet to link."""
    for plan in interrupted_plans(workspace):
        for put in (step for step in plan.steps if isinstance(step, Put)):
            yield from _directories(workspace, plan.scope, put.locked)


def _wanted(history: History) -> Iterator[Locked]:
    for versions in history.versions.values():
        yield from (version.locked for version in versions)
    with suppress(PipkgError, OSError):
        yield from read_lockfile(history.scope).values()


def _directories(workspace: Workspace, scope: Scope, locked: Locked) -> Iterator[str]:
    yield locked.digest
    yield view_name(locked)
    for place, dependency in for_this_machine(locked.dependencies).items():
        from pipkg.deps.fetch import release_of

        with suppress(PipkgError):
            if tree := workspace.supply(scope).stored(release_of(place, dependency)):
                yield tree.digest


def _litter(workspace: Workspace) -> Iterator[Path]:
    """What killed commands left, and caches that are old or belong to another pipkg."""
    config, store = workspace.config, workspace.store
    yield from children(store.root / "staging")
    yield from (path for path in children(store.reports.parent) if path != store.reports)
    # Folders that were only checked, or that Pi loads in place, leave reports too.
    unstored = [path for path in children(store.reports) if not store.path(path.name).exists()]
    cached = children(config.cache / "http") + unstored
    for paths, life in ((children(config.scratch), _SCRATCH_LIFE), (cached, _CACHE_LIFE)):
        for path in paths:
            with suppress(FileNotFoundError):
                if time.time() - path.lstat().st_mtime > life:
                    yield path


def _bytes_freed(paths: list[Path]) -> int:
    """A hard-linked file frees its space only when its last name goes."""
    names: Counter[tuple[int, int, int]] = Counter()
    for path in paths:
        inside = (entry.path for _, entry in walk(path) if not entry.is_dir(follow_symlinks=False))
        for file in inside if path.is_dir() else [path]:
            status = os.lstat(file)
            names[status.st_ino, status.st_nlink, status.st_size] += 1
    return sum(size for (_, links, size), count in names.items() if count >= links)
