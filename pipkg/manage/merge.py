"""Resolves a git conflict in a project's two files, package by package."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from pipkg.base.errors import PipkgError
from pipkg.base.files import remove, write_atomic
from pipkg.base.formats import MergeConflict, decode
from pipkg.base.git import GitError, run_git
from pipkg.base.text import some, without_credentials
from pipkg.deps.model import package_name
from pipkg.manage.apply import exclusive
from pipkg.manage.foreign import pi_source
from pipkg.manage.workspace import Workspace
from pipkg.scope import entries
from pipkg.scope.lockfile import (
    Locked,
    format_lockfile,
    parse_lockfile,
    portable_source,
    read_lockfile,
)
from pipkg.scope.scope import Scope
from pipkg.scope.settings import Entry, parse_entries, read_entries, with_entries
from pipkg.scope.state import State
from pipkg.sources.model import GitSource, NpmSource

T = TypeVar("T")
_BY_HAND = "Resolve that conflict by hand, then run `pipkg sync`."


SIDES = {"ours": "HEAD", "theirs": "the other side"}


class Merged(Struct):
    """The files that are rewritten, and what was kept of each side's changes."""

    # The side to keep where both changed a package.
    prefer: str | None
    files: list[Path] = []
    ours: dict[str, str] = {}
    theirs: dict[str, str] = {}
    # What each side made of the packages that both changed.
    disputes: dict[str, tuple[str, str]] = {}

    def combine(
        self, sides: Iterable[Mapping[str, T]], describe: Callable[[T, T | None], str]
    ) -> dict[str, T]:
        """`sides` are the ancestor, ours and theirs. `describe` tells one value from another."""
        base, ours, theirs = sides
        combined = {}
        for key in {**ours, **theirs, **base}:
            was, mine, yours = base.get(key), ours.get(key), theirs.get(key)
            if was not in (mine, yours) and mine != yours:
                pairs = ((mine, yours), (yours, mine))
                first, second = ("removed" if a is None else describe(a, b) for a, b in pairs)
                first, second = self.disputes.setdefault(key, (first, second))
                if self.prefer == "theirs":
                    mine, self.theirs[key] = was, f"{second}, not {first}"
                else:
                    yours, self.ours[key] = was, f"{first}, not {second}"
            for changes, now in ((self.ours, mine), (self.theirs, yours)):
                if now != was:
                    change = "added" if was is None else "removed" if now is None else "changed"
                    changes.setdefault(key, change)
            if (kept := yours if mine == was else mine) is not None:
                combined[key] = kept
        return combined

    def check_settled(self) -> None:
        if self.disputes and not self.prefer:
            raise PipkgError(
                f"both branches changed {some(self.disputes)}, in different ways",
                "Choose with `pipkg sync --merge --prefer ours` (HEAD) or `--prefer theirs`."
                " Every other change of both sides is kept.",
                [
                    f"{key}: {mine} in {SIDES['ours']}, {yours} on {SIDES['theirs']}"
                    for key, (mine, yours) in self.disputes.items()
                ],
            )


def merge_conflicts(workspace: Workspace, prefer: str | None, dry_run: bool) -> Merged:
    """Rewrite whichever of the two files has conflict markers."""
    scope, merged, contents = workspace.project, Merged(prefer), {}
    with workspace.store.lock(), exclusive(workspace):
        scope.check_links(workspace.config.agent_dir)
        try:
            packages = read_lockfile(scope)
        except MergeConflict:
            texts = (decode(side, str(scope.lockfile)) for side in _sides(scope.lockfile))
            sides = (parse_lockfile(text, scope) for text in texts)
            packages = merged.combine(sides, lambda one, other: _describe_locked(one, other, scope))
            contents[scope.lockfile] = format_lockfile(packages, scope)
        try:
            listed = read_entries(scope.settings)
        except MergeConflict:
            contents[scope.settings] = _merge_settings(scope, merged, workspace.config.scratch)
            listed = parse_entries(contents[scope.settings], scope.settings)
        merged.check_settled()
        merged.files = list(contents)
        if dry_run:
            workspace.suppose(State(scope, dict(sorted(packages.items())), listed))
            return merged
        for path, data in contents.items():
            write_atomic(path.resolve(), data, durable=True)
    return merged


def _describe_locked(locked: Locked, other: Locked | None, scope: Scope) -> str:
    if other is None or locked.label != other.label:
        return locked.label
    if locked.source != other.source:
        return portable_source(locked.source, scope)
    if locked.allow != other.allow:
        return f"{locked.label} waiving {', '.join(locked.allow) or 'nothing'}"
    if own := [
        f"{package_name(place, each)} {each.version}"
        for place, each in locked.dependencies.items()
        if each != other.dependencies.get(place)
    ]:
        return f"{locked.label} with {some(own, 3)}"
    return locked.label


def _describe_entry(entry: Entry, other: Entry | None) -> str:
    if not entries.is_enabled(entry):
        return "disabled"
    return without_credentials(entry if isinstance(entry, str) else json.dumps(entry))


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
        ({f"{name} switched off": name for name in entries.hidden_names(each)} for each in lists),
        lambda name, _: name,
    )
    combined = merged.combine((base, ours, theirs), _describe_entry)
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
