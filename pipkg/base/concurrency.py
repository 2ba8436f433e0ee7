"""Doing network-bound work side by side."""

import threading
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from pipkg.base.errors import PipkgError, explain

K = TypeVar("K")
T = TypeVar("T")

WORKERS = 20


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


def attempt_each(work: Callable[[K], T], items: Iterable[K]) -> list[T | PipkgError]:
    """Like `each`, but an expected failure is that item's result."""

    def attempt(item: K) -> T | PipkgError:
        try:
            return work(item)
        except (PipkgError, OSError) as error:
            return explain(error)

    return each(attempt, items)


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
