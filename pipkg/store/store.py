"""The store: one read-only directory for each digest, and views made from them."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from pipkg import __version__
from pipkg.base.config import Config
from pipkg.base.errors import PipkgError
from pipkg.base.files import load_record, remove, save_record, walk
from pipkg.base.locks import file_lock
from pipkg.package.findings import Report
from pipkg.package.tree import STRICT_LIMITS, File, Tree
from pipkg.store.shelf import Inventory, Item, Shelf

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
# Inspecting this much takes a few times as long as starting a second process.
_APART_BYTES = 96 * 1024
# So does writing this many files.
_DRAFT_FILES = 600


class Store:
    def __init__(self, config: Config) -> None:
        self.root = config.home / "store" / "v1"
        self.trees = Shelf(self.root, "trees")
        self.views = Shelf(self.root, "views")
        self.reports = config.cache / "reports" / __version__
        self._checked: dict[str, Inventory] = {}
        self._cleanup: ExitStack | None = None
        # Trees that are already written to a stage, by digest.
        self._drafts: dict[str, tuple[Path, list[Item]]] = {}

    def lock(
        self, *, shared: bool = True, on_wait: Callable[[], None] = lambda: None
    ) -> AbstractContextManager[None]:
        """Whoever adds to the store or links into it shares this; clean-up takes it alone."""
        return file_lock(self.root / "lock", shared=shared, on_wait=on_wait)

    @contextmanager
    def drafting(self) -> Iterator[None]:
        """Under the lock, write a large tree's files on a spare core while it is being inspected.

        They stay in staging until `add`, and are deleted if that never comes.
        """
        with ExitStack() as self._cleanup:
            try:
                yield
            finally:
                self._cleanup = None
                self._drafts.clear()

    def path(self, digest: str) -> Path:
        return self.trees.folder / digest

    def load(self, digest: str, links: Sequence[str] = ()) -> Tree | None:
        """The stored tree, unless it is absent or damaged. `links` are those its source had."""
        inventory = self._inventory(digest)
        if inventory is None:
            return None
        tree = Tree(self._tree(digest, inventory.items).files, links)
        tree.digest = digest
        return tree

    def add(self, tree: Tree, over: bool = False) -> None:
        """With `over`, replace a copy that looks whole and is not."""
        # Seen before the check, so that a copy which another process adds meanwhile is kept.
        present = self.path(tree.digest).exists()
        if present and not over and self._inventory(tree.digest):
            return
        inventory = Inventory(dict.fromkeys(tree.files, Item(0, False, 0)))
        begun, items = self._drafts.pop(tree.digest, (None, []))
        with self.trees.placing(tree.digest, inventory, over=present, begun=begun) as staged:
            inventory.items = dict(zip(tree.files, items or _write_all(staged, tree), strict=True))
        self._checked[tree.digest] = inventory

    def add_view(
        self,
        name: str,
        parts: Mapping[str, str],
        extra: Mapping[str, File],
        links: Mapping[str, str] = {},
    ) -> Path:
        """Hard-link each stored tree (by digest) in at its place, and write `extra` over them.

        Each place in `links` becomes a symbolic link to another place.
        """
        present = (self.views.folder / name).exists()
        if present and self.views.untouched(name):
            return self.views.folder / name
        origins, inventory = {}, Inventory({})
        for place, digest in sorted(parts.items()):
            part = self._inventory(digest)
            if part is None:
                raise PipkgError(f"{self.path(digest)} is damaged", "Run `pipkg audit --fix`.")
            prefix, folder = f"{place}/" if place else "", self.path(digest)
            for path, item in part.items.items():
                origins[prefix + path] = f"{folder}/{path}"
                inventory.items[prefix + path] = item
        inventory.items |= dict.fromkeys([*extra, *links], Item(0, False, 0))
        with self.views.placing(name, inventory, over=present) as staged:
            for path, item in inventory.items.items():
                if path in extra:
                    inventory.items[path] = _write(f"{staged}/{path}", extra[path])
                elif path in links:
                    target = os.path.relpath(links[path], os.path.dirname(path))
                    os.symlink(target, f"{staged}/{path}", target_is_directory=True)
                    inventory.links[path] = target
                    inventory.items[path] = Item(os.lstat(f"{staged}/{path}").st_size, False, 0)
                else:
                    _share(origins[path], f"{staged}/{path}", item)
        return self.views.folder / name

    def report(self, tree: Tree) -> Report:
        """What inspecting the tree finds, cached by digest."""
        if _is_all_in_digest(tree) and (cached := self.cached_report(tree.digest)):
            return cached
        report = self._inspect(tree)
        if tree.whole and not tree.unsafe and report.digest:
            # Links are no part of the digest.
            kept = [v for v in report.violations if v.path not in tree.links]
            # A command that only reads must work on a disk that is full or read-only.
            with suppress(OSError):
                save_record(self.reports / report.digest, replace(report, violations=kept))
        return report

    def inspect_ahead(self, trees: Iterable[Tree]) -> None:
        """Fill the cache of reports, on two cores if there is much to read."""
        from pipkg.base.concurrency import in_halves

        def inspect(digests: list[str]) -> None:
            for digest in digests:
                # Whoever asks for that report will meet the error again.
                with suppress(OSError, PipkgError):
                    self.report(new[digest])

        cacheable = filter(_is_all_in_digest, trees)
        new = {tree.digest: tree for tree in cacheable if not (self.reports / tree.digest).exists()}
        in_halves(inspect, {digest: tree.size for digest, tree in new.items()}, _APART_BYTES)

    def cached_report(self, digest: str) -> Report | None:
        return load_record(self.reports / digest, Report)

    def survey(self, folder: Path, expected: Inventory | None) -> dict[str, Item]:
        """Read a directory as it is now. Anything unexpected but a plain file has size -1."""
        items = {}
        for path, entry in walk(folder):
            if entry.is_file(follow_symlinks=False):
                status, checksum = entry.stat(), 0
                for chunk in File.at(entry.path, status.st_size, False).chunks():
                    checksum = zlib.crc32(chunk, checksum)
                executable = bool(status.st_mode & 0o100)
                if os.name == "nt" and expected and path in expected.items:
                    executable = expected.items[path].executable
                items[path] = Item(status.st_size, executable, checksum)
            elif expected and entry.is_symlink() and expected.links.get(path) == os.readlink(entry):
                items[path] = expected.items[path]
            elif not entry.is_dir(follow_symlinks=False):
                items[path] = Item(-1, False, 0)
        return items

    def rehash(self, digest: str) -> Inventory | None:
        """A fresh inventory, if the directory's bytes still give its digest."""
        folder = self.path(digest)
        try:
            newest = max(entry.stat().st_mtime_ns for _, entry in walk(folder))
            items = self.survey(folder, self.trees.inventory(digest))
            plain = all(item.size >= 0 for item in items.values())
            if plain and self._tree(digest, items).digest == digest:
                return Inventory(items, max(newest, folder.stat().st_mtime_ns))
        except (OSError, ValueError):
            pass
        return None

    def salvage(self, digest: str) -> Tree | None:
        """The tree's own files, if they are all intact and something was merely added."""
        inventory = self.trees.inventory(digest)
        tree = self._tree(digest, inventory.items) if inventory else None
        try:
            return tree if tree and tree.digest == digest else None
        except OSError:
            return None

    def _inspect(self, tree: Tree) -> Report:
        from pipkg.base.concurrency import meanwhile
        from pipkg.package.inspection import inspect_tree

        is_worth_it = _DRAFT_FILES <= len(tree.files) <= STRICT_LIMITS.files
        is_plausible = _is_all_in_digest(tree) and tree.size <= STRICT_LIMITS.bytes
        if not (self._cleanup and is_worth_it and is_plausible) or self.path(tree.digest).exists():
            return inspect_tree(tree)
        stage = self.trees.new_stage()
        self._cleanup.callback(remove, stage)
        report, items = meanwhile(lambda: inspect_tree(tree), lambda: _draft(stage, tree))
        if items:
            self._drafts[tree.digest] = stage, items
        return report

    def _inventory(self, digest: str) -> Inventory | None:
        inventory = self._checked.get(digest) or self.trees.untouched(digest)
        if inventory is None and (inventory := self.rehash(digest)):
            self.trees.record(digest, inventory)
        if inventory:
            self._checked[digest] = inventory
        return inventory

    def _tree(self, digest: str, items: Mapping[str, Item]) -> Tree:
        folder = self.path(digest)
        return Tree({p: File.at(f"{folder}/{p}", i.size, i.executable) for p, i in items.items()})


def _is_all_in_digest(tree: Tree) -> bool:
    return tree.whole and not tree.unsafe and not tree.links


def _draft(stage: Path, tree: Tree) -> list[Item] | None:
    """None if it fails: `add` then writes the tree itself, and reports why it cannot."""
    try:
        for folder in sorted(tree.folders):
            os.makedirs(stage / folder)
        return _write_all(stage, tree)
    except OSError:
        remove(stage)
        return None


def _write_all(folder: Path, tree: Tree) -> list[Item]:
    return [_write(f"{folder}/{path}", file) for path, file in tree.files.items()]


def _share(origin: str, path: str, item: Item) -> None:
    try:
        os.link(origin, path)
    except OSError:
        _write(path, File.at(origin, item.size, item.executable))


def _write(path: str, file: File) -> Item:
    descriptor, checksum = os.open(path, _CREATE, 0o555 if file.executable else 0o444), 0
    try:
        for chunk in file.chunks():
            checksum = zlib.crc32(chunk, checksum)
            rest = memoryview(chunk)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
    finally:
        os.close(descriptor)
    return Item(file.size, file.executable, checksum)
