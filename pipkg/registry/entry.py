"""A registry entry: its shape, its place, its exact bytes and the order of its versions.

The models are what the JSON Schemas are made from. Entries are edited as plain dicts, which keep
their key order, and judged by `check_entry`, which reports every problem and not only the first.
"""

import re
from collections.abc import Iterable
from itertools import zip_longest
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field

from pipkg.base.errors import PipkgError
from pipkg.base.formats import parse_json
from pipkg.base.versions import COMMIT_PATTERN
from pipkg.registry import fields, javascript
from pipkg.registry.index import (
    ID_PATTERN,
    OWNER_PATTERN,
    VERSION_PATTERN,
    RegistryFacts,
    VersionFacts,
)

ENTRY_FOLDER = "extensions"
MAX_ENTRY_BYTES = 1024**2
_NOT_BLANK = f"[^{javascript.SPACE}]"
_COMPARABLE = r"([0-9]+(?:\.[0-9]+){0,2})(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?"

_Id = Annotated[str, Meta(pattern=f"^{ID_PATTERN}$")]
_Login = Annotated[str, Meta(pattern=f"^{OWNER_PATTERN}$")]
_Version = Annotated[str, Meta(pattern=f"^{VERSION_PATTERN}$")]
_Text = Annotated[str, Meta(pattern=_NOT_BLANK)]
_Keyword = Annotated[_Text, Meta(max_length=fields.MAX_KEYWORD_LENGTH)]


class Yank(Struct):
    """A yanked version stays listed, but cannot be installed. A yank is permanent."""

    reason: _Text


class ForkOf(Struct, forbid_unknown_fields=True):
    """The entry and version that this is a modified copy of."""

    id: _Id
    version: _Version


class EntryVersion(Struct, rename="camel", forbid_unknown_fields=True):
    """Once merged, a version can only gain a yank."""

    version: _Version
    commit: Annotated[str, Meta(pattern=f"^{COMMIT_PATTERN}$")]
    published_at: Annotated[str | int, Meta(description="An ISO 8601 date.")] | UnsetType = UNSET
    yanked: Yank | UnsetType = UNSET


class _Described(Struct, kw_only=True, rename="camel"):
    name: Annotated[_Text, Meta(max_length=fields.TEXT_LIMITS["name"])]
    description: (
        Annotated[_Text, Meta(max_length=fields.TEXT_LIMITS["description"])] | UnsetType
    ) = UNSET
    owners: Annotated[list[_Login], Meta(min_length=1)]
    repository: Annotated[str, Meta(pattern=f"^{fields.REPOSITORY_PATTERN}$")]
    subdir: Annotated[str, Meta(pattern=f"^{fields.SUBDIR_PATTERN}$")] | UnsetType = UNSET
    license: Annotated[_Text, Meta(max_length=fields.TEXT_LIMITS["license"])]
    keywords: Annotated[list[_Keyword], Meta(max_length=fields.MAX_KEYWORDS)] | UnsetType = UNSET
    homepage: Annotated[str, Meta(pattern="^https://")] | UnsetType = UNSET
    fork_of: ForkOf | UnsetType = UNSET


class Entry(_Described, kw_only=True, forbid_unknown_fields=True):
    """One package in a registry: the file extensions/OWNER/NAME.json."""

    versions: Annotated[list[EntryVersion], Meta(min_length=1)]
    schema: Any = field(default=UNSET, name="$schema")


class PublishedVersion(EntryVersion, forbid_unknown_fields=False):
    pipkg: VersionFacts | UnsetType = UNSET


class PublishedEntry(_Described, kw_only=True):
    """An entry with its id, newest version first."""

    id: _Id
    versions: Annotated[list[PublishedVersion], Meta(min_length=1)]


class PublishedIndex(Struct, rename="camel"):
    """A registry's index.json. piwin's clients ignore the `pipkg` keys."""

    schema_version: Literal[1]
    generated_at: str
    extensions: list[PublishedEntry]
    pipkg: RegistryFacts | UnsetType = UNSET


def entry_path(package_id: str) -> str:
    return f"{ENTRY_FOLDER}/{package_id}.json"


def entry_id(path: str) -> str | None:
    """The id whose entry lies at this path, if the path is well formed."""
    match = re.fullmatch(rf"{ENTRY_FOLDER}/({ID_PATTERN})\.json", path)
    return match[1] if match else None


def format_entry(entry: dict[str, Any]) -> str:
    """The text that the registry wants. Write it as UTF-8, with no newline translation."""
    return javascript.stringify(entry) + "\n"


def parse_entry(text: str) -> dict[str, Any]:
    entry = parse_json(text.removeprefix("\ufeff"), "the file")
    if not isinstance(entry, dict):
        raise PipkgError(f"the file must hold a JSON object, not {fields.quoted(entry)}")
    return entry


def check_entry(package_id: str, text: str) -> list[str]:
    """Every problem of one entry file: its id, its fields and its formatting."""
    problems = []
    if not fields.matches(ID_PATTERN, package_id):
        shape = "OWNER/NAME, each of lower-case letters, digits and dashes"
        problems.append(f"the id in its path must be {shape}, not {fields.quoted(package_id)}")
    if len(text) > MAX_ENTRY_BYTES:
        return [*problems, "the file is larger than 1 MB"]
    try:
        entry = parse_entry(text)
    except PipkgError as error:
        return [*problems, error.message]
    return [
        *problems,
        *fields.check_fields(package_id, entry),
        *_check_format(package_id, text, entry),
    ]


def newest_first(versions: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """A version that cannot be compared, such as `v1` or `1.2.3.4`, keeps its place."""
    ranked = [(version_rank(item["version"]), item) for item in versions]
    ordered = iter(sorted((pair for pair in ranked if pair[0]), key=lambda p: p[0], reverse=True))
    return [next(ordered)[1] if rank else item for rank, item in ranked]


def version_rank(version: str) -> tuple[Any, ...]:
    """A sort key by semver precedence, with missing numbers as 0. Empty if there is none."""
    match = re.fullmatch(_COMPARABLE, version)
    if not match:
        return ()
    numbers = [*map(int, match[1].split(".")), 0, 0][:3]
    labels = match[2].split(".") if match[2] else []
    return numbers, not labels, [(0, int(x)) if x.isdigit() else (1, x) for x in labels]


def _check_format(package_id: str, text: str, entry: dict[str, Any]) -> Iterable[str]:
    if text.startswith("\ufeff"):
        yield "the file starts with a byte order mark (BOM); save it as plain UTF-8"
    try:
        wanted = javascript.stringify(entry)
    except ValueError as error:
        yield f"the file is {error}"
        return
    given = text.removeprefix("\ufeff").replace("\r\n", "\n").rstrip(javascript.SPACE)
    if given == wanted:
        return
    pairs = enumerate(zip_longest(given.split("\n"), wanted.split("\n"), fillvalue=""), 1)
    line, (found, right) = next((number, pair) for number, pair in pairs if pair[0] != pair[1])
    yield (
        f"the file is not in the registry's format: line {line} {_format_fault(found, right)}. "
        f"Run `registry-ci format {entry_path(package_id)}`."
    )


def _format_fault(found: str, right: str) -> str:
    if not found.strip():
        return "is blank"
    if "\r" in found:
        return "ends in a bare carriage return; use LF or CRLF"
    if found.rstrip() == right:
        return "has spaces at its end"
    if found.strip() == right.strip():
        tabs = ", not tabs" if "\t" in found else ""
        return f"must be indented by {len(right) - len(right.lstrip())} spaces{tabs}"
    rule = "one value to a line, no repeated key, no needless escape"
    return f"must read `{right.strip()[:100]}` ({rule})"
