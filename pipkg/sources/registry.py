"""Registry sources: the index names a repository and a commit, and git brings it."""

import re

from msgspec.structs import replace

from pipkg.base.concurrency import Once
from pipkg.base.config import Config
from pipkg.base.errors import NotFound, PipkgError
from pipkg.base.http import Http
from pipkg.base.text import some
from pipkg.base.versions import COMMIT_PATTERN
from pipkg.registry.index import (
    VERSION_PATTERN,
    Index,
    ListedVersion,
    Listing,
    load_index,
    public_address,
)
from pipkg.sources.model import (
    ANY_RELEASE,
    Pin,
    Preference,
    RegistrySource,
    Release,
    timestamp,
)
from pipkg.sources.parse import clean_subdir, repository_of
from pipkg.sources.yanks import MAX_REASON_LENGTH, KnownYanks, Yanks


class RegistryClient:
    def __init__(self, config: Config) -> None:
        self._configured = config.registry
        self._http = Http(config.cache, offline=config.offline)
        self._yanks = KnownYanks(config.cache)
        self._indexes: Once[str, Index] = Once(self._load)

    def index(self, address: str | None = None) -> Index:
        """The index at a locked address, or the configured one, which may hold credentials."""
        if address is None or address == public_address(self._configured):
            return self._indexes(self._configured)
        return self._indexes(address)

    def resolve(self, source: RegistrySource, preference: Preference = ANY_RELEASE) -> Release:
        listing = self.index(source.index).find(source.id)
        live = listing.candidates()
        if source.version:
            chosen = next((v for v in listing.versions if v.version == source.version), None)
        else:
            admitted = (v for v in live if preference.admits(v.version, timestamp(v.published_at)))
            chosen = next(admitted, None) if live else next(iter(listing.versions), None)
        others = f"Versions that can be installed: {some(v.version for v in live) or 'none'}."
        if chosen is None:
            raise NotFound(f"{source.id} has no version {source.version or 'to install'}", others)
        if chosen.yank_reason:
            raise Yanked(f"{source.id}@{chosen.version} was yanked: {chosen.yank_reason}", others)
        return self._release(source, listing, chosen)

    def listed(self, source: RegistrySource, version: str) -> Release | None:
        """What the index says of one version today, yanked or not."""
        listing = self.index(source.index).listings.get(source.id)
        for listed in listing.versions if listing else ():
            if listing and listed.version == version:
                return self._release(source, listing, listed)
        return None

    def _load(self, location: str) -> Index:
        index = load_index(location, self._http)
        yanks = {}
        for package_id, listing in index.listings.items():
            if reasons := {
                listed.version: reason[:MAX_REASON_LENGTH]
                for listed in listing.versions
                if (reason := listed.yank_reason)
            }:
                yanks[package_id] = Yanks(reasons, bool(listing.candidates()))
        self._yanks.record(public_address(location), yanks)
        return index

    def _release(self, source: RegistrySource, listing: Listing, listed: ListedVersion) -> Release:
        commit = listed.commit.lower()
        has_version = re.fullmatch(VERSION_PATTERN, listed.version)
        if not has_version or not re.fullmatch(COMMIT_PATTERN, commit):
            message = f"the registry's entry for {source.id} has no valid version and full commit"
            raise PipkgError(message, "Tell the registry's maintainers.")
        pin = Pin(
            source=source.text,
            subdir=clean_subdir(listing.subdir or ""),
            registry=public_address(source.index or self._configured),
            repository=listing.repository,
            version=listed.version,
            commit=commit,
        )
        return Release(
            replace(pin, repository=repository_of(pin).url),
            published=timestamp(listed.published_at),
            notice=listed.yank_reason and f"was yanked: {listed.yank_reason}",
            digest=(listed.pipkg and listed.pipkg.digest) or None,
        )


class Yanked(PipkgError):
    pass
