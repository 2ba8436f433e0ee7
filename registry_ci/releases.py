"""The versions that a change adds, and what their sources hold."""

from bisect import bisect
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from pipkg.base.versions import COMMIT_PATTERN
from pipkg.registry.admission import publish_violations
from pipkg.registry.changes import versions_of
from pipkg.registry.entry import version_rank
from pipkg.registry.fields import REPOSITORY_PATTERN, SUBDIR_PATTERN, matches
from pipkg.registry.index import VERSION_PATTERN, VersionFacts
from pipkg.sources.git import GitClient
from registry_ci.flags import Flags, flag_gains, flag_source
from registry_ci.survey import BadSource, Place, Survey, is_reachable, survey


class Release(Struct, frozen=True):
    """`previous` is the published version that its users would update from."""

    id: str
    version: str
    entry: dict[str, Any]
    place: Place
    previous: tuple[str, Place] | None


class Review(Struct, frozen=True):
    facts: VersionFacts | None = None
    problems: list[str] = []
    flags: list[tuple[str, str]] = []


def places_of(entry: dict[str, Any] | None) -> dict[str, Place]:
    """Each version's place, where every field that leads there is well formed."""
    if not entry or not matches(REPOSITORY_PATTERN, entry.get("repository")):
        return {}
    if "subdir" in entry and not matches(SUBDIR_PATTERN, entry["subdir"]):
        return {}
    return {
        version: Place(entry["repository"], entry.get("subdir"), item["commit"])
        for version, item in versions_of(entry).items()
        if matches(VERSION_PATTERN, version) and matches(COMMIT_PATTERN, item.get("commit"))
    }


def new_releases(
    package_id: str, before: dict[str, Any] | None, after: dict[str, Any]
) -> Iterator[Release]:
    listed, published = versions_of(before), places_of(before)
    # What a yanked version could do is no precedent.
    live = [version for version in published if "yanked" not in listed[version]] or list(published)
    ascending = sorted(live, key=version_rank, reverse=True)[::-1]
    for version, place in places_of(after).items():
        if version not in listed:
            older = bisect(ascending, version_rank(version), key=version_rank)
            last = ascending[older - 1] if ascending else None
            previous = (last, published[last]) if last else None
            yield Release(package_id, version, after, place, previous)


def review(git: GitClient, release: Release, accepts: Literal["piwin", "any"]) -> Review:
    try:
        found = survey(git, release.place)
    except BadSource as error:
        return Review(problems=[error.message])
    problems = [
        f"{v.rule}: {'' if v.path == '.' else v.path + ': '}{v.message}. {v.fix}"
        for v in publish_violations(found.tree, found.report, accepts, is_folder=found.is_folder)
    ]
    flags = list(_flag(git, release, found)) if found.tree.whole else []
    return Review(found.facts, problems, flags)


def _flag(git: GitClient, release: Release, found: Survey) -> Flags:
    if not is_reachable(git, release.place):
        yield "unreachable", "no branch or tag reaches its commit, which may come from a fork"
    if release.previous and found.facts.capabilities:
        version, place = release.previous
        try:
            yield from flag_gains(found, version, survey(git, place).facts.capabilities)
        except BadSource as error:
            yield "capability", f"cannot be compared with {version}: {error.message}"
    yield from flag_source(release.version, release.entry, found)
