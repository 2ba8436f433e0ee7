"""What this machine remembers about a scope. It lives in pipkg's home, out of a clone's reach."""

import os
from pathlib import Path
from typing import Literal

from msgspec import Struct

from pipkg.base.files import children, load_record, save_record
from pipkg.scope.lockfile import Locked
from pipkg.scope.scope import Scope

MAX_EARLIER_VERSIONS = 20


class Version(Struct, frozen=True):
    locked: Locked
    installed: float


class History(Struct):
    kind: Literal["global", "project"]
    base: str
    # For each name, the versions that were linked here; the last is the current one.
    versions: dict[str, list[Version]] = {}
    # For each name, the releases that were rolled back, which `update` passes over.
    skipped: dict[str, list[str]] = {}
    # The names and source identities whose global twins this project's mask hides.
    masks: list[str] = []
    # When `gc` first found the scope gone.
    missing_since: float | None = None

    @property
    def scope(self) -> Scope:
        return Scope(self.kind, Path(self.base))

    def last_linked(self, name: str) -> Locked | None:
        return versions[-1].locked if (versions := self.versions.get(name)) else None

    def earlier(self, name: str, current: Locked) -> list[Version]:
        """The versions before the current one, newest last."""
        versions = list(self.versions.get(name, []))
        while versions and is_same_content(versions[-1].locked, current):
            versions.pop()
        return versions


def is_same_content(one: Locked, other: Locked) -> bool:
    return (one.digest, one.dependencies) == (other.digest, other.dependencies)


def history_path(home: Path, scope: Scope) -> Path:
    return home / "scopes" / "v1" / f"{scope.key}.json"


def read_history(home: Path, scope: Scope) -> History:
    found = load_record(history_path(home, scope), History)
    return found or History(scope.kind, os.path.realpath(scope.base))


def save_history(home: Path, history: History) -> None:
    save_record(history_path(home, history.scope), history, durable=True)


def all_histories(home: Path) -> dict[Path, History]:
    paths = (path for path in children(home / "scopes" / "v1") if path.suffix == ".json")
    return {path: history for path in paths if (history := load_record(path, History))}
