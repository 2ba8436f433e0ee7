"""Writing an entry from package.json and what the author says on the command line."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import fields

from pipkg.author.publish.target import REPOSITORY_NAME_PATTERN, EntryData
from pipkg.base.errors import PipkgError, UsageError
from pipkg.package.manifest import Manifest, is_text_list
from pipkg.registry import javascript
from pipkg.registry.entry import Entry
from pipkg.registry.fields import MAX_KEYWORD_LENGTH, MAX_KEYWORDS, matches, quoted
from pipkg.registry.index import ID_PATTERN, NAME_PATTERN, OWNER_PATTERN, VERSION_PATTERN

# Stands in for the commit of files that have yet to be uploaded.
FUTURE_COMMIT = "0" * 40
_KEY_ORDER = [field.encode_name for field in fields(Entry) if field.name != "schema"]
_FROM_MANIFEST = ("description", "keywords", "homepage")


class Request(Struct, frozen=True):
    """The author's choices. What is None comes from package.json, or from GitHub."""

    path: Path
    owner: str | None = None
    name: str | None = None
    version: str | None = None
    license: str | None = None
    fork_of: str | None = None
    repository: str | None = None
    harmless: list[str] = []
    bundle: bool = False

    def __post_init__(self) -> None:
        if self.owner is not None and not matches(OWNER_PATTERN, self.owner.lower()):
            raise UsageError(f"{quoted(self.owner)} is not a GitHub login", "Correct --owner.")
        if self.repository is not None and not matches(REPOSITORY_NAME_PATTERN, self.repository):
            hint = "Give --repo the name alone; --owner says whose it is."
            raise UsageError(f"{quoted(self.repository)} is not a repository's name", hint)
        if self.fork_of is not None:
            split_release(self.fork_of)


def split_release(text: str) -> tuple[str, str]:
    """The id and version of OWNER/NAME@VERSION."""
    package_id, _, version = text.removeprefix("registry:").partition("@")
    if not matches(ID_PATTERN, package_id.lower()) or not matches(VERSION_PATTERN, version):
        message = f"{quoted(text)} does not name one version of a registry package"
        raise UsageError(message, "Write OWNER/NAME@VERSION.")
    return package_id.lower(), version


class Draft:
    """`name` is the second half of the id, and `title` is the name as people see it."""

    def __init__(self, request: Request, manifest: Manifest, path: Path) -> None:
        self._request, self._manifest = request, manifest
        own = path.name if path.is_dir() else path.stem
        self.title = request.name or (manifest.text("name") or own).rpartition("/")[2]
        slug = "-".join(re.findall("[a-z0-9]+", self.title.lower()))
        self.name = self.title if matches(NAME_PATTERN, self.title) else slug
        if not matches(NAME_PATTERN, self.name) or "/" in self.title:
            hint = "Give --name, with up to 64 letters a-z, digits and hyphens."
            raise UsageError(f"no registry name can be made of {quoted(self.title)}", hint)
        self.version = request.version or manifest.text("version") or ""
        if not self.version:
            raise _missing("version", "version", "0.1.0")

    def new_entry(self, author: str, repository: str, subdir: str | None) -> EntryData:
        place = {"repository": repository} | ({"subdir": subdir} if subdir else {})
        blank = {"name": self.title, "owners": [author.lower()], **place, "versions": []}
        return self.next_entry(blank, Manifest({}))

    def next_entry(self, before: EntryData, last_manifest: Manifest) -> EntryData:
        """A field follows package.json unless someone has reworded it in the registry."""
        entry, last, now = dict(before), _described(last_manifest), _described(self._manifest)
        for key in _FROM_MANIFEST:
            if entry.get(key) == last.get(key):
                entry = _with(entry, key, now.get(key))
        licence = self._request.license or self._manifest.text("license") or entry.get("license")
        if not licence:
            raise _missing("licence", "license", "MIT")
        entry = _with(entry, "license", licence)
        if self._request.fork_of:
            original, version = split_release(self._request.fork_of)
            entry = _with(entry, "forkOf", {"id": original, "version": version})
        return entry

    def with_commit(self, entry: EntryData, commit: str) -> EntryData:
        return entry | {
            "versions": [{"version": self.version, "commit": commit}, *entry["versions"]]
        }

    def refuse_exposure(self, private: bool) -> None:
        """For files that would be uploaded."""
        if self._manifest.data.get("private") is True and not private:
            raise PipkgError(
                'package.json says "private": true, and this would make its files public',
                "Set PIPKG_REGISTRY to your private registry, or remove that line.",
            )

    def disagreements(self) -> list[str]:
        given = {"version": self._request.version, "license": self._request.license}
        return [
            f"--{key} says {value}, but package.json says {declared}"
            for key, value in given.items()
            if value and (declared := self._manifest.text(key)) and declared != value
        ]


def _missing(noun: str, key: str, example: str) -> PipkgError:
    hint = f"Add `{key}` to package.json, or publish with an option such as `--{key} {example}`."
    return PipkgError(f"the package has no {noun}", hint)


def _described(manifest: Manifest) -> EntryData:
    listed = manifest.data.get("keywords")
    words = (word.strip() for word in listed) if listed and is_text_list(listed) else ()
    keywords = [w for w in dict.fromkeys(words) if 0 < javascript.length(w) <= MAX_KEYWORD_LENGTH]
    homepage = manifest.text("homepage") or ""
    found = {
        "description": (manifest.text("description") or "").strip(),
        "keywords": keywords[:MAX_KEYWORDS],
        "homepage": homepage if homepage.startswith("https://") else "",
    }
    return {key: value for key, value in found.items() if value}


def _with(entry: EntryData, key: str, value: object) -> EntryData:
    """Set or (for None) remove a key. A new one goes in its usual place, and no other moves."""
    if value is None:
        return {name: kept for name, kept in entry.items() if name != key}
    if key in entry:
        return entry | {key: value}
    items, later = list(entry.items()), _KEY_ORDER[_KEY_ORDER.index(key) :]
    place = next(position for position, (name, _) in enumerate(items) if name in later)
    return dict([*items[:place], (key, value), *items[place:]])
