"""Doing work side by side: waiting in threads, and computing in a second process."""

import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from itertools import accumulate, count
from typing import Any, Generic, TypeVar, cast

from pipkg.base.errors import PipkgError, explain
from pipkg.base.progress import Progress

K = TypeVar("K")
T = TypeVar("T")
U = TypeVar("U")

WORKERS = 20
# Held in both processes, so that neither half is split again.
_halved = threading.Lock()


def each(work: Callable[[K], T], items: Iterable[K], workers: int = WORKERS) -> list[T]:
    """Results in order. The first failure stops new work, and is raised.

    The threads are daemons, unlike an executor's, so Ctrl-C never waits for a slow server.
    """
    queue = list(enumerate(items))[::-1]
    if len(queue) <= 1:
        return [work(item) for _, item in queue]
    results: dict[int, T] = {}
    failures: list[BaseException] = []

    def serve() -> None:
        while not failures:
            try:
                position, item = queue.pop()
            except IndexError:
                return
            try:
                results[position] = work(item)
            except BaseException as error:
                failures.append(error)

    threads = [threading.Thread(target=serve, daemon=True) for _ in queue[:workers]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if failures:
        raise failures[0]
    return [results[position] for position in range(len(results))]


def attempt_each(
    work: Callable[[K], T], items: Iterable[K], activity: str = "", progress: Progress | None = None
) -> list[T | PipkgError]:
    """Like `each`, but an expected failure is that item's result."""
    listed, done = list(items), count(1)

    def attempt(item: K) -> T | PipkgError:
        try:
            return work(item)
        except (PipkgError, OSError) as error:
            return explain(error)
        finally:
            if progress:
                progress.advance(activity, next(done), len(listed))

    if progress and listed:
        progress.advance(activity, 0, len(listed))
    return each(attempt, listed)


def in_halves(work: Callable[[list[K]], T], weights: Mapping[K, int], least: int) -> list[T]:
    """The results of `work` on each half of the items, or on all if a half weighs under `least`.

    A copy of this process does the second half, so only what `work` returns is sure to last.
    The work is not split further, because each process adds to the memory that is in use.
    """
    items, sums = list(weights), [0, *accumulate(weights.values())]
    lighter, cut = max((min(before, sums[-1] - before), at) for at, before in enumerate(sums))
    if sys.platform == "linux" and lighter >= least and not _halved.locked():
        from pipkg.base.forking import can_fork, side_by_side

        if can_fork():
            with _halved:
                return list(side_by_side(lambda: work(items[:cut]), lambda: work(items[cut:])))
    return [work(items)]


def meanwhile(work: Callable[[], T], errand: Callable[[], U]) -> tuple[T, U | None]:
    """Do `work`, while a copy of this process runs `errand`. With no copy, that is left undone."""
    if sys.platform == "linux":
        from pipkg.base.forking import can_fork, side_by_side

        if can_fork():
            return side_by_side(work, errand)
    return work(), None


def preload(*modules: str) -> None:
    """Import what comes next while this thread waits for a server."""
    if missing := [name for name in modules if name not in sys.modules]:
        threading.Thread(target=lambda: list(map(import_module, missing)), daemon=True).start()


def sift(results: Iterable[T | PipkgError], failures: list[PipkgError]) -> list[T]:
    """The successes. The rest is added to `failures`."""
    successes = []
    for result in results:
        if isinstance(result, PipkgError):
            failures.append(result)
        else:
            successes.append(result)
    return successes


class Once(Generic[K, T]):
    """Computes each key's outcome once, however many threads ask for it."""

    def __init__(self, compute: Callable[[K], T]) -> None:
        self._compute = compute
        self._locks: dict[K, threading.Lock] = {}
        self._values: dict[K, T] = {}
        self._failures: dict[K, PipkgError] = {}

    def __call__(self, key: K) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key in self._failures:
                raise self._failures[key]
            if key not in self._values:
                try:
                    self._values[key] = self._compute(key)
                except PipkgError as error:
                    self._failures[key] = error
                    raise
            return self._values[key]


class once_property(Generic[T]):
    """A cached property that is computed once, even if several threads ask at a time."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self._lock = compute, threading.Lock()

    def __get__(self, instance: object, owner: type) -> T:
        name = self._compute.__name__
        with self._lock:
            if name not in vars(instance):
                vars(instance)[name] = self._compute(instance)
        return cast(T, vars(instance)[name])
