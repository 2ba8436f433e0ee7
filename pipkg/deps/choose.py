"""Which release answers a need."""

import time
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from pipkg.base.concurrency import Once
from pipkg.base.errors import NotFound
from pipkg.base.text import duration
from pipkg.base.versions import exact_version, parse_version, satisfies
from pipkg.deps.fetch import obtain, release_of
from pipkg.deps.model import Dependency, TooYoung, origin_of, place_in, places_seen_from
from pipkg.deps.needs import Need, is_tag, is_within, needs_of, shipped_in, source_for
from pipkg.package.manifest import Manifest, read_manifest
from pipkg.sources.model import GitSource, NpmSource, Preference, TarballSource
from pipkg.sources.packument import Packument
from pipkg.store.supply import Supply


class Package(Struct, frozen=True):
    """A release. `origin` is its name in the registry, or else its source."""

    origin: str
    dependency: Dependency
    needs: list[Need] = []
    shipped: dict[str, str] = {}


class Chooser:
    """Answers depend on the arguments alone, so they can be asked for early and in any order."""

    def __init__(
        self,
        supply: Supply,
        cooled: Preference,
        insist_on_cooled: bool,
        previous: Mapping[str, Dependency],
    ) -> None:
        self._supply, self._cooled, self._insist = supply, cooled, insist_on_cooled
        self._previous = previous
        self._known: dict[str, dict[str, Dependency]] = {}
        for place, dependency in sorted(previous.items()):
            self._known.setdefault(origin_of(place, dependency), {})[dependency.version] = (
                dependency
            )
        self._pick = Once(self._pick_version)
        self._from_registry = Once(self._load_from_registry)
        self._from_elsewhere = Once(self._load_from_elsewhere)

    def choose(self, need: Need, folder: str) -> Package:
        """For the package in `folder`."""
        source = source_for(need)
        if not isinstance(source, NpmSource):
            return self._from_elsewhere((need.name, source))
        version = self._kept(need, source, folder) or self._pick(source)
        return self._from_registry((source.name, version))

    def fits(self, need: Need, package: Package) -> bool:
        try:
            source = source_for(need)
            if not isinstance(source, NpmSource):
                return package.origin == source.text
            if package.origin != source.name:
                return False
            version = package.dependency.version
            if is_tag(source.wanted):
                return version == self._pick(source)
        except (NotFound, TooYoung):
            return False
        return is_within(version, source.wanted)

    def _kept(self, need: Need, source: NpmSource, folder: str) -> str | None:
        """The locked version that this folder saw before, else the highest locked one that fits."""
        if source.name not in self._known or is_tag(source.wanted):
            return None
        packument = self._supply.fetcher.npm.packument(source.name)
        known = self._known[source.name]
        fitting = [v for v in known if v in packument and is_within(v, source.wanted)]
        for place in places_seen_from(folder, need.name):
            if (seen := self._previous.get(place)) and seen.version in fitting:
                return seen.version
        return max(fitting, key=lambda version: parse_version(version) or "0.0.0", default=None)

    def _pick_version(self, source: NpmSource) -> str:
        packument, wanted = self._supply.fetcher.npm.packument(source.name), source.wanted
        known = self._known.get(source.name, {})
        if is_tag(wanted) and (tagged := packument.tagged(wanted)):
            if tagged in known:
                return tagged
            # An older release can stand in for `latest`, but not for a channel such as `next`.
            wanted = wanted if wanted == "latest" else tagged
        try:
            return packument.pick(wanted, self._cooled)
        except NotFound:
            version = packument.pick(wanted)
        if self._insist and version not in known:
            raise self._too_young(packument, wanted, version)
        return version

    def _too_young(self, packument: Packument, wanted: str, version: str) -> TooYoung:
        fitting = {version, *(v for v in packument.newest_first if satisfies(v, wanted))}
        cut_off = self._cooled.before or 0
        wait = min(packument.published(each) or cut_off for each in fitting) - cut_off
        return TooYoung(
            f"{packument.name}@{version} is too new",
            f"Try again in {duration(wait)}, or take it now with --min-age 0.",
            time.time() + wait,
        )

    def _load_from_registry(self, key: tuple[str, str]) -> Package:
        name, version = key
        npm = self._supply.fetcher.npm
        manifest = npm.packument(name).manifest(version)
        # A locked version keeps its hash, so that a registry cannot swap the bytes behind it.
        known = self._known.get(name, {}).get(version)
        integrity = (known or npm.release(NpmSource(name, version), version).pin).integrity
        dependency = Dependency(version=version, integrity=integrity)
        shipped = {}
        # Only the tarball says what a bundle holds.
        if manifest.data.get("bundleDependencies") or manifest.data.get("bundledDependencies"):
            release = release_of(place_in("", name), dependency)
            shipped = shipped_in(obtain(self._supply, release, f"{name}@{version}"))
        return _package(name, dependency, manifest, shipped)

    def _load_from_elsewhere(self, key: tuple[str, GitSource | TarballSource]) -> Package:
        name, source = key
        if known := self._known.get(source.text):
            release = release_of(place_in("", name), next(iter(known.values())))
        else:
            release = self._supply.resolve(source)
        tree = obtain(self._supply, release, name)
        self._supply.remember(release, tree)
        manifest = read_manifest(tree)
        dependency = Dependency(
            source=source.text,
            version=exact_version(manifest.text("version") or "") or "",
            commit=release.pin.commit,
            integrity=release.pin.integrity,
        )
        return _package(source.text, dependency, manifest, shipped_in(tree))


def _package(
    origin: str, dependency: Dependency, manifest: Manifest, shipped: dict[str, str]
) -> Package:
    def listed(key: str) -> tuple[str, ...]:
        value = manifest.data.get(key) or []
        values = value[:32] if isinstance(value, list) else [value]
        return tuple(each[:32] for each in values if isinstance(each, str) and each.isprintable())

    platforms = {key: listed(key) for key in ("os", "cpu", "libc")}
    return Package(origin, replace(dependency, **platforms), needs_of(manifest, shipped), shipped)
