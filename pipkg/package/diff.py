"""The difference between two trees."""

import difflib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from msgspec import Struct

from pipkg.package.tree import File, Tree

MAX_DIFFED_BYTES = 1024**2
# Matching takes time in proportion to the pairs of equal lines.
_MAX_PAIRS = 5_000_000


class FileChange(Struct, frozen=True):
    path: str
    change: Literal["added", "removed", "changed"]
    # Unified hunks, or one line that says why there are none.
    lines: list[str]


def diff_trees(old: Tree, new: Tree) -> Iterator[FileChange]:
    for path in sorted(old.files.keys() | new.files.keys()):
        before, after = old.files.get(path), new.files.get(path)
        lines = list(_lines(before, after))
        if before is None or after is None:
            yield FileChange(path, "added" if after else "removed", lines)
        elif lines:
            yield FileChange(path, "changed", lines)


def _lines(before: File | None, after: File | None) -> Iterator[str]:
    if after and after.executable != bool(before and before.executable):
        yield "(now executable)" if after.executable else "(no longer executable)"
    old, new = (file.read() if file else b"" for file in (before, after))
    if old == new:
        return
    if b"\0" in old or b"\0" in new or max(len(old), len(new)) > MAX_DIFFED_BYTES:
        yield f"(binary or large: {len(old):,} → {len(new):,} bytes)"
        return
    was, now = (
        data.decode(errors="backslashreplace").split("\n") if data else [] for data in (old, new)
    )
    if _pairs(was, now) > _MAX_PAIRS:
        yield f"@@ -1,{len(was)} +1,{len(now)} @@"
        yield from ["-" + line for line in was] + ["+" + line for line in now]
    else:
        hunks = difflib.unified_diff(_trimmed(was, now), _trimmed(now, was), lineterm="")
        yield from islice(hunks, 2, None)


def _pairs(was: list[str], now: list[str]) -> int:
    counts = Counter(now)
    return sum(counts[line] for line in was)


def _trimmed(lines: list[str], other: list[str]) -> list[str]:
    """A final newline is no line of its own, unless only one side has it."""
    return lines[:-1] if lines[-1:] == [""] and other[-1:] in ([""], []) else lines
