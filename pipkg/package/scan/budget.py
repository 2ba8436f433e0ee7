"""The processor time and the memory that one scan may use."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING

from pipkg.package.scan.syntax import Unreadable

if TYPE_CHECKING:
    from tree_sitter import Node

SCAN_SECONDS = 2.4
# Each module that is read to its end earns more, so that only code that resists the scan runs out.
SECONDS_PER_BYTE = 1e-6
PARSE_SECONDS = 0.8
# A node takes 100 bytes or more, so only the latest syntax trees are kept.
KEPT_NODES = 160_000
# Expressions that tracing may pass through.
MAX_PLACES = 50_000
# Top-level names, over all modules. An import takes the room of several.
MAX_NAMES = 120_000
NAMES_PER_IMPORT = 6
MAX_IMPORTS = MAX_NAMES // NAMES_PER_IMPORT
# A module with no more than this is read even when others have used up the limit.
_FEW_NAMES = 50


class Clock:
    """Counts this thread's processor time, so that a busy machine changes no result.

    Asking for that time is a system call that gives up the processor, so it is asked for only
    when the wall clock says that the limit could have been reached.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._started: tuple[int, float] | None = None
        self._look_at = time.monotonic() + 0.02

    def extend(self, seconds: float) -> None:
        self._seconds += seconds

    def has_run_out(self) -> bool:
        if (now := time.monotonic()) < self._look_at:
            return False
        used = time.thread_time()
        process, start = self._started = self._started or (os.getpid(), used)
        # In a forked copy the count begins again.
        left = self._seconds - used + (start if process == os.getpid() else 0)
        self._look_at = now + left
        return left <= 0


class Budget:
    def __init__(self) -> None:
        self.clock = Clock(SCAN_SECONDS)
        self._roots: dict[tuple[str, int], Node] = {}
        self._kept_nodes = self._names = 0

    def tick(self) -> None:
        if self.clock.has_run_out():
            raise Unreadable("was not finished within the scan's time limit")

    def count_names(self, count: int) -> None:
        self._names += count
        if count > _FEW_NAMES and self._names > MAX_NAMES:
            raise Unreadable("has more declarations and imports than the scan keeps")

    def recall(self, key: tuple[str, int]) -> Node | None:
        if root := self._roots.pop(key, None):
            self._roots[key] = root
        return root

    def make_room(self, nodes: int) -> None:
        while self._roots and self._kept_nodes + nodes > KEPT_NODES:
            self._kept_nodes -= self._roots.pop(next(iter(self._roots))).descendant_count

    def forget_trees(self) -> None:
        self.make_room(KEPT_NODES + 1)

    def keep(self, key: tuple[str, int], root: Node) -> None:
        self._roots[key] = root
        self._kept_nodes += root.descendant_count
