"""The graph of a package's modules, parsed only where the answer depends on it.

A text search gives each module a superset of its imports. Only modules that hold something of
interest, and those that may lead to one, are then parsed to learn which imports are real, and
only as far as the last mention of a name that matters.
"""

import re
from collections.abc import Iterable, Iterator, Set

from pipkg.package.findings import Gap
from pipkg.package.host_modules import PI_ITSELF, package_of
from pipkg.package.manifest import Manifest
from pipkg.package.scan import vocabulary as known
from pipkg.package.scan import words
from pipkg.package.scan.budget import Budget
from pipkg.package.scan.imports import Import
from pipkg.package.scan.outline import Outline
from pipkg.package.scan.resolution import Resolver, Target
from pipkg.package.scan.source import PART_BYTES, Source
from pipkg.package.scan.syntax import Unreadable
from pipkg.package.tree import Tree

# Up to this much code, parsing it all costs next to nothing, and shows every syntax error.
PARSE_ALL_BYTES = 24 * 1024

Imports = list[tuple[Import, Target]]


class Modules:
    def __init__(
        self, tree: Tree, entries: list[str], manifests: list[Manifest], whole: bool
    ) -> None:
        self.entries = entries
        self.resolve = Resolver(tree, manifests).resolve
        self.sources: dict[str, Source] = {}
        self.outlines: dict[str, Outline] = {}
        # Modules that were too hard to finish, with the reason.
        self.failures: dict[str, str] = {}
        # Those that a walk has come through: a gap in one of them may hide the way to others.
        self.walked: set[str] = set()
        self._tree = tree
        self.budget = Budget()
        self._importers: dict[str, list[str]] = {}
        self._kept: dict[Import, bool | None] = {}
        # The modules of which the start may be parsed without the rest.
        self._divisible: set[str] = set()
        self.notable = self._survey()
        self.may_use_pi = self._leading_to_words(known.PI_METHODS)
        self._may_reload = self._leading_to_words({"reload"})
        self.notable.update(filter(self.seeds, self.sources))
        is_small = sum(len(source.data) for source in self.sources.values()) <= PARSE_ALL_BYTES
        if is_small:
            self.notable = set(self.sources)
        if is_small or whole:
            self._divisible.clear()

    def seeds(self, path: str) -> set[str]:
        """The words of a module at which tracing starts."""
        present = self.sources[path].words
        found = present & known.PLAIN_SEEDS
        if path in self.may_use_pi:
            found |= present & known.PI_SEEDS
        return found | present & known.RELOAD_SEEDS if path in self._may_reload else found

    def outline(self, path: str) -> Outline:
        if path not in self.outlines:
            source = self.source(path)
            through = None
            if path in self._divisible:
                through = words.end_of_imports(source.data, source.words)
            self.outlines[path] = Outline(source, through)
        return self.outlines[path]

    def flaws(self) -> set[Gap]:
        """What could not be parsed so far, also in modules that may prove out of reach."""
        return {gap for outline in self.outlines.values() for gap in outline.gaps}

    def target(self, item: Import, importer: str) -> Target:
        return ("missing", "") if item.specifier is None else self.resolve(item.specifier, importer)

    def notable_imports(self, path: str) -> Imports:
        """The imports that can be a finding in themselves, or lead to one."""
        resolved = ((item, self.target(item, path)) for item in self.outline(path).imports)
        return [(item, target) for item, target in resolved if _is_notable(target)]

    def is_kept(self, item: Import, importer: str) -> bool | None:
        if item not in self._kept:
            try:
                self._kept[item] = self.outline(importer).is_kept(item)
            except Unreadable as error:
                self.failures[importer], self._kept[item] = str(error), None
        return self._kept[item]

    def runs_at_load(self, item: Import, importer: str) -> bool:
        runs = item.runs_at == "load" or (item.runs_at == "factory" and importer in self.entries)
        return runs and self.is_kept(item, importer) is True

    def leading_to(self, paths: Iterable[str]) -> set[str]:
        """These modules, and all that may import them."""
        pending = list(paths)
        found = set(pending)
        while pending:
            new = set(self._importers.get(pending.pop(), ())) - found
            found |= new
            pending += new
        return found

    def importers(self, path: str) -> list[str]:
        return sorted(self.reached(self.entries, set(self._importers.get(path, ()))))

    def matching(self, pattern: bytes) -> Iterator[str]:
        """The modules that Pi can come to run whose text matches."""
        search = re.compile(pattern).search
        return self.walk(self.entries, {p for p, each in self.sources.items() if search(each.data)})

    def reached(self, starts: list[str], wanted: set[str], at_load: bool = False) -> set[str]:
        """Which of the wanted modules Pi can come to run from these, or must if `at_load`."""
        return set(self.walk(starts, wanted, at_load))

    def walk(self, starts: list[str], wanted: set[str], at_load: bool = False) -> Iterator[str]:
        """The same modules one by one, each while its syntax tree is still at hand."""
        on_the_way = self.leading_to(wanted)
        queue = [path for path in starts if path in on_the_way]
        found, missing = set(queue), wanted.difference(queue)
        for path in queue:
            self.walked.add(path)
            if path in wanted:
                yield path
            for item in self.outline(path).imports if missing else ():
                kind, target = self.target(item, path)
                if kind != "code" or target not in on_the_way or target in found:
                    continue
                if (
                    self.runs_at_load(item, path)
                    if at_load
                    else self.is_kept(item, path) is not False
                ):
                    found.add(target)
                    missing.discard(target)
                    queue.append(target)

    def source(self, path: str) -> Source:
        if path not in self.sources:
            self.sources[path] = Source(path, self._tree.read(path), self.budget)
        return self.sources[path]

    def _leading_to_words(self, wanted: Set[str]) -> set[str]:
        sources = self.sources.values()
        return self.leading_to(each.path for each in sources if not each.words.isdisjoint(wanted))

    def _survey(self) -> set[str]:
        """Search every module that may be reachable, for those whose imports could be findings."""
        notable, queue = set(self.entries), list(self.entries)
        for path in queue:
            source = self.source(path)
            specifiers: Iterable[str | None] | None = source.skim.specifiers
            if specifiers is None:
                specifiers = [item.specifier for item in self.outline(path).imports]
                notable.add(path)
            elif source.skim.looks_odd:
                notable.add(path)
            elif path not in notable and len(source.data) <= PART_BYTES:
                self._divisible.add(path)
            for specifier in filter(None, specifiers):
                kind, name = target = self.resolve(specifier, path)
                if kind == "code":
                    if name not in self._importers and name not in self.entries:
                        queue.append(name)
                    self._importers.setdefault(name, []).append(path)
                elif _is_notable(target):
                    notable.add(path)
        return notable


def module_value(target: Target) -> str | None:
    """What the vocabulary calls a module that grants capabilities."""
    kind, name = target
    if kind == "node" and (root := name.removesuffix("/promises")) in (*known.MODULES, "process"):
        return root
    return "agent" if kind == "pi" and name in PI_ITSELF else None


def _is_notable(target: Target) -> bool:
    kind, name = target
    if kind == "asset":
        return not name.endswith(".json")
    if kind == "node":
        return module_value(target) is not None
    return kind == "missing" or (kind == "dependency" and package_of(name) in known.RAW_PACKAGES)
