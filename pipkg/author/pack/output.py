"""Writing a tree as a tarball or a folder, and knowing such an output again."""

import gzip
import io
import os
import tarfile
from contextlib import nullcontext
from pathlib import Path

from pipkg.base.config import Config
from pipkg.base.errors import PipkgError, UsageError
from pipkg.base.files import (
    children,
    load_record,
    remove,
    save_record,
    temporary_name,
    walk,
    write_atomic,
)
from pipkg.package.tree import File, Tree
from pipkg.sources.parse import TARBALL_SUFFIXES

# The time that npm gives every file that it packs.
_FIXED_TIME = 499162500


def tarball_of(tree: Tree, compressed: bool) -> bytes:
    """Laid out as npm does it. Only paths, executable bits and bytes go into it."""
    packed = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=6, mtime=0)
        if compressed
        else nullcontext(packed) as stream,
        tarfile.TarFile(fileobj=stream, mode="w", encoding="utf-8") as archive,
    ):
        for path, file in tree.files.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size, member.mtime, member.mode = file.size, _FIXED_TIME, _mode(file)
            archive.addfile(member, io.BytesIO(file.read()))
    return packed.getvalue()


class Outputs:
    """Remembers what was written where. A folder is replaced only while it still holds that.

    Paths are real ones, with no link in them.
    """

    def __init__(self, config: Config) -> None:
        self._record = config.cache / "packed.json"
        self._written = load_record(self._record, dict[str, str]) or {}

    def check_free(self, out: Path) -> None:
        hint = "Give --out a new folder, or a name that ends in .tgz."
        if out.name.endswith(TARBALL_SUFFIXES):
            if out.is_dir():
                raise UsageError(f"{out} is a folder", hint)
        elif out.is_file() or (children(out) and not self._is_unchanged(out)):
            raise PipkgError(f"{out} holds something that `pipkg pack` did not put there", hint)

    def without_earlier(self, tree: Tree, root: Path, *coming: Path) -> Tree:
        """The folder's tree, less the outputs that lie in it."""
        inside = [path for path in map(Path, self._written) if root in path.parents]
        places = [*coming, *filter(self._is_unchanged, inside)]
        earlier = tuple(f"{p.relative_to(root).as_posix()}/" for p in places if root in p.parents)
        kept = {p: file for p, file in tree.files.items() if not f"{p}/".startswith(earlier)}
        if len(kept) == len(tree.files):
            return tree
        return Tree(kept, tree.links, tree.unsafe, tree.whole)

    def write(self, tree: Tree, out: Path) -> None:
        if out.name.endswith(TARBALL_SUFFIXES):
            write_atomic(out, tarball_of(tree, compressed=out.suffix != ".tar"))
        else:
            _write_folder(tree, out)
        present = {path: mark for path, mark in self._written.items() if os.path.exists(path)}
        save_record(self._record, present | {str(out): _fingerprint(out)})

    def _is_unchanged(self, out: Path) -> bool:
        known = self._written.get(str(out))
        return known is not None and out.exists() and known == _fingerprint(out)


def _fingerprint(out: Path) -> str:
    if out.is_file():
        return Tree({"": File.at(out, out.stat().st_size, False)}).digest
    files = {
        ascii(path): File.at(entry.path, entry.stat().st_size, False)
        if entry.is_file(follow_symlinks=False)
        else File.of(b"")
        for path, entry in walk(out)
    }
    return Tree(files).digest


def _write_folder(tree: Tree, out: Path) -> None:
    staged = temporary_name(out)
    try:
        for folder in sorted(tree.folders):
            (staged / folder).mkdir(parents=True)
        for path, file in tree.files.items():
            (staged / path).write_bytes(file.read())
            (staged / path).chmod(_mode(file))
        remove(out)
        staged.rename(out)
    finally:
        remove(staged)


def _mode(file: File) -> int:
    return 0o755 if file.executable else 0o644
