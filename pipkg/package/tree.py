"""A package as plain files, wherever they came from."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import IO

from msgspec import Struct

DIGEST_PREFIX = "tree1-"
DIGEST_PATTERN = "^tree1-[0-9a-f]{64}$"
MAX_PATH_BYTES = 1024
MAX_PATH_DEPTH = 64
_CHUNK_BYTES = 1024**2
_IN_MEMORY_BYTES = 8 * 1024**2


class Limits(Struct, frozen=True):
    files: int
    bytes: int


STRICT_LIMITS = Limits(files=2000, bytes=5 * 1024**2)
WAIVED_LIMITS = Limits(files=20_000, bytes=64 * 1024**2)


class File(Struct, frozen=True):
    size: int
    executable: bool
    chunks: Callable[[], Iterable[bytes]]

    @classmethod
    def of(cls, content: bytes, executable: bool = False) -> "File":
        return cls(len(content), executable, lambda: (content,))

    @classmethod
    def at(cls, path: str | Path, size: int, executable: bool) -> "File":
        def chunks() -> Iterator[bytes]:
            with open(path, "rb", buffering=0) as file:
                while chunk := file.read(min(size + 1, _CHUNK_BYTES)):
                    yield chunk

        return cls(size, executable, chunks)

    def read(self) -> bytes:
        return b"".join(self.chunks())


class Tree:
    """Files by relative POSIX path, and a record of what the source held besides.

    `links` and `unsafe` (path to reason) are not part of the digest. In a tree that is not
    `whole`, reading stopped at a limit, and only the sizes mean anything.
    """

    def __init__(
        self,
        files: Mapping[str, File],
        links: Sequence[str] = (),
        unsafe: Mapping[str, str] = {},
        whole: bool = True,
    ) -> None:
        self.files = dict(sorted(files.items()))
        self.links = sorted(links)
        self.unsafe = dict(sorted(unsafe.items()))
        self.whole = whole

    @cached_property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())

    @cached_property
    def digest(self) -> str:
        """SHA-256 over each file's framed path, executable bit and framed bytes, in path order."""
        import hashlib

        digest = hashlib.sha256()
        for path, file in self.files.items():
            name = path.encode()
            digest.update(len(name).to_bytes(8) + name)
            digest.update((b"x" if file.executable else b"-") + file.size.to_bytes(8))
            for chunk in file.chunks():
                digest.update(chunk)
        return DIGEST_PREFIX + digest.hexdigest()

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        """The paths directly inside each folder. The root is the empty string."""
        folders: dict[str, list[str]] = {"": []}
        for path in self.files:
            while True:
                parent = path.rpartition("/")[0]
                known = parent in folders
                folders.setdefault(parent, []).append(path)
                if known:
                    break
                path = parent
        return folders

    def __contains__(self, path: str) -> bool:
        return path in self.files or path in self.folders

    def read(self, path: str) -> bytes:
        return self.files[path].read()


class TreeBuilder:
    """Collects a source's entries. Stop feeding it once it is `full`."""

    def __init__(self, limits: Limits = WAIVED_LIMITS) -> None:
        self.full = False
        self._limits = limits
        self._files: dict[str, File] = {}
        self._links: list[str] = []
        self._unsafe: dict[str, str] = {}
        self._entries = 0
        self._bytes = 0
        self._overflow: _Overflow | None = None

    def add_file(
        self,
        path: str,
        size: int,
        executable: bool,
        opener: Callable[[], AbstractContextManager[IO[bytes]]],
    ) -> None:
        """Take a copy of a file's bytes, unless its size alone passes the limit."""
        self._bytes += size
        if self._admit(path):
            if self.full:
                self._files[path] = File(size, executable, tuple)
                return
            with opener() as stream:
                if self._bytes <= _IN_MEMORY_BYTES:
                    self._files[path] = File.of(stream.read(size), executable)
                else:
                    self._overflow = self._overflow or _Overflow()
                    self._files[path] = self._overflow.keep(stream, size, executable)

    def add_lazy(self, path: str, file: File) -> None:
        self._bytes += file.size
        if self._admit(path):
            self._files[path] = file

    def add_copy(self, path: str, original: str) -> None:
        """A hard link, which becomes a plain copy of an earlier file."""
        file = self._files.get(original)
        if file is None:
            self.add_unsafe(path, "is a hard link to something that the package does not hold")
        else:
            self.add_lazy(path, file)

    def add_link(self, path: str) -> None:
        if self._admit(path):
            self._links.append(path)

    def add_unsafe(self, path: str, reason: str) -> None:
        if self._admit(path):
            self._unsafe[path] = reason

    def build(self) -> Tree:
        if self.full and self._entries > self._limits.files >= len(self._files):
            self._unsafe["."] = (
                f"has over {self._limits.files:,} entries, counting links and repeats"
            )
        return Tree(self._files, self._links, self._unsafe, whole=not self.full)

    def _admit(self, path: str) -> bool:
        self._entries += 1
        self.full = self._entries > self._limits.files or self._bytes > self._limits.bytes
        if reason := escape_reason(path):
            self._unsafe[path[:200].encode(errors="backslashreplace").decode()] = reason
        return not reason


def escape_reason(path: str) -> str | None:
    """Why a path cannot be written inside a folder on any system."""
    parts = path.replace("\\", "/").split("/")
    if ".." in parts or not parts[0] or parts[0][1:2] == ":":
        return "leaves the package"
    if "" in parts or "." in parts or "\0" in path:
        return "is not a clean relative path"
    if not path.isascii() and re.search("[\ud800-\udfff]", path):
        return "is not valid UTF-8"
    encoded = path.encode()
    if len(encoded) > 255 and max(map(len, encoded.split(b"/"))) > 255:
        return "has a name longer than 255 bytes"
    if len(encoded) > MAX_PATH_BYTES or len(parts) > MAX_PATH_DEPTH:
        return f"is longer than {MAX_PATH_BYTES} bytes or deeper than {MAX_PATH_DEPTH} folders"
    return None


class _Overflow:
    """Holds a large tree's bytes on disk, in a file that vanishes with the process."""

    def __init__(self) -> None:
        import tempfile

        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as the tree)

    def __del__(self) -> None:
        self._file.close()

    def keep(self, stream: IO[bytes], size: int, executable: bool) -> File:
        import mmap

        start = end = self._file.tell()
        while chunk := stream.read(min(_CHUNK_BYTES, start + size - end)):
            end += self._file.write(chunk)
        self._file.flush()

        def chunks() -> Iterator[bytes]:
            for offset in range(start, end, _CHUNK_BYTES):
                # A map has no file position for other threads or a forked copy to move.
                with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                    chunk = mapped[offset : min(offset + _CHUNK_BYTES, end)]
                yield chunk

        return File(end - start, executable, chunks)
