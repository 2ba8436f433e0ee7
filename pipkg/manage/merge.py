"""Resolves a git conflict in a project's two files, package by package."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from pipkg.base.errors import PipkgError
from pipkg.base.files import remove, write_atomic
from pipkg.base.formats import MergeConflict, decode
from pipkg.base.git import GitError, run_git
from pipkg.base.text import without_credentials
from pipkg.manage.apply import exclusive
from pipkg.manage.foreign import pi_source
from pipkg.manage.workspace import Workspace
from pipkg.scope import entries
from pipkg.scope.lockfile import format_lockfile, parse_lockfile, read_lockfile
from pipkg.scope.scope import Scope
from pipkg.scope.settings import Entry, parse_entries, read_entries, with_entries
from pipkg.sources.model import GitSource, NpmSource

T = TypeVar("T")
_BY_HAND = "Resolve that conflict by hand, then run `pipkg sync`."


class Merged(Struct):
    """The files that were rewritten, and what each side had done to which package."""

    files: list[Path] = []
    ours: dict[str, str] = {}
    theirs: dict[str, str] = {}

    def combine(
        self, base: Mapping[str, T], ours: Mapping[str, T], theirs: Mapping[str, T]
    ) -> dict[str, T]:
        combined = {}
        for key in {**ours, **theirs, **base}:
            was, mine, yours = base.get(key), ours.get(key), theirs.get(key)
            if was not in (mine, yours) and mine != yours:
                raise PipkgError(
                    f"both branches changed {key}, in different ways",
                    "Keep one side's lines for it in the files that `git status` lists, then sync.",
                )
            for changes, now in ((self.ours, mine), (self.theirs, yours)):
                if now != was:
                    change = "added" if was is None else "removed" if now is None else "changed"
                    changes.setdefault(key, change)
            if (kept := yours if mine == was else mine) is not None:
                combined[key] = kept
        return combined


def merge_conflicts(workspace: Workspace) -> Merged:
    """Rewrite whichever of the two files has conflict markers."""
    scope, merged, contents = workspace.project, Merged(), {}
    with workspace.store.lock(), exclusive(workspace):
        scope.check_links(workspace.config.agent_dir)
        if _is_conflicted(lambda: read_lockfile(scope)):
            texts = (decode(side, str(scope.lockfile)) for side in _sides(scope.lockfile))
            packages = merged.combine(*(parse_lockfile(text, scope) for text in texts))
            contents[scope.lockfile] = format_lockfile(packages, scope)
        if _is_conflicted(lambda: read_entries(scope.settings)):
            contents[scope.settings] = _merge_settings(scope, merged, workspace.config.scratch)
        for path, data in contents.items():
            write_atomic(path.resolve(), data, durable=True)
            merged.files.append(path)
    return merged


def _is_conflicted(read: Callable[[], object]) -> bool:
    try:
        read()
    except MergeConflict:
        return True
    return False


def _sides(path: Path) -> list[bytes]:
    """The common ancestor, ours and theirs, from git's index."""
    sides = []
    for stage in (1, 2, 3):
        try:
            sides.append(run_git("cat-file", "blob", f":{stage}:./{path.name}", cwd=path.parent))
        except GitError:
            if stage > 1:
                raise PipkgError(f"git is not in the middle of merging {path}", _BY_HAND) from None
            sides.append(b"")
    return sides


def _package_of(entry: Entry, scope: Scope) -> str:
    """What two entries share if they are for the same package, at whichever version."""
    text = entries.source_text(entry)
    if entries.link_of(entry):
        return entries.name_of(entry) or text
    source = pi_source(text, scope)
    remote = source if isinstance(source, NpmSource | GitSource) else None
    return remote.identity if remote else without_credentials(text)


def _merge_settings(scope: Scope, merged: Merged, scratch: Path) -> bytes:
    path = scope.settings
    sides = _sides(path)
    lists = [parse_entries(side, path) for side in sides]
    base, ours, theirs = (
        {_package_of(e, scope): e for e in listed if entries.link_of(e) != entries.MASK}
        for listed in lists
    )
    hidden = merged.combine(
        *({f"{name} switched off": name for name in entries.hidden_names(each)} for each in lists)
    )
    combined = merged.combine(base, ours, theirs)
    added = {key: e for key, e in combined.items() if key not in ours and entries.name_of(e)}
    kept = [entry for key, entry in combined.items() if key not in added]
    packages = entries.with_mask(entries.in_name_order(kept, added), set(hidden.values()))
    # With `packages` the same on all sides, git can merge whatever else changed.
    folder = scratch / f"merge-{os.urandom(6).hex()}"
    try:
        for name, side in zip(("base", "ours", "theirs"), sides, strict=True):
            write_atomic(folder / name, with_entries(side, packages))
        return run_git("merge-file", "--stdout", "ours", "base", "theirs", cwd=folder)
    except GitError:
        raise PipkgError(f"{path} has a conflict outside `packages`", _BY_HAND) from None
    finally:
        remove(folder)
