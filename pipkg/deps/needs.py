"""What a package.json asks for, read as npm reads it."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from msgspec import Struct

from pipkg.base.errors import NotFound, PipkgError
from pipkg.base.text import without_credentials
from pipkg.base.versions import exact_version, is_range, satisfies
from pipkg.deps.model import place_in
from pipkg.package.host_modules import PI_PACKAGES
from pipkg.package.manifest import Manifest, read_manifest
from pipkg.package.tree import Tree
from pipkg.sources.model import GitSource, NpmSource, TarballSource
from pipkg.sources.parse import NPM_NAME_PATTERN, TARBALL_SUFFIXES, parse_git, parse_source

Remote = NpmSource | GitSource | TarballSource

_GIT = (
    r"git(\+(https?|ssh))?://|(github|gitlab|bitbucket):|git@[\w.-]+:"
    r"|https?://(www\.)?(github\.com|gitlab\.com|bitbucket\.org)/|https?://[^#]*\.git(#|$)"
)
_SUPPORTED = "pipkg locks ranges, tags, npm: aliases, git refs and plain .tgz addresses."


class Need(Struct, frozen=True):
    """`name` is the one that code imports."""

    name: str
    spec: str
    optional: bool

    @property
    def text(self) -> str:
        return without_credentials(f"{self.name}@{self.spec or '*'}").partition("?")[0][:200]


def unsupported(why: str) -> NotFound:
    """A need that no lockfile could hold fares like one that no registry has."""
    return NotFound(why, f"{_SUPPORTED} Ask the author to use one of those.")


def needs_of(manifest: Manifest, shipped: Collection[str] = ()) -> list[Need]:
    """Leaves out peers, Pi's modules, and what the package has `shipped` in its own files."""
    optional = manifest.table("optionalDependencies")
    return [
        Need(name, spec.strip(), name in optional)
        for name, spec in sorted((manifest.table("dependencies") | optional).items())
        if not is_provided_by_pi(name) and name not in shipped
    ]


def shipped_in(tree: Tree, folder: str = "") -> dict[str, str]:
    """The version of each package in a folder's own node_modules."""
    prefix = place_in(folder, "")
    paths = []
    for path in tree.folders.get(prefix[:-1], []):
        paths += tree.folders.get(path, []) if path.startswith(prefix + "@") else [path]
    return {p.removeprefix(prefix): read_manifest(tree, p).text("version") or "" for p in paths}


def is_provided_by_pi(name: str) -> bool:
    # Some file systems ignore letter case.
    return name.lower() in PI_PACKAGES


def is_package_name(name: str) -> bool:
    reserved = name.lower().rpartition("/")[2] == "node_modules"
    return len(name) <= 214 and not reserved and bool(re.fullmatch(NPM_NAME_PATTERN, name))


def is_tag(wanted: str) -> bool:
    return bool(wanted) and not exact_version(wanted) and not is_range(wanted)


def is_within(version: str, wanted: str) -> bool:
    # As in npm, `*` accepts a prerelease that is already there.
    return wanted in ("", "*") or satisfies(version, wanted)


@cache
def source_for(need: Need) -> Remote:
    if not is_package_name(need.name):
        raise unsupported("that is not a valid package name")
    try:
        source = _parse(need.name, need.spec)
    except PipkgError:
        source = None
    match source:
        case NpmSource() if is_provided_by_pi(source.name):
            raise unsupported(f"Pi provides {source.name}, so it is never installed")
        case NpmSource():
            return source
        case GitSource() if source.host and not source.subdir:
            return source
        # A lockfile keeps no login or query, and without them the address would lead elsewhere.
        case TarballSource() if source.url == source.text:
            return source
    raise unsupported("that kind of dependency cannot be locked")


def _parse(name: str, spec: str) -> object:
    if spec.startswith("npm:"):
        return parse_source(spec, Path())
    if re.match("https?://", spec) and re.split("[?#]", spec)[0].endswith(TARBALL_SUFFIXES):
        return parse_source(spec, Path())
    if re.match(_GIT, spec):
        return parse_git(spec)
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+(#.*)?", spec):
        return parse_git(f"github:{spec}")
    if spec.startswith(".") or spec.endswith(TARBALL_SUFFIXES):
        return None
    return parse_source(f"npm:{name}@{spec}", Path())
