"""One door to every kind of source. A client is imported and built when it is first needed."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipkg.base.concurrency import once_property
from pipkg.base.config import Config
from pipkg.base.errors import PipkgError
from pipkg.package.tree import WAIVED_LIMITS, Limits, Tree
from pipkg.sources.model import (
    ANY_RELEASE,
    GitSource,
    LocalSource,
    NpmSource,
    Pin,
    Preference,
    RegistrySource,
    Release,
    Source,
    TarballSource,
)
from pipkg.sources.parse import parse_git, repository_of, source_of

if TYPE_CHECKING:
    from pipkg.sources.git import GitClient
    from pipkg.sources.npm import NpmClient
    from pipkg.sources.registry import RegistryClient


class Fetcher:
    """`npmrc` are the scope's own .npmrc files; `interactive` lets git prompt."""

    def __init__(
        self,
        config: Config,
        npmrc: Sequence[Path] = (),
        *,
        trusted: bool = True,
        interactive: bool = False,
    ) -> None:
        self.config = config
        self._npmrc, self._trusted, self._interactive = npmrc, trusted, interactive

    @once_property
    def npm(self) -> NpmClient:
        from pipkg.sources.npm import NpmClient
        from pipkg.sources.npmrc import NpmConfig

        npm_config = NpmConfig(self._npmrc, self._trusted)
        return NpmClient(npm_config, self.config.cache, self.config.offline)

    @once_property
    def git(self) -> GitClient:
        from pipkg.sources.git import GitClient

        return GitClient(self.config, self._interactive)

    @once_property
    def registry(self) -> RegistryClient:
        from pipkg.sources.registry import RegistryClient

        return RegistryClient(self.config)

    def resolve(
        self, source: Source, preference: Preference = ANY_RELEASE, *, eager: bool = False
    ) -> Release:
        """`eager` says that the files will be needed too, which can save a round trip."""
        match source:
            case NpmSource():
                return self.npm.resolve(source, preference)
            case GitSource():
                return self.git.resolve(source, eager)
            case RegistrySource():
                return self.registry.resolve(source, preference)
            case TarballSource():
                tree, integrity = self._download(source, None, WAIVED_LIMITS)
                return Release(Pin(source=source.text, integrity=integrity), tree=tree)
            case LocalSource():
                pin = Pin(source=source.text)
                return Release(pin, tree=self.fetch(Release(pin)))

    def fetch(self, release: Release, limits: Limits = WAIVED_LIMITS) -> Tree:
        """The release's files, checked against its digest if it has one."""
        tree = release.tree or self._read(release, limits)
        if release.digest and tree.whole and tree.digest != release.digest:
            raise DigestMismatch(
                f"the files of {release.pin.source} are not the ones that were recorded",
                "Nothing was installed. Ask its author, or the registry, what changed.",
                [f"expected {release.digest}", f"received {tree.digest}"],
            )
        return tree

    def _read(self, release: Release, limits: Limits) -> Tree:
        pin = release.pin
        match source := source_of(pin):
            case NpmSource():
                return self.npm.fetch(source, release, limits)
            case GitSource():
                from msgspec.structs import replace

                login = parse_git(release.address).login if release.address else None
                return self.git.fetch(replace(source, ref=pin.commit, login=login), str(pin.commit))
            case RegistrySource():
                return self.git.fetch(repository_of(pin), str(pin.commit))
            case TarballSource():
                return self._download(source, pin.integrity, limits)[0]
            case LocalSource():
                from pipkg.sources.local import read_local

                return read_local(source.path)

    def _download(
        self, source: TarballSource, integrity: str | None, limits: Limits
    ) -> tuple[Tree, str]:
        from pipkg.sources.tarball import download_tarball

        return download_tarball(self.npm.http, source.url, source.text, integrity, limits)


class DigestMismatch(PipkgError):
    pass
