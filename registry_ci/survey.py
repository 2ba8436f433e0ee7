"""Fetching a version's source and finding out what it is, with pipkg's own fetcher and rules."""

import posixpath
from collections.abc import Iterable
from urllib.parse import quote

from msgspec import Struct

from pipkg.author.publish.checkout import is_pushed
from pipkg.base.errors import NotFound, PipkgError, TooLarge, Unavailable
from pipkg.base.http import Denied
from pipkg.package.findings import Report, Resources, resource_name
from pipkg.package.inspection import inspect_tree
from pipkg.package.scan import scan_package
from pipkg.package.tree import Tree
from pipkg.registry.admission import is_backend_only
from pipkg.registry.backend import artifact_of
from pipkg.registry.index import MAX_NAME_LENGTH, MAX_NAMES, ListedVersion, Listing, VersionFacts
from pipkg.sources.git import GitClient
from pipkg.sources.model import GitSource, Pin
from pipkg.sources.parse import clean_subdir, repository_of

# Each holds a tree of up to 64 MB.
FETCHES_AT_ONCE = 6


class Place(Struct, frozen=True, array_like=True):
    """Where a version's files are. The same place always holds the same files."""

    repository: str
    subdir: str | None
    commit: str

    @classmethod
    def of(cls, listing: Listing, version: ListedVersion) -> "Place":
        return cls(listing.repository, listing.subdir, version.commit)

    @property
    def url(self) -> str:
        if self.subdir:
            return f"{self.repository}/tree/{self.commit}/{quote(self.subdir, errors='replace')}"
        return f"{self.repository}/commit/{self.commit}"


class BadSource(PipkgError):
    """The entry names files that cannot be had. Unlike an outage, that is a verdict."""


class Survey(Struct, frozen=True):
    tree: Tree
    report: Report
    facts: VersionFacts
    is_folder: bool


def survey(git: GitClient, place: Place) -> Survey:
    """Raises BadSource or Unavailable."""
    source = _source(place)
    try:
        with git.remote(source) as remote:
            commit, _ = remote.fetch(place.commit, partial=bool(source.subdir))
            tree = remote.read(commit, source.subdir)
    except Denied:
        # GitHub asks for credentials for a repository that does not exist, too.
        raise BadSource(f"{place.repository} does not exist, or is private") from None
    except (NotFound, TooLarge) as error:
        raise BadSource(error.message) from None
    except PipkgError as error:
        raise Unavailable(error.message, error.hint, error.details) from None
    if commit != place.commit:
        raise BadSource(f"{place.commit} is a tag; list the commit that it names, {commit}")
    report = inspect_tree(tree)
    is_file = list(tree.files) == [posixpath.basename(source.subdir or "")]
    return Survey(tree, report, _facts(tree, report), is_folder=not is_file)


def is_reachable(git: GitClient, place: Place) -> bool:
    try:
        return is_pushed(git, _source(place), place.commit)
    except TooLarge:
        return False


def _source(place: Place) -> GitSource:
    """As `pipkg install` reads it."""
    try:
        subdir = clean_subdir(place.subdir or "")
        pin = Pin(source="", repository=place.repository, subdir=subdir, commit=place.commit)
        return repository_of(pin)
    except PipkgError as error:
        raise BadSource(error.message) from None


def _facts(tree: Tree, report: Report) -> VersionFacts:
    if not tree.whole:
        return VersionFacts()
    kinds = [kind for kind, paths in report.resources.by_kind().items() if paths]
    capabilities, compatibility = set(report.scan.capabilities), report.scan.compatibility
    partly_scanned = bool(report.scan.gaps)
    if artifact := artifact_of(tree):
        program, _ = scan_package(tree, Resources(extensions=[artifact["entrypoint"]]), [])
        capabilities.update(program.capabilities)
        partly_scanned |= bool(program.gaps)
        if is_backend_only(tree):
            kinds, compatibility = [kind for kind in kinds if kind != "extensions"], "unverified"
        kinds.append("backend")
    return VersionFacts(
        digest=report.digest,
        compatibility=compatibility,
        capabilities=sorted(capabilities),
        kinds=kinds,
        partly_scanned=partly_scanned,
        tools=_listed(report.scan.names("tool")),
        commands=_listed(report.scan.names("command")),
        shortcuts=tuple(_listed(report.scan.names("shortcut"))),
        skills=tuple(_listed(map(resource_name, report.resources.skills))),
        prompts=tuple(_listed(map(resource_name, report.resources.prompts))),
        themes=tuple(_listed(map(resource_name, report.resources.themes))),
    )


def _listed(names: Iterable[str]) -> list[str]:
    return [name for name in names if len(name) <= MAX_NAME_LENGTH][:MAX_NAMES]
