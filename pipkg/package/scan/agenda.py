"""Orders a trace's work by the part of a module that it needs, so that few trees are parsed."""

from array import array
from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby

from pipkg.package.scan.source import Source
from pipkg.package.scan.syntax import Code, Unreadable


class Agenda:
    def __init__(self, failures: dict[str, str]) -> None:
        self._failures = failures
        self._pending: dict[tuple[str, int], list[Callable[[], None]]] = {}

    def run(self, path: str, first: Callable[[], None]) -> None:
        self._pending[path, 0] = [first]
        while self._pending:
            # A bundle's own code comes last, and matters most if time runs out.
            key = max(self._pending)
            jobs = self._pending[key]
            while jobs:
                try:
                    jobs.pop()()
                except Unreadable as error:
                    self._failures[key[0]] = str(error)
                    jobs.clear()
            del self._pending[key]

    def at(self, source: Source, start: int, end: int, job: Callable[[Code], None]) -> None:
        if start < source.parsed_bytes:
            jobs = self._pending.setdefault((source.path, source.part_around(start)[0]), [])
            jobs.append(lambda: job(source.at(start, end)))

    def at_each(
        self, source: Source, positions: Iterable[int], job: Callable[[Code], None]
    ) -> None:
        """Queue one job a part, as a short name can occur a million times in a bundle."""

        def visit(places: Iterable[int]) -> None:
            for position in places:
                job(source.at(position))

        for (start, _), group in groupby(positions, source.part_around):
            jobs = self._pending.setdefault((source.path, start), [])
            jobs.append(partial(visit, array("L", group)))
