"""Pi's settings.json. Only the text of `packages` is ever rewritten; every other byte stays."""

import codecs
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pipkg.base.errors import PipkgError
from pipkg.base.files import replacement
from pipkg.base.formats import decode, parse_json, read_bytes

Entry = str | dict[str, Any]

STALE_SECONDS = 10
_MAX_NESTING = 100


def read_entries(path: Path) -> list[Entry]:
    return _read(path)[1]


def _read(path: Path) -> tuple[bytes | None, list[Entry]]:
    """The file and its entries. Pi writes in place, so an empty or broken one may be half done."""
    data = read_bytes(path)
    with suppress(PipkgError):
        if data != b"":
            return data, parse_entries(data, path)
    if lock_path(path).is_dir():
        with suppress(OSError), _pi_lock(path):
            data = read_bytes(path)
    else:
        data = read_bytes(path)
    return data, parse_entries(data, path)


def parse_entries(data: bytes | None, path: Path) -> list[Entry]:
    text = decode(data or b"", str(path))
    settings = parse_json(text, str(path)) if text.strip() else {}
    if not isinstance(settings, dict):
        raise PipkgError(f"{path} is not a JSON object", "Correct it and try again.")
    entries = settings.get("packages")
    if entries is not None and not isinstance(entries, list):
        raise PipkgError(f"`packages` in {path} is not a list", "Correct it and try again.")
    for position, entry in enumerate(entries or [], 1):
        if not isinstance(entry.get("source") if isinstance(entry, dict) else entry, str):
            raise PipkgError(
                f"entry {position} of `packages` in {path} has no source, which stops Pi",
                "Correct or remove that entry.",
            )
        if _depth_exceeds(entry, _MAX_NESTING):
            raise PipkgError(f"`packages` in {path} is nested too deeply", "Correct it.")
    return entries or []


def is_writable(path: Path) -> bool:
    """Mode bits count even for root: whoever set them meant it."""
    target = Path(os.path.realpath(path))
    nearest = next(folder for folder in target.parents if folder.exists())
    places = [place for place in (target, nearest, path.parent) if place.exists()]
    return all(os.access(place, os.W_OK) and place.stat().st_mode & 0o222 for place in places)


def edit_entries(path: Path, edit: Callable[[list[Entry]], list[Entry]]) -> None:
    """Apply `edit` to what the file holds at the moment of writing.

    Pi gives up on its lock after 180 ms, so the new file is written and synced first, and the
    lock covers only a comparison and a rename.
    """
    target = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        before, entries = _read(path)
        edited = edit(entries)
        if edited == entries:
            return
        with (
            replacement(target, with_entries(before or b"", edited), durable=True) as ready,
            _pi_lock(path),
        ):
            if read_bytes(path) == before:
                os.replace(ready, target)
                return


def with_entries(data: bytes, entries: list[Entry]) -> bytes:
    """The file with a new `packages`, in its own indentation and line ends."""
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    text = data[len(mark) :].decode()
    text = text if text.strip() else "{}\n"
    newline = "\r\n" if "\r\n" in text else "\n"
    indented = re.search(r'\n([ \t]+)"', text)
    indent = indented[1] if indented else "  "
    value = json.dumps(entries, indent=indent, ensure_ascii=False).replace("\n", newline + indent)
    spans = dict(_members(text))
    if "packages" in spans:
        start, end = spans["packages"]
    else:
        end = text.rindex("}")
        start = len(text[:end].rstrip())
        value = f'{"," * bool(spans)}{newline}{indent}"packages": {value}{newline}'
    # Half a surrogate pair goes back as the JSON escape that it came from.
    return mark + (text[:start] + value + text[end:]).encode(errors="backslashreplace")


def lock_path(path: Path) -> Path:
    return path.with_name(path.name + ".lock")


def _members(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each top-level key of a valid JSON object, with the span of its value."""
    read, gap = json.JSONDecoder().raw_decode, re.compile(r"[^,:]*[,:]\s*")
    position = text.find('"')
    while position > 0:
        key, position = read(text, position)
        colon = gap.match(text, position)
        assert colon
        _, end = read(text, colon.end())
        yield key, (colon.end(), end)
        position = text.find('"', end)


def _depth_exceeds(value: object, room: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return room < 0 or any(_depth_exceeds(item, room - 1) for item in inner)


@contextmanager
def _pi_lock(path: Path) -> Iterator[None]:
    """Pi's protocol: an empty directory beside the file, stale once it is ten seconds old."""
    lock, deadline = lock_path(path), time.monotonic() + STALE_SECONDS + 2
    while True:
        with suppress(FileExistsError):
            lock.mkdir()
            break
        stuck = time.monotonic() > deadline
        try:
            if time.time() - lock.lstat().st_mtime > STALE_SECONDS or not lock.is_dir():
                lock.rmdir()
        except FileNotFoundError:
            pass
        except OSError:
            stuck = True
        if stuck:
            raise PipkgError(f"{lock} blocks the settings", "If no Pi is running, delete it.")
        time.sleep(0.005)
    try:
        # Should pipkg be killed now, the lock goes stale in two seconds and not in ten.
        backdated = time.time() - STALE_SECONDS + 2
        os.utime(lock, (backdated, backdated))
        yield
    finally:
        with suppress(FileNotFoundError):
            lock.rmdir()
