"""The rules for an entry's fields. Each check yields every problem that it finds."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from pipkg.base.text import did_you_mean
from pipkg.base.versions import COMMIT_PATTERN
from pipkg.registry import javascript
from pipkg.registry.index import ID_PATTERN, OWNER_PATTERN, VERSION_PATTERN

REPOSITORY_PATTERN = r"https://github\.com/[A-Za-z0-9-]+/(?!.*\.[gG][iI][tT]$)[A-Za-z0-9._-]+"
_SEGMENT = r"(?!\.\.?(?:/|$))[^/\\\x00-\x1f]+"
SUBDIR_PATTERN = f"{_SEGMENT}(?:/{_SEGMENT})*"
TEXT_LIMITS = {"name": 80, "description": 500, "license": 64}
MAX_KEYWORDS = 20
MAX_KEYWORD_LENGTH = 40

_REQUIRED = ("name", "owners", "repository", "license", "versions")
_OPTIONAL = ("$schema", "description", "subdir", "keywords", "homepage", "forkOf")
_A_VERSION = "a version of up to 64 letters, digits, dots, dashes and pluses"
_A_LOGIN = "a GitHub login in lower case"
_SHAPES = {
    "repository": (REPOSITORY_PATTERN, "https://github.com/OWNER/REPO, with no .git or final /"),
    "subdir": (SUBDIR_PATTERN, "a relative path with no backslash, and no empty, . or .. part"),
    "homepage": ("(?s)https://.*", "an address that starts with https://"),
}


def matches(pattern: str, value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(pattern, value) is not None


def quoted(value: object) -> str:
    """A stranger's value, short enough for a message."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    text = javascript.stringify(value)
    return text if len(text) <= 80 else text[:79] + "…"


def check_fields(package_id: str, entry: dict[str, Any]) -> Iterator[str]:
    yield from check_keys("", entry, _REQUIRED, _OPTIONAL)
    for key, value in entry.items():
        if key in TEXT_LIMITS:
            yield from _check_text(key, value, TEXT_LIMITS[key])
        elif key in _SHAPES:
            yield from _check_shape(key, value, *_SHAPES[key])
        elif key == "owners":
            yield from _check_owners(value)
        elif key == "keywords":
            yield from _check_keywords(value)
        elif key == "forkOf":
            yield from _check_fork(package_id, value)
        elif key == "versions":
            yield from _check_versions(value)


def check_keys(
    prefix: str, table: dict[str, Any], required: Collection[str], optional: Collection[str] = ()
) -> Iterator[str]:
    for key in required:
        if key not in table:
            yield f"`{prefix}{key}` is missing"
    unknown = [key for key in table if key not in required and key not in optional]
    for position, key in enumerate(unknown):
        # Guessing is slow, and a file may hold any number of keys.
        guess = did_you_mean(key.lower(), [*required, *optional]) if position < 10 else ""
        yield f"unknown key {quoted(prefix + key)}" + (f". {guess.strip()}" if guess else "")


def _check_text(label: str, value: object, limit: int) -> Iterator[str]:
    if not _is_text(value):
        yield f"`{label}` must be text that is not blank, not {quoted(value)}"
    elif (size := javascript.length(str(value))) > limit:
        yield f"`{label}` has {size:,} characters, over the limit of {limit} (an emoji counts as 2)"


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip(javascript.SPACE))


def _check_shape(label: str, value: object, pattern: str, shape: str) -> Iterator[str]:
    if not matches(pattern, value):
        yield f"`{label}` must be {shape}, not {quoted(value)}"


def _check_owners(owners: object) -> Iterator[str]:
    if not isinstance(owners, list) or not owners:
        yield "`owners` must be a list of at least one GitHub login"
        return
    for position, owner in enumerate(owners):
        yield from _check_shape(f"owners[{position}]", owner, OWNER_PATTERN, _A_LOGIN)


def _check_keywords(keywords: object) -> Iterator[str]:
    if not isinstance(keywords, list) or len(keywords) > MAX_KEYWORDS:
        yield f"`keywords` must be a list of at most {MAX_KEYWORDS} words"
        return
    for position, keyword in enumerate(keywords):
        yield from _check_text(f"keywords[{position}]", keyword, MAX_KEYWORD_LENGTH)


def _check_fork(package_id: str, fork: object) -> Iterator[str]:
    if not isinstance(fork, dict):
        yield "`forkOf` must be an object with an `id` and a `version`"
        return
    yield from check_keys("forkOf.", fork, ("id", "version"))
    if "id" in fork:
        yield from _check_shape("forkOf.id", fork["id"], ID_PATTERN, "owner/name in lower case")
    if "version" in fork:
        yield from _check_shape("forkOf.version", fork["version"], VERSION_PATTERN, _A_VERSION)
    if fork.get("id") == package_id:
        yield "`forkOf.id` names the entry itself"


def _check_versions(versions: object) -> Iterator[str]:
    if not isinstance(versions, list) or not versions:
        yield "`versions` must be a list of at least one version"
        return
    for position, item in enumerate(versions):
        if isinstance(item, dict):
            yield from _check_version(f"versions[{position}].", item)
        else:
            yield f"`versions[{position}]` must be an object with a `version` and a `commit`"
    names = (item.get("version") for item in versions if isinstance(item, dict))
    for name, count in Counter(name for name in names if isinstance(name, str)).items():
        if count > 1:
            yield f"version {quoted(name)} is listed {count} times"


def _check_version(prefix: str, item: dict[str, Any]) -> Iterator[str]:
    yield from check_keys(prefix, item, ("version", "commit"), ("publishedAt", "yanked"))
    if "version" in item:
        yield from _check_shape(prefix + "version", item["version"], VERSION_PATTERN, _A_VERSION)
    if "commit" in item:
        shape = "a full 40-hex commit in lower case"
        yield from _check_shape(prefix + "commit", item["commit"], COMMIT_PATTERN, shape)
    if "publishedAt" in item and not javascript.is_date(item["publishedAt"]):
        given = quoted(item["publishedAt"])
        yield f"`{prefix}publishedAt` must be a date such as 2026-09-01T12:00:00Z, not {given}"
    if "yanked" in item:
        yank = item["yanked"]
        if not isinstance(yank, dict) or not _is_text(yank.get("reason")):
            yield f"`{prefix}yanked` must be an object with a `reason` that is not blank"
