"""What a user asks for (a source), and the exact thing that it stands for (a pin).

A source's `text` is its one spelling and holds no credential. Its `identity` is the same for
every version of it.
"""

import os
import re
from pathlib import Path

from msgspec import Struct

from pipkg.base.versions import COMMIT_PATTERN, exact_version
from pipkg.package.tree import Tree


class NpmSource(Struct, frozen=True):
    name: str
    wanted: str = ""
    alias: str | None = None

    @property
    def text(self) -> str:
        return f"npm:{self.name}@{self.wanted}" if self.wanted else self.identity

    @property
    def identity(self) -> str:
        return f"npm:{self.name}"


class GitSource(Struct, frozen=True):
    url: str
    host: str
    path: str
    ref: str | None = None
    subdir: str | None = None
    # `user:password` as typed: used for this command, and kept nowhere.
    login: str | None = None
    # A web address gives `ref/subdir` as one path; only the server knows where the ref ends.
    ref_runs_on: bool = False

    @property
    def text(self) -> str:
        short = self.url == f"https://{self.host}/{self.path}" and "." in self.host
        address = f"{self.host}/{self.path}" if short else self.url
        return f"git:{address}@{self.ref}" if self.ref else f"git:{address}"

    @property
    def identity(self) -> str:
        path = self.path.lower() if self.host == "github.com" else self.path
        return f"git:{self.host}/{path}" + (f"//{self.subdir}" if self.subdir else "")

    @property
    def commit(self) -> str | None:
        """The ref, if it is a full commit."""
        ref = (self.ref or "").lower()
        return ref if re.fullmatch(COMMIT_PATTERN, ref) else None


class RegistrySource(Struct, frozen=True):
    id: str
    version: str | None = None
    # The index to ask, where it is not the configured one.
    index: str | None = None

    @property
    def text(self) -> str:
        return f"{self.identity}@{self.version}" if self.version else self.identity

    @property
    def identity(self) -> str:
        return f"registry:{self.id}"


class TarballSource(Struct, frozen=True):
    text: str
    # The address as typed, which may hold credentials.
    url: str

    @property
    def identity(self) -> str:
        return self.text


class LocalSource(Struct, frozen=True):
    path: Path

    @property
    def text(self) -> str:
        return str(self.path)

    @property
    def identity(self) -> str:
        return "local:" + os.path.realpath(self.path)


Source = NpmSource | GitSource | RegistrySource | TarballSource | LocalSource


class Pin(Struct, frozen=True, kw_only=True, omit_defaults=True):
    source: str
    subdir: str | None = None
    # A registry package's index and git repository.
    registry: str | None = None
    repository: str | None = None
    version: str | None = None
    # The git branch that `update` follows; absent for a tag or a commit.
    branch: str | None = None
    commit: str | None = None
    integrity: str | None = None


class Release(Struct, frozen=True):
    """A pin, and what its source said while resolving it."""

    pin: Pin
    # Seconds since the epoch, where someone other than the author vouches for the date.
    published: float | None = None
    # A deprecation or a yank, as a phrase that follows the package's name.
    notice: str | None = None
    digest: str | None = None
    # Where to download it, which may be a mirror and so is never locked.
    address: str | None = None
    # Present when resolving had to read the files anyway.
    tree: Tree | None = None


class Preference(Struct, frozen=True):
    """Which releases to pass over: those published after `before`, and those in `avoid`."""

    before: float | None = None
    avoid: frozenset[str] = frozenset()

    def admits(self, version: str, published: float | None) -> bool:
        young = self.before is not None and published is not None and published > self.before
        return not young and version not in self.avoid


ANY_RELEASE = Preference()


def is_exact(source: Source) -> bool:
    """Whether the source names bytes that can never change."""
    if isinstance(source, NpmSource):
        return exact_version(source.wanted) is not None
    return isinstance(source, GitSource) and source.commit is not None


def timestamp(value: object) -> float | None:
    from datetime import UTC, datetime

    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
