"""File operations that a kill cannot leave half done."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")

_TEMPORARY_SUFFIX = ".pipkg-tmp"


def temporary_name(path: Path) -> Path:
    return path.with_name(f".{path.name[:64]}.{os.urandom(6).hex()}{_TEMPORARY_SUFFIX}")


def write_atomic(path: Path, data: bytes, *, durable: bool = False) -> None:
    """Replace `path` in one step, keeping its permissions. A link there is replaced too."""
    with replacement(path, data, durable=durable) as temporary:
        os.replace(temporary, path)


@contextmanager
def replacement(path: Path, data: bytes, *, durable: bool) -> Iterator[Path]:
    """A finished file beside `path`, to be renamed onto it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = temporary_name(path)
    try:
        with open(temporary, "xb") as file:
            with suppress(FileNotFoundError):
                old = path.stat()
                os.chmod(temporary, old.st_mode & 0o777)
                if sys.platform != "win32" and os.geteuid() == 0:
                    os.chown(temporary, old.st_uid, old.st_gid)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        yield temporary
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def save_record(path: Path, record: object, *, durable: bool = False) -> None:
    write_atomic(path, msgspec.json.encode(record), durable=durable)


def load_record(path: Path, model: type[T]) -> T | None:
    """One of pipkg's own records. A damaged one counts as absent, and so is made again."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=model)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        return None


def children(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder))]
    except (FileNotFoundError, NotADirectoryError):
        return []


def walk(folder: str | Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything below `folder` with its POSIX path, parents first, following no link."""
    with os.scandir(folder) as scan:
        entries = list(scan)
    for entry in entries:
        yield prefix + entry.name, entry
        if entry.is_dir(follow_symlinks=False):
            yield from walk(entry.path, f"{prefix}{entry.name}/")


def remove_temporaries(folder: Path) -> None:
    """What a killed writer left. The caller must be the only one who writes there."""
    for path in children(folder):
        if path.name.endswith(_TEMPORARY_SUFFIX):
            remove(path)


def link_target(link: Path) -> Path | None:
    try:
        return Path(os.readlink(link).removeprefix("\\\\?\\"))
    except (OSError, ValueError):
        return None


def point_link(link: Path, target: Path) -> None:
    """Make `link` lead to the folder `target`, in one step where the system allows."""
    if link_target(link) == target:
        return
    link.parent.mkdir(parents=True, exist_ok=True)
    temporary = temporary_name(link)
    if sys.platform == "win32":
        import _winapi

        # A junction needs no privilege, but Windows cannot rename over one.
        _winapi.CreateJunction(str(target), str(temporary))
        remove(link)
    else:
        os.symlink(target, temporary)
        if link.is_dir() and not link.is_symlink():
            remove(link)
    os.replace(temporary, link)


def remove(path: Path) -> None:
    """Delete whatever is there, read-only or not, following no link."""
    if link_target(path) or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    import shutil

    os.chmod(path, 0o700)
    for _, entry in walk(path):
        # On POSIX a file keeps its mode: other hard links share it.
        if entry.is_dir(follow_symlinks=False) or sys.platform == "win32":
            os.chmod(entry.path, 0o700)
    shutil.rmtree(path)


def repository_root(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)
