"""A folder of read-only directories, each of which appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from pipkg.base.files import children, load_record, remove, save_record, walk


class Item(Struct, array_like=True, frozen=True, gc=False):
    size: int
    executable: bool
    # Only to name a changed file; the digest decides whether a tree is whole.
    checksum: int


class Inventory(Struct):
    """What a directory held when it was sealed, and the file system's time then."""

    items: dict[str, Item]
    sealed_ns: int = 0
    # The items that are symbolic links, with their targets. Only a view has any.
    links: dict[str, str] = {}


class Shelf:
    """Inventories live beside the directories, where no package can forge one."""

    def __init__(self, root: Path, kind: str) -> None:
        self.folder = root / kind
        self._inventories = root / "inventories" / kind
        self._staging = root / "staging"

    def names(self) -> list[str]:
        return [path.name for path in children(self.folder)]

    def inventory(self, name: str) -> Inventory | None:
        return load_record(self._inventories / name, Inventory)

    def untouched(self, name: str) -> Inventory | None:
        """The inventory, if sizes and times show no change since. It reads no file."""
        inventory = self.inventory(name)
        if inventory is None:
            return None
        found = 0
        try:
            newest = os.lstat(self.folder / name).st_mtime_ns
            for path, entry in walk(self.folder / name):
                status = entry.stat(follow_symlinks=False)
                newest = max(newest, status.st_mtime_ns)
                if not entry.is_dir(follow_symlinks=False):
                    found += 1
                    if path not in inventory.items or inventory.items[path].size != status.st_size:
                        return None
        except OSError:
            return None
        return (
            inventory if found == len(inventory.items) and newest <= inventory.sealed_ns else None
        )

    def new_stage(self) -> Path:
        """A place to build a directory, which `gc` clears if its builder is killed."""
        return self._staging / os.urandom(8).hex()

    @contextmanager
    def placing(
        self, name: str, inventory: Inventory, *, over: bool, begun: Path | None = None
    ) -> Iterator[Path]:
        """Yields a directory with the inventory's folders, to be filled: a new stage, or `begun`.

        With `over` it replaces a damaged one. Otherwise another process's equal copy may win.
        """
        staged = begun or self.new_stage()
        folders = {""}
        for path in inventory.items:
            while (path := path.rpartition("/")[0]) not in folders:
                folders.add(path)
        below = [f"{staged}/{folder}" for folder in sorted(folders)[1:]]
        try:
            if not begun:
                staged.mkdir(parents=True)
                for folder in below:
                    os.mkdir(folder)
            yield staged
            for folder in below:
                os.chmod(folder, 0o555)
            os.utime(staged)
            inventory.sealed_ns = staged.stat().st_mtime_ns
            self.record(name, inventory)
            self._put(staged, name, over)
        finally:
            remove(staged)

    def record(self, name: str, inventory: Inventory) -> None:
        save_record(self._inventories / name, inventory)

    def distrust(self, name: str) -> None:
        """Make `untouched` fail, so that the directory is built again."""
        if inventory := self.inventory(name):
            inventory.sealed_ns = 0
            self.record(name, inventory)

    def mark_used(self, name: str) -> None:
        with suppress(OSError):
            os.utime(self._inventories / name)

    def last_used(self, name: str) -> float:
        """When it was made, or last lost a link."""
        try:
            return (self._inventories / name).stat().st_mtime
        except FileNotFoundError:
            return 0

    def discard(self, name: str) -> None:
        self._take_down(name)
        remove(self._inventories / name)

    def _put(self, staged: Path, name: str, over: bool) -> None:
        target = self.folder / name
        self.folder.mkdir(parents=True, exist_ok=True)
        if over:
            self._take_down(name)
        try:
            os.rename(staged, target)
        except OSError:
            if not target.is_dir():
                raise
        # Last, because only a writable directory can be moved.
        os.chmod(target, 0o555)

    def _take_down(self, name: str) -> None:
        """Move it away first, so that Pi never sees half a package."""
        doomed = self.new_stage()
        self._staging.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            os.chmod(self.folder / name, 0o755)
            os.rename(self.folder / name, doomed)
            remove(doomed)
