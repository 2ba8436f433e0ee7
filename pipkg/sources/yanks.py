"""The yanks that this machine last saw in each index, for commands that ask no server.

An index can be megabytes. This record is written whenever one is read, and is quick to open.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from pipkg.base.files import load_record, save_record
from pipkg.sources.model import Pin

MAX_REASON_LENGTH = 500


class Yanks(Struct, frozen=True):
    """Of one package."""

    reasons: dict[str, str]
    any_left: bool


class Yank(Struct, frozen=True):
    reason: str
    # Whether the package has a release that can still be installed.
    any_left: bool


class KnownYanks:
    """A registry is named as in a pin: by its address, or by None if it is a path."""

    def __init__(self, cache: Path) -> None:
        self._folder = cache / "yanks"
        self._read: dict[str | None, dict[str, Yanks]] = {}

    def of(self, pin: Pin) -> Yank | None:
        kind, _, rest = pin.source.partition(":")
        if kind != "registry":
            return None
        yanks = self._in(pin.registry).get(rest.partition("@")[0].lower())
        reason = yanks.reasons.get(pin.version or "") if yanks else None
        return Yank(reason, yanks.any_left) if yanks and reason else None

    def record(self, registry: str | None, yanks: Mapping[str, Yanks]) -> None:
        if yanks != self._in(registry):
            # A command that only reads must work on a disk that is full or read-only.
            with suppress(OSError):
                save_record(self._path(registry), yanks)

    def _in(self, registry: str | None) -> dict[str, Yanks]:
        if registry not in self._read:
            self._read[registry] = load_record(self._path(registry), dict[str, Yanks]) or {}
        return self._read[registry]

    def _path(self, registry: str | None) -> Path:
        import hashlib

        return self._folder / hashlib.sha256(ascii(registry).encode()).hexdigest()[:24]
