"""Reads an npm-style tarball as a stream. Nothing in it is ever used as a path on disk."""

import gzip
import io
import tarfile
import zlib
from contextlib import nullcontext
from functools import partial
from typing import IO, cast

from pipkg.base.errors import PipkgError, TooLarge
from pipkg.package.tree import WAIVED_LIMITS, Limits, Tree, TreeBuilder

_MAX_HEADER_BYTES = 16 * 1024
_HEADER_BYTES_PER_FILE = 2048
_BUFFER_BYTES = 256 * 1024


def packed_limit(limits: Limits) -> int:
    """The largest tarball that could hold a tree within the limits."""
    return limits.bytes + limits.files * _HEADER_BYTES_PER_FILE // 4


class _Gzip(gzip.GzipFile):
    """Fills a buffer without running on into any bytes after the archive, which npm ignores."""

    readinto = gzip.GzipFile.readinto1


class _Headers:
    """What tarfile reads through. It holds a header in memory whatever size it claims."""

    def __init__(self, stream: IO[bytes], allowance: int, label: str) -> None:
        # A buffer answers this seek itself, where `tell` asks the slow reader below it.
        self.seek, self.tell = stream.seek, partial(stream.seek, 0, io.SEEK_CUR)
        self._stream, self._allowance, self._label = stream, allowance, label

    def read(self, size: int) -> bytes:
        self._allowance -= size
        if not 0 <= size <= _MAX_HEADER_BYTES or self._allowance < 0:
            raise TooLarge(f"{self._label} has oversized archive headers", "Pack it with npm.")
        return self._stream.read(size)


def read_archive(packed: IO[bytes], label: str, limits: Limits = WAIVED_LIMITS) -> Tree:
    compressed = packed.read(2) == b"\x1f\x8b"
    packed.seek(0)
    stream = (
        io.BufferedReader(_Gzip(fileobj=packed, mode="rb"), _BUFFER_BYTES) if compressed else packed
    )
    headers = _Headers(stream, limits.files * _HEADER_BYTES_PER_FILE, label)
    builder, others = TreeBuilder(limits), 0
    try:
        archive = tarfile.TarFile(fileobj=cast(IO[bytes], headers), encoding="utf-8")
        while not builder.full and (member := archive.next()):
            path = _package_path(member.name)
            if member.isdir() or not path:
                others += 1
                if others > limits.files or member.size > limits.bytes // others:
                    raise TooLarge(f"{label} has too much besides its files", "Pack it with npm.")
            elif member.isreg() and not member.issparse() and member.size >= 0:
                executable = bool(member.mode & 0o100)
                builder.add_file(path, member.size, executable, lambda: nullcontext(stream))
            elif member.issym():
                builder.add_link(path)
            elif member.islnk():
                builder.add_copy(path, _package_path(member.linkname))
            else:
                builder.add_unsafe(path, "is a device, a pipe or another special file")
                if member.size:
                    break
    except (
        tarfile.TarError,
        gzip.BadGzipFile,
        zlib.error,
        EOFError,
        ValueError,
        RecursionError,
    ) as error:
        raise PipkgError(
            f"{label} is not a readable tarball: {error}", "Pack it again with `npm pack`."
        ) from None
    return builder.build()


def _package_path(name: str) -> str:
    """Drop the top folder, whatever it is called, as npm does. A way out stays, to be refused."""
    name = name.replace("\\", "/")
    top, _, rest = (name[2:] if name.startswith("./package/") else name).partition("/")
    if top in ("", "..") or top[1:2] == ":":
        return name
    return "/".join(part for part in rest.split("/") if part not in ("", "."))
