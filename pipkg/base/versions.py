"""npm's versions and ranges, and git's commits."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from semver import Version

COMMIT_PATTERN = "[0-9a-f]{40}"
MAX_VERSION_LENGTH = 256
MAX_RANGE_LENGTH = 1024
_EXACT = r"[=v\s]*([0-9]+\.[0-9]+\.[0-9]+(?:-[0-9A-Za-z.-]+)?)(?:\+[0-9A-Za-z.-]+)?\s*"


def exact_version(text: str) -> str | None:
    """`1.2.3`, if the text names that one version."""
    match = len(text) <= MAX_VERSION_LENGTH and re.fullmatch(_EXACT, text)
    return match[1] if match else None


@cache
def parse_version(text: str) -> Version | None:
    from semver import Version

    try:
        return Version.parse(exact_version(text) or "")
    except ValueError:
        return None


def is_older(version: str | None, than: str | None) -> bool:
    """False too when either is missing or cannot be compared."""
    first, second = parse_version(version or ""), parse_version(than or "")
    return first is not None and second is not None and first < second


def is_range(text: str) -> bool:
    return _parse_range(text) is not None


def satisfies(version: str, wanted: str, *, prereleases: bool = False) -> bool:
    """A range takes only prereleases of the versions that it names, or with `prereleases` any."""
    exact = exact_version(version)
    if exact is None:
        return False
    if pinned := exact_version(wanted):
        return exact == pinned
    accepted = _parse_range(wanted)
    if accepted is None:
        return False
    from nodesemver import make_semver

    try:
        # Given text, the library would also compare a prerelease as if it were the release.
        return bool(accepted.test(make_semver(exact, loose=False), include_prerelease=prereleases))
    except ValueError:
        return False


@cache
def _parse_range(text: str) -> Any:
    import nodesemver

    if len(text) > MAX_RANGE_LENGTH:
        return None
    try:
        # The library's patterns take quadratic time on runs of blanks.
        return nodesemver.make_range(" ".join(text.split()), loose=False)
    except (ValueError, TypeError, AttributeError):
        return None
