"""A registry's index.json, read leniently: one bad item does not spoil the rest."""

import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from pipkg.base.errors import NotFound, PipkgError, TooLarge, Unavailable
from pipkg.base.formats import decode_reply
from pipkg.base.http import Http
from pipkg.base.text import byte_size, did_you_mean, without_credentials

OWNER_PATTERN = r"[a-z0-9](?:[a-z0-9]|-(?=[a-z0-9])){0,38}"
NAME_PATTERN = r"[a-z0-9][a-z0-9-]{0,63}"
ID_PATTERN = f"{OWNER_PATTERN}/{NAME_PATTERN}"
VERSION_PATTERN = r"[0-9A-Za-z][0-9A-Za-z.+-]{0,63}"
MAX_INDEX_BYTES = 32 * 1024**2
MAX_INDEX_ITEMS = 200_000
# Of the tools, and of each other kind of name, that one version lists.
MAX_NAMES = 50
MAX_NAME_LENGTH = 64
_CHECK_SETTING = "Check that PIPKG_REGISTRY names a registry's index.json."


class VersionFacts(Struct, frozen=True, gc=False, rename="camel", omit_defaults=True):
    """What the registry's build found in a version's source.

    To keep the index small, only a package's current version lists names, from `tools` on.
    """

    digest: str | None = None
    compatibility: str | None = None
    capabilities: list[str] = []
    kinds: list[str] = []
    partly_scanned: bool = False
    tools: list[str] | None = None
    commands: list[str] | None = None
    shortcuts: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()
    prompts: tuple[str, ...] = ()
    themes: tuple[str, ...] = ()

    def without_names(self) -> "VersionFacts":
        return VersionFacts(
            self.digest, self.compatibility, self.capabilities, self.kinds, self.partly_scanned
        )


class ListedVersion(Struct, frozen=True, gc=False, rename="camel", omit_defaults=True):
    version: str
    commit: str
    published_at: Any = None
    yanked: Any = None
    pipkg: VersionFacts | None = None

    @property
    def yank_reason(self) -> str | None:
        """A malformed yank still counts as one."""
        if self.yanked is None or self.yanked is False:
            return None
        reason = self.yanked.get("reason") if isinstance(self.yanked, dict) else self.yanked
        return reason if isinstance(reason, str) and reason.strip() else "no reason given"


class Listing(Struct, frozen=True, omit_defaults=True):
    """One package in the index, newest version first."""

    id: str
    repository: str
    versions: list[ListedVersion]
    name: str = ""
    description: str = ""
    subdir: str | None = None
    keywords: list[str] = []

    def candidates(self) -> list[ListedVersion]:
        """The versions to choose from by default: prereleases only if there is nothing else."""
        live = [version for version in self.versions if version.yank_reason is None]
        return [v for v in live if "-" not in v.version.partition("+")[0]] or live

    @property
    def current(self) -> ListedVersion | None:
        """What an install picks, or the newest version if all are yanked."""
        return next(iter(self.candidates() or self.versions), None)

    @property
    def terms(self) -> list[str]:
        """What a search counts as keywords: those, and the names of its tools and commands."""
        facts = current.pipkg if (current := self.current) else None
        if facts is None:
            return self.keywords
        return [*self.keywords, *(facts.tools or ()), *(f"/{c}" for c in facts.commands or ())]


class RegistryFacts(Struct, frozen=True, omit_defaults=True):
    """What a registry says of itself."""

    # The `owner/repo` that takes pull requests.
    repository: str | None = None
    accepts: Literal["piwin", "any"] = "piwin"
    private: bool = False
    # The public address of this index.
    url: str | None = None


class _Document(Struct, rename="camel"):
    schema_version: int
    extensions: list[Raw]
    pipkg: RegistryFacts = RegistryFacts()


class _Named(Struct):
    id: str


class Index:
    def __init__(self, data: bytes, location: str) -> None:
        self.location = location
        # Counted before parsing, as a list of millions of tiny items would not fit in memory.
        if data.count(b",") > 20 * MAX_INDEX_ITEMS:
            raise TooLarge(f"{location} has too many items", _CHECK_SETTING)
        try:
            document = decode_reply(data, _Document)
        except (ValueError, RecursionError) as error:
            raise Unavailable(
                f"{location} is not a registry index: {error}", _CHECK_SETTING
            ) from None
        if len(document.extensions) > MAX_INDEX_ITEMS:
            raise TooLarge(f"{location} has over {MAX_INDEX_ITEMS:,} items", _CHECK_SETTING)
        if document.schema_version != 1:
            message = f"{location} has schema version {document.schema_version}, not 1"
            raise PipkgError(message, "Upgrade pipkg.")
        self.facts = document.pipkg
        self._items = document.extensions
        self._faults: dict[str, str] = {}

    @cached_property
    def listings(self) -> dict[str, Listing]:
        """The readable items by id. The first of a repeated id wins."""
        decode, is_id = msgspec.json.Decoder(Listing).decode, re.compile(ID_PATTERN).fullmatch
        listings: dict[str, Listing] = {}
        for item in self._items:
            try:
                listing = decode(item)
            except (ValueError, RecursionError) as error:
                self._note_fault(item, str(error))
                continue
            if is_id(package_id := listing.id.lower()):
                listings.setdefault(package_id, listing)
        return listings

    def find(self, package_id: str) -> Listing:
        if listing := self.listings.get(package_id):
            return listing
        if fault := self._faults.get(package_id):
            message = f"the registry's entry for {package_id} is not valid: {fault}"
            raise PipkgError(message, "Tell the registry's maintainers.")
        raise NotFound(
            f"{package_id} is not in the registry at {self.location}",
            did_you_mean(package_id, self.listings) + "Look for it with `pipkg search`.",
        )

    def _note_fault(self, item: Raw, fault: str) -> None:
        try:
            self._faults[msgspec.json.decode(item, type=_Named).id.lower()] = fault
        except (ValueError, RecursionError):
            return


def public_address(location: str) -> str | None:
    """The index's URL with nothing secret in it, or None for a path."""
    if not location.lower().startswith(("http://", "https://")):
        return None
    return without_credentials(location).partition("?")[0]


def load_index(location: str, http: Http) -> Index:
    if address := public_address(location):
        try:
            return http.document(location, MAX_INDEX_BYTES, lambda d: Index(d, address))
        except NotFound as error:
            raise Unavailable(error.message, _CHECK_SETTING) from None
    if location.startswith("file://"):
        from urllib.request import url2pathname

        location = url2pathname(location.removeprefix("file://"))
    path = Path(os.path.expanduser(location))
    path = path / "index.json" if path.is_dir() else path
    if not path.is_file():
        raise Unavailable(f"there is no registry index at {path}", _CHECK_SETTING)
    if path.stat().st_size > MAX_INDEX_BYTES:
        raise TooLarge(f"{path} is larger than {byte_size(MAX_INDEX_BYTES)}", _CHECK_SETTING)
    return Index(path.read_bytes(), str(path))
