"""Gives half of a long computation to a second core, which a thread could not use."""

import os
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import accumulate
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")


def in_halves(work: Callable[[list[K]], T], weights: Mapping[K, int], least: int) -> list[T]:
    """The results of `work` on each half of the items, or on all if a half weighs under `least`.

    A copy of this process does the second half, so only what `work` returns is sure to last.
    There is no third process, because each one adds to the memory that is in use.
    """
    items, sums = list(weights), [0, *accumulate(weights.values())]
    lighter, cut = max((min(before, sums[-1] - before), at) for at, before in enumerate(sums))
    if lighter < least or not _may_fork():
        return [work(items)]
    return _side_by_side(lambda: work(items[:cut]), lambda: work(items[cut:]))


def _may_fork() -> bool:
    """A copy can hang on a lock that another thread held, or crash in macOS's libraries."""
    return (
        sys.platform == "linux"
        and threading.active_count() == 1
        and len(os.sched_getaffinity(0)) > 1
    )


def _side_by_side(first: Callable[[], T], second: Callable[[], T]) -> list[T]:
    """If the copy fails in any way, `second` is run here, and raises its error here."""
    import pickle

    assert sys.platform == "linux"
    reading, writing = os.pipe()
    with open(reading, "rb") as inlet, open(writing, "wb") as outlet:
        try:
            copy = os.fork()
        except OSError:
            return [first(), second()]
        if not copy:
            try:
                inlet.close()
                with outlet:
                    pickle.dump(second(), outlet)
            finally:
                os._exit(0)
        try:
            outlet.close()
            _move_apart(copy)
            result, answer = first(), inlet.read()
        except BaseException:
            import signal

            os.kill(copy, signal.SIGKILL)
            raise
        finally:
            os.waitpid(copy, 0)
    try:
        return [result, pickle.loads(answer)]
    except (EOFError, pickle.UnpicklingError):
        return [result, second()]


def _move_apart(copy: int) -> None:
    """Linux can leave a new process on its parent's core for longer than the work takes."""
    assert sys.platform == "linux"
    cores = sorted(os.sched_getaffinity(0))
    with suppress(OSError):
        for process, share in ((copy, cores[1::2]), (0, cores[::2])):
            os.sched_setaffinity(process, share)
        for process in (0, copy):
            os.sched_setaffinity(process, cores)
