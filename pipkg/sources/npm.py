"""A client for npm registries. It needs only a package's document and its tarball."""

from pathlib import Path
from urllib.parse import urljoin

from pipkg.base.concurrency import Once
from pipkg.base.errors import NotFound, PipkgError
from pipkg.base.http import Denied, Http
from pipkg.base.text import without_credentials
from pipkg.base.versions import exact_version
from pipkg.package.tree import WAIVED_LIMITS, Limits, Tree
from pipkg.sources.model import ANY_RELEASE, NpmSource, Pin, Preference, Release
from pipkg.sources.npmrc import PUBLIC_REGISTRY, NpmConfig
from pipkg.sources.packument import MAX_PACKUMENT_BYTES, Packument
from pipkg.sources.tarball import download_tarball, strongest_integrity


class NpmClient:
    def __init__(self, config: NpmConfig, cache: Path, offline: bool) -> None:
        self.config = config
        self.http = Http(
            cache, offline=offline, network=config.network(), authorization=config.authorization
        )
        self.packument = Once(self._load_packument)

    def registry_for(self, name: str) -> str:
        return without_credentials(self.config.registry_for(name))

    def resolve(self, source: NpmSource, preference: Preference = ANY_RELEASE) -> Release:
        return self.release(source, self.packument(source.name).pick(source.wanted, preference))

    def release(self, source: NpmSource, version: str) -> Release:
        packument = self.packument(source.name)
        manifest = packument.manifest(version)
        dist = manifest.data["dist"] if isinstance(manifest.data.get("dist"), dict) else {}
        integrity = strongest_integrity(dist.get("integrity"), dist.get("shasum"))
        if not integrity or not exact_version(version):
            raise PipkgError(
                f"the registry gives no valid version and hash for {source.name}@{version}",
                "pipkg installs only what it can verify: use another registry.",
            )
        registry = self.registry_for(source.name) + "/"
        # As npm does: a mirror that leaves npm's own addresses in its metadata still serves them.
        address = str(dist.get("tarball") or "").removeprefix(PUBLIC_REGISTRY + "/")
        deprecated = manifest.text("deprecated")
        return Release(
            Pin(source=source.text, version=version, integrity=integrity),
            published=packument.published(version),
            notice=(deprecated and f"is deprecated: {deprecated}") or None,
            address=_absolute(address, registry),
        )

    def fetch(self, source: NpmSource, release: Release, limits: Limits = WAIVED_LIMITS) -> Tree:
        version, integrity = str(release.pin.version), release.pin.integrity
        label = f"{source.name}@{version}"
        file = f"{source.name.rpartition('/')[2]}-{version}.tgz"
        usual = f"{self.registry_for(source.name)}/{source.name}/-/{file}"

        def download(address: str | None) -> Tree:
            return download_tarball(self.http, address or usual, label, integrity, limits)[0]

        try:
            return download(release.address)
        except (NotFound, Denied):
            if release.address:
                raise
        # A lockfile holds no address, and some registries keep their tarballs elsewhere.
        return download(self.release(source, self.packument(source.name).pick(version)).address)

    def _load_packument(self, name: str) -> Packument:
        registry = self.registry_for(name)
        url = f"{registry}/{name.replace('/', '%2f')}"
        login = "add a token for that registry to .npmrc (`npm login` does)."
        if self.config.trust_would_help:
            login = "trust this project in Pi: until then its .npmrc gets none of your secrets."
        try:
            return self.http.document(url, MAX_PACKUMENT_BYTES, lambda data: Packument(name, data))
        except NotFound:
            hint = f"Check the spelling, or try `pipkg search`. If it is private, {login}"
            raise NotFound(f"{name} is not in the npm registry at {registry}", hint) from None
        except Denied as error:
            raise Denied(
                f"access to {name} was denied: {error.message}", f"To get in, {login}"
            ) from None


def _absolute(address: str, registry: str) -> str | None:
    """None for an address that is missing or garbled; the usual one is then tried."""
    try:
        return urljoin(registry, address) if address else None
    except ValueError:
        return None
