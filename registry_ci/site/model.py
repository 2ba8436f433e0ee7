"""What the pages say, worked out once from the index."""

import re
import zlib
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct, field

from pipkg.base.config import DEFAULT_REGISTRY
from pipkg.base.errors import PipkgError
from pipkg.package.findings import RESOURCE_KINDS
from pipkg.registry.index import (
    ID_PATTERN,
    VERSION_PATTERN,
    ListedVersion,
    Listing,
    RegistryFacts,
    VersionFacts,
    public_address,
)
from pipkg.sources.model import timestamp
from registry_ci.site.text import language, line, web_address
from registry_ci.site.wording import ADDITIONS, CAPABILITIES, COMPATIBILITY, KINDS

_TINTS = 8
_ID = re.compile(ID_PATTERN)
_VERSION = re.compile(VERSION_PATTERN)


class Origin(Struct, frozen=True):
    id: str
    version: str


class _Item(Listing, frozen=True):
    owners: list[str] = field(default_factory=list)
    license: str = ""
    homepage: str | None = None
    fork_of: Origin | None = field(default=None, name="forkOf")


class Version(Struct, frozen=True):
    number: str
    commit: str
    date: str | None
    yank_reason: str | None
    source_url: str | None
    changes_url: str | None
    digest: str | None
    kinds: tuple[str, ...]
    compatibility: str | None
    capabilities: list[str]
    # Capabilities that the version before it lacked.
    gained: list[str]
    scanned: bool
    partly_scanned: bool
    # The names that it adds to Pi, by their kind.
    additions: dict[str, list[str]]
    nothing_for_pi: bool

    @property
    def installable(self) -> bool:
        return not (self.yank_reason or self.nothing_for_pi)


class Card(Struct, frozen=True, array_like=True):
    """A package in a list. search.js reads these fields by position."""

    id: str
    name: str
    description: str
    terms: list[str]
    version: str
    kinds: tuple[str, ...]
    compatibility: str | None
    language: str
    initial: str
    tint: int


class Package(Struct, frozen=True):
    card: Card
    # What `pipkg install` picks, or the newest version if all are yanked.
    current: Version
    versions: list[Version]
    keywords: list[str]
    owners: list[str]
    license: str
    repository: str | None
    subdir: str
    homepage: str | None
    fork_of: Origin | None


class Registry(Struct, frozen=True):
    repository: str
    # None if only the browser can tell, from the page's own address.
    index_url: str | None
    private: bool
    updated: str | None
    # A pinned address for pipx, or a wheel's path in the repository.
    pipkg_source: str | None

    @property
    def is_default(self) -> bool:
        return self.index_url == DEFAULT_REGISTRY


def read_registry(index: dict[str, Any], pipkg_source: str | None) -> Registry:
    facts = msgspec.convert(index.get("pipkg", {}), RegistryFacts)
    return Registry(
        repository=line(facts.repository or ""),
        index_url=web_address(public_address(facts.url or "")),
        private=facts.private,
        updated=_date(index.get("generatedAt")),
        pipkg_source=pipkg_source,
    )


def read_packages(index: dict[str, Any]) -> list[Package]:
    items = msgspec.convert(index["extensions"], list[_Item])
    return [_package(item) for item in sorted(items, key=lambda item: item.id)]


def _package(item: _Item) -> Package:
    # These two become file names and commands.
    if not (_ID.fullmatch(item.id) and all(_VERSION.fullmatch(v.version) for v in item.versions)):
        message = f"cannot make a page for {line(item.id)}: its id or a version is not valid"
        raise PipkgError(message, "Correct the entry and build again.")
    repository = web_address(item.repository)
    versions = [
        _version(listed, before, repository, item.subdir)
        for listed, before in zip_longest(item.versions, item.versions[1:])
    ]
    assert item.current
    current = versions[item.versions.index(item.current)]
    name, description = line(item.name) or item.id, line(item.description)
    card = Card(
        id=item.id,
        name=name,
        description=description,
        terms=list(map(line, item.terms)),
        version=current.number,
        kinds=current.kinds,
        compatibility=current.compatibility,
        language=language(name + description),
        initial=next(filter(str.isalnum, name + item.id)).upper()[0],
        tint=zlib.crc32(item.id.encode()) % _TINTS,
    )
    return Package(
        card=card,
        current=current,
        versions=versions,
        keywords=list(map(line, item.keywords)),
        owners=[line(owner) for owner in dict.fromkeys(item.owners)],
        license=line(item.license),
        repository=repository,
        subdir=line(item.subdir or ""),
        homepage=web_address(item.homepage),
        fork_of=item.fork_of,
    )


def _version(
    listed: ListedVersion, before: ListedVersion | None, repository: str | None, subdir: str | None
) -> Version:
    facts = _scanned(listed)
    earlier = _scanned(before) if before else None
    kinds = tuple(kind for kind in KINDS if facts and kind in facts.kinds)
    nothing_for_pi = bool(facts) and not any(kind in RESOURCE_KINDS for kind in kinds)
    found: list[str] = [name for name in CAPABILITIES if facts and name in facts.capabilities]
    known_before = earlier.capabilities if earlier else found
    # Compatibility is a verdict on what Pi loads.
    rated = facts and not nothing_for_pi and facts.compatibility in COMPATIBILITY
    tree = f"{listed.commit}/{subdir}" if subdir else listed.commit
    changes = before and before.commit != listed.commit and f"{before.commit}...{listed.commit}"
    return Version(
        number=listed.version,
        commit=listed.commit,
        date=_date(listed.published_at),
        yank_reason=listed.yank_reason and line(listed.yank_reason),
        source_url=repository and f"{repository}/tree/{quote(tree, errors='replace')}",
        changes_url=f"{repository}/compare/{changes}" if repository and changes else None,
        digest=facts.digest if facts else None,
        kinds=kinds,
        compatibility=facts.compatibility if facts and rated else None,
        capabilities=found,
        gained=[name for name in found if name not in known_before],
        scanned=bool(facts),
        partly_scanned=bool(facts and facts.partly_scanned),
        additions={
            kind: list(map(line, names))
            for kind in ADDITIONS
            if facts and (names := getattr(facts, kind))
        },
        nothing_for_pi=nothing_for_pi,
    )


def _scanned(listed: ListedVersion) -> VersionFacts | None:
    """Facts without a digest come from a source that could not be read whole."""
    return listed.pipkg if listed.pipkg and listed.pipkg.digest else None


def _date(value: object) -> str | None:
    seconds = timestamp(value) if isinstance(value, str) else None
    try:
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC).date().isoformat()
    except (ValueError, OverflowError, OSError):
        return None
