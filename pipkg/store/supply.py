"""Gets a pin's files from the store if this machine has seen that pin give them, else fetches."""

import hashlib
from pathlib import Path

import msgspec
from msgspec import Struct

from pipkg.base.concurrency import preload
from pipkg.base.files import load_record, save_record
from pipkg.package.tree import WAIVED_LIMITS, Limits, Tree
from pipkg.sources.fetcher import Fetcher
from pipkg.sources.model import (
    ANY_RELEASE,
    GitSource,
    LocalSource,
    NpmSource,
    Pin,
    Preference,
    Release,
    Source,
    is_exact,
)
from pipkg.sources.parse import source_of
from pipkg.store.store import Store

_NEEDED_FOR_NEW_FILES = (
    "pipkg.package.inspection",
    "pipkg.package.scan.analysis",
    "tree_sitter",
    "tree_sitter_typescript",
)


class Sighting(Struct):
    """That a pin gave a digest here."""

    digest: str
    links: list[str]


class Answer(Struct):
    """What a source resolved to when it was last installed."""

    digest: str
    pin: Pin
    published: float | None
    notice: str | None


class Supply:
    def __init__(self, store: Store, fetcher: Fetcher) -> None:
        self.store = store
        self.fetcher = fetcher

    def resolve(self, source: Source, preference: Preference = ANY_RELEASE) -> Release:
        """Asks no server about an exact source that is stored, nor about anything when offline."""
        path = self._answer_path(source)
        answer = load_record(path, Answer) if path else None
        if answer and (is_exact(source) or self.fetcher.config.offline):
            release = Release(answer.pin, answer.published, answer.notice)
            if self.stored(release):
                return release
        if answer is None and isinstance(source, GitSource):
            preload(*_NEEDED_FOR_NEW_FILES)
        return self.fetcher.resolve(source, preference, eager=answer is None)

    def stored(self, release: Release) -> Tree | None:
        sighting = load_record(self._sighting_path(release.pin, release.digest), Sighting)
        if sighting is None or release.digest not in (None, sighting.digest):
            return None
        return self.store.load(sighting.digest, sighting.links)

    def obtain(self, release: Release, limits: Limits = WAIVED_LIMITS) -> Tree:
        """The release's files. Nothing is stored until `keep`."""
        if not release.tree:
            if stored := self.stored(release):
                return stored
            preload(*_NEEDED_FOR_NEW_FILES)
        return self.fetcher.fetch(release, limits)

    def keep(self, pin: Pin, tree: Tree) -> None:
        self.store.add(tree)
        _save_if_new(self._sighting_path(pin, tree.digest), Sighting(tree.digest, tree.links))

    def remember(self, release: Release, tree: Tree) -> None:
        """Note a kept release as the answer to its source, for later and for --offline."""
        if path := self._answer_path(source_of(release.pin)):
            _save_if_new(path, Answer(tree.digest, release.pin, release.published, release.notice))

    def _sighting_path(self, pin: Pin, digest: str | None) -> Path:
        source = source_of(pin)
        # A local path has no version: it has given whichever snapshots were taken from it.
        if isinstance(source, LocalSource):
            return self._record("sightings", source.identity, digest)
        version = pin.version if isinstance(source, NpmSource) else None
        exact = (version, pin.integrity, pin.repository, pin.subdir, pin.commit)
        return self._record("sightings", source.identity, *exact)

    def _answer_path(self, source: Source) -> Path | None:
        if isinstance(source, LocalSource):
            return None
        if isinstance(source, NpmSource):
            return self._record("answers", source.text, self.fetcher.npm.registry_for(source.name))
        if isinstance(source, GitSource):
            return self._record("answers", source.text, source.subdir)
        return self._record("answers", source.text, self.fetcher.config.registry)

    def _record(self, kind: str, *key: str | None) -> Path:
        return self.store.root / kind / hashlib.sha256(ascii(key).encode()).hexdigest()


def _save_if_new(path: Path, record: Sighting | Answer) -> None:
    if msgspec.to_builtins(load_record(path, type(record))) != msgspec.to_builtins(record):
        save_record(path, record)
