"""Lays packages out in node_modules folders in npm's order: shallow first, each as high as fits."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator

from pipkg.base.concurrency import each
from pipkg.base.errors import NotFound, PipkgError
from pipkg.base.progress import Progress
from pipkg.deps.choose import Chooser, Package
from pipkg.deps.limits import MAX_PACKAGES, check_count
from pipkg.deps.model import Dependency, TooYoung, place_in
from pipkg.deps.needs import Need, unsupported

_MAX_GUESSES = 5 * MAX_PACKAGES


class Node:
    """A package in its place. One of the package's own folders has no `name`."""

    def __init__(self, place: str, name: str, parent: Node | None, package: Package) -> None:
        self.place, self.name, self.parent, self.package = place, name, parent, package
        self.depth: int = parent.depth + 1 if parent and name else 0
        self.needs = {need.name: need for need in package.needs}
        self.unmet: dict[Need, PipkgError] = {}
        self.link: Node | None = None
        self.shipped = False
        # By lower-case name, as two spellings are one folder on some systems.
        self.children: dict[str, Node] = {}
        for own, version in package.shipped.items():
            child = Node(place_in(place, own), own, self, Package(own, Dependency(version=version)))
            child.shipped = True
            self.children[own.lower()] = child

    def upwards(self) -> Iterator[Node]:
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def find(self, name: str) -> Node | None:
        """What Node would import from here."""
        key = name.lower()
        return next(
            (above.children[key] for above in self.upwards() if key in above.children), None
        )


class Layout:
    def __init__(self, chooser: Chooser, progress: Progress) -> None:
        self._chooser, self._progress = chooser, progress
        self._queue: list[tuple[int, str, Node]] = []
        self._needers: dict[str, list[Node]] = {}
        self._asked: set[Need] = set()
        self._names: set[str] = set()
        self._answered = itertools.count(1)
        self._placed = 0

    def grow(self, folders: list[Node]) -> None:
        """Place everything that the package's own folders need."""
        for folder in folders:
            self._enqueue(folder)
        while self._queue:
            node = heapq.heappop(self._queue)[2]
            self._ask_ahead(node)
            for need in node.needs.values():
                if self.provider(node, need):
                    continue
                try:
                    self._place(node, need, self._chooser.choose(need, node.place))
                except (NotFound, TooYoung) as error:
                    node.unmet[need] = error

    def provider(self, node: Node, need: Need) -> Node | None:
        found = node.find(need.name)
        return found if found and self._serves(need, found.name, found.package) else None

    def _serves(self, need: Need, name: str, package: Package) -> bool:
        return name == need.name and self._chooser.fits(need, package)

    def _enqueue(self, node: Node) -> None:
        heapq.heappush(self._queue, (node.depth, node.place, node))
        for name in node.needs:
            self._needers.setdefault(name.lower(), []).append(node)

    def _ask_ahead(self, node: Node) -> None:
        """Fetch, a level at a time, the answers that placing will ask for one by one."""
        wave = [need for need in node.needs.values() if not self.provider(node, need)]
        total = 0

        def ask(need: Need) -> list[Need]:
            try:
                return self._chooser.choose(need, node.place).needs
            except (NotFound, TooYoung):
                return []
            finally:
                self._progress.advance("Resolving dependencies", next(self._answered), total)

        while wave := [need for need in dict.fromkeys(wave) if need not in self._asked]:
            self._asked.update(wave)
            self._names.update(need.name for need in wave)
            check_count(len(self._names))
            total = len(self._asked)
            try:
                wave = [need for needs in each(ask, wave) for need in needs]
            except PipkgError:
                return  # Placing meets the same failure, if it needs that answer after all.
            if total > _MAX_GUESSES:
                return

    def _place(self, node: Node, need: Need, package: Package) -> None:
        if twin := node.children.get(need.name.lower()):
            raise unsupported(f"it differs from {twin.name} only by letter case")
        holder = node
        # Nothing rises out of the folder whose package.json brought it in.
        while holder.name and holder.parent and self._may_hold(holder.parent, need.name, package):
            holder = holder.parent
        placed = Node(place_in(holder.place, need.name), need.name, holder, package)
        holder.children[need.name.lower()] = placed
        self._placed += 1
        check_count(self._placed)
        # A package nested inside itself would repeat for ever.
        placed.link = next((above for above in holder.upwards() if above.package is package), None)
        if not placed.link:
            self._enqueue(placed)

    def _may_hold(self, holder: Node, name: str, package: Package) -> bool:
        """Whether the package can go here without hiding one that something relies on."""
        if name.lower() in holder.children:
            return False
        hidden = holder.find(name)
        for needer in self._needers[name.lower()] if hidden else [holder]:
            for need in needer.needs.values():
                if need.name.lower() != name.lower() or holder not in needer.upwards():
                    continue
                relies = needer is holder or self.provider(needer, need) is hidden
                if relies and not self._serves(need, name, package):
                    return False
        return True
