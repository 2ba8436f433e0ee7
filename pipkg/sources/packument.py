"""A package's document in an npm registry, and how npm picks a version from it."""

from functools import cached_property
from typing import Any

from msgspec import Raw, Struct, field

from pipkg.base.errors import NotFound, TooLarge, Unavailable
from pipkg.base.formats import decode_reply
from pipkg.base.text import some
from pipkg.base.versions import exact_version, is_older, is_range, parse_version, satisfies
from pipkg.package.manifest import Manifest
from pipkg.sources.model import ANY_RELEASE, Preference, timestamp

MAX_PACKUMENT_BYTES = 96 * 1024**2
MAX_VERSIONS = 50_000
_MAX_MANIFEST_BYTES = 4 * 1024**2
_CHECK_REGISTRY = "Check the registry's address in .npmrc, and any proxy or login page before it."


class _Document(Struct):
    # Versions stay unparsed until one is looked at: a large document has thousands.
    versions: dict[str, Raw] = {}
    tags: dict[str, Raw] | None = field(name="dist-tags", default=None)
    time: dict[str, Raw] | None = None


class Packument:
    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        if data.count(b'":') > 80 * MAX_VERSIONS:
            raise TooLarge(f"the registry's record of {name} has too many fields", _CHECK_REGISTRY)
        self._document: _Document = self._decode(data, _Document)
        if len(self._document.versions) > MAX_VERSIONS:
            raise TooLarge(f"{name} has over {MAX_VERSIONS:,} versions", _CHECK_REGISTRY)

    def __contains__(self, version: str) -> bool:
        return version in self._document.versions

    def manifest(self, version: str) -> Manifest:
        return Manifest(self._field(self._document.versions, version, dict[str, Any]))

    def tagged(self, tag: str) -> str | None:
        version = self._field(self._document.tags, tag, Any)
        return version if isinstance(version, str) and version in self else None

    def published(self, version: str) -> float | None:
        return timestamp(self._field(self._document.time, version, Any))

    def pick(self, wanted: str, preference: Preference = ANY_RELEASE) -> str:
        """npm's choice: the `latest` tag if it fits, else the highest; deprecated ones last."""

        def admitted(version: str | None) -> bool:
            return version is not None and preference.admits(version, self.published(version))

        wanted = wanted.strip() or "*"
        if exact := exact_version(wanted):
            if exact in self and admitted(exact):
                return exact
            raise self._no_match(wanted)
        if tagged := self.tagged(wanted):
            if admitted(tagged):
                return tagged
            wanted = f"<={tagged}"
        latest = self.tagged("latest")
        fits = latest and (wanted == "*" or satisfies(latest, wanted))
        if latest and fits and admitted(latest) and not self.manifest(latest).text("deprecated"):
            return latest
        if not is_range(wanted):
            hint = f"Its tags are: {some(self._document.tags or ()) or 'none'}."
            raise NotFound(f"{self.name} has no tag `{wanted}`, and that is no range", hint)
        # Passing over the `latest` tag must not reach what its author has not promoted yet.
        ceiling = latest if fits and not admitted(latest) else None
        deprecated = None
        for version in self.newest_first:
            if satisfies(version, wanted) and admitted(version) and not is_older(ceiling, version):
                if not self.manifest(version).text("deprecated"):
                    return version
                deprecated = deprecated or version
        if last := deprecated or (latest if wanted == "*" and admitted(latest) else None):
            return last
        raise self._no_match(wanted)

    @cached_property
    def newest_first(self) -> list[str]:
        parsed = {text: v for text in self._document.versions if (v := parse_version(text))}
        return sorted(parsed, key=parsed.__getitem__, reverse=True)

    def _no_match(self, wanted: str) -> NotFound:
        hint = f"Its newest versions are: {some(self.newest_first) or 'none; it was unpublished'}."
        return NotFound(f"{self.name} has no version that matches `{wanted}`", hint)

    def _field(self, table: dict[str, Raw] | None, key: str, model: Any) -> Any:
        if not table or key not in table:
            return None
        if len(table[key]) > _MAX_MANIFEST_BYTES:
            raise TooLarge(
                f"the registry's record of {self.name}@{key} is over 4 MB", _CHECK_REGISTRY
            )
        return self._decode(table[key], model)

    def _decode(self, data: bytes | Raw, model: Any) -> Any:
        try:
            return decode_reply(data, model)
        except (ValueError, RecursionError) as error:
            message = f"the registry's reply for {self.name} is not package metadata: {error}"
            raise Unavailable(message, _CHECK_REGISTRY) from None
