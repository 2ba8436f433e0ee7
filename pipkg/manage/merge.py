"""Resolves a git conflict in a project's two files, package by package."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from pipkg.base.errors import PipkgError
from pipkg.base.files import remove, write_atomic
from pipkg.base.formats import MergeConflict, decode
from pipkg.base.git import GitError, run_git
from pipkg.manage.apply import exclusive
from pipkg.manage.workspace import Workspace
from pipkg.scope import entries
from pipkg.scope.lockfile import format_lockfile, parse_lockfile, read_lockfile
from pipkg.scope.settings import parse_entries, read_entries, with_entries

T = TypeVar("T")
_BY_HAND = "Resolve that conflict by hand, then run `pipkg sync`."


def merge_conflicts(workspace: Workspace) -> list[Path]:
    """Rewrite whichever of the two files has conflict markers, and return those."""
    scope = workspace.project
    with exclusive(workspace):
        scope.check_links(workspace.config.agent_dir)
        merged = {}
        if _is_conflicted(lambda: read_lockfile(scope)):
            texts = (decode(side, str(scope.lockfile)) for side in _sides(scope.lockfile))
            packages = _three_way(*(parse_lockfile(text, scope) for text in texts))
            merged[scope.lockfile] = format_lockfile(packages, scope)
        if _is_conflicted(lambda: read_entries(scope.settings)):
            merged[scope.settings] = _merge_settings(scope.settings, workspace.config.scratch)
        for path, data in merged.items():
            write_atomic(path.resolve(), data, durable=True)
    return list(merged)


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


def _three_way(
    base: Mapping[str, T], ours: Mapping[str, T], theirs: Mapping[str, T]
) -> dict[str, T]:
    merged = {}
    for key in {**ours, **theirs}:
        was, mine, yours = base.get(key), ours.get(key), theirs.get(key)
        if was not in (mine, yours) and mine != yours:
            raise PipkgError(
                f"both branches changed {key}, in different ways",
                "Keep one side's lines for it in the files that `git status` lists, then sync.",
            )
        if (kept := yours if mine == was else mine) is not None:
            merged[key] = kept
    return merged


def _merge_settings(path: Path, scratch: Path) -> bytes:
    sides = _sides(path)
    lists = [parse_entries(side, path) for side in sides]
    base, ours, theirs = (
        {entries.source_text(e): e for e in listed if entries.link_of(e) != entries.MASK}
        for listed in lists
    )
    hidden = _three_way(*(dict.fromkeys(entries.hidden_names(listed), True) for listed in lists))
    merged = _three_way(base, ours, theirs)
    added = {
        name: e for key, e in merged.items() if key not in ours and (name := entries.name_of(e))
    }
    kept = [entry for entry in merged.values() if entries.name_of(entry) not in added]
    packages = entries.with_mask(entries.in_name_order(kept, added), set(hidden))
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
