"""pipkg's latest edits to `packages`, kept to notice when Pi writes over them.

`pi install` and `pi remove` read the list, run npm or git, and then save it with their one change.
That takes back whatever pipkg did meanwhile. The sign of it is an entry that is again just what it
was before the edit, in a file that was saved soon afterwards with other packages of Pi's own.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from pipkg.base.files import load_record, save_record
from pipkg.scope.settings import Entry
from pipkg.scope.state import State

OVERLAP_SECONDS = 600


class Edit(Struct):
    at: float
    was: Entry | None
    # A checksum of Pi's own entries before the edit.
    others: int
    # None if the package was removed.
    enabled: bool | None
    # Pi's entries that gave way to it, or the one that it left behind.
    swapped: list[str]


def remember_edits(
    home: Path, before: State, after: State, swapped: Mapping[str, list[str]]
) -> None:
    now, others = time.time(), _checksum(before)
    recent = {
        base: fresh
        for base, edits in _read(home).items()
        if (fresh := {n: edit for n, edit in edits.items() if now - edit.at < OVERLAP_SECONDS})
    }
    edits = recent.setdefault(str(before.scope.base), {})
    for name in before.named.keys() | after.named.keys():
        if (was := before.named.get(name)) != after.named.get(name):
            enabled = after.is_enabled(name) if name in after.named else None
            edits[name] = Edit(now, was, others, enabled, swapped.get(name, []))
    # The change is made, and must not fail for want of this. JSON may hold half a character.
    with suppress(OSError, UnicodeError):
        save_record(_path(home), recent)


def undone_edits(home: Path, state: State) -> dict[str, Edit]:
    scope, undone = state.scope, {}
    for name, edit in _read(home).get(str(scope.base), {}).items():
        locked, listed = name in state.packages, name in state.named
        # A project whose two files agree may just be on another branch.
        plausible = locked == (edit.enabled is not None) and not (
            scope.is_project and locked == listed
        )
        if plausible and state.named.get(name) == edit.was:
            undone[name] = edit
    if not undone or not scope.settings.exists():
        return {}
    saved, others = scope.settings.stat().st_mtime, _checksum(state)
    return {
        n: e for n, e in undone.items() if e.others != others and saved - e.at < OVERLAP_SECONDS
    }


def _checksum(state: State) -> int:
    import zlib

    return zlib.crc32(ascii(state.foreign).encode())


def _path(home: Path) -> Path:
    return home / "scopes" / "recent.json"


def _read(home: Path) -> dict[str, dict[str, Edit]]:
    return load_record(_path(home), dict[str, dict[str, Edit]]) or {}
