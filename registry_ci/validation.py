"""Deciding a change to the registry. The change is data: nothing in it is run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from pipkg.base.concurrency import each
from pipkg.base.errors import PipkgError, Unavailable
from pipkg.base.formats import decode
from pipkg.registry.changes import check_change, versions_of
from pipkg.registry.entry import ENTRY_FOLDER, check_entry, entry_id, entry_path, parse_entry
from pipkg.sources.git import GitClient
from registry_ci.checkout import (
    PLACEHOLDER,
    SETTINGS_FILE,
    STRAY,
    BadFile,
    Checkout,
    claims_to_be_entry,
    entry_text,
    parse_settings,
)
from registry_ci.flags import flag_edit, flag_new_entry
from registry_ci.releases import Release, Review, new_releases, places_of, review
from registry_ci.survey import FETCHES_AT_ONCE
from registry_ci.verdict import Flag, NewVersion, NewYank, Problem, Verdict

MAX_ENTRIES = 300
MAX_NEW_VERSIONS = 300


class Proposal(Struct, frozen=True):
    """`read` gives a changed path's new bytes, or None if the file goes. It may raise BadFile."""

    author: str
    paths: Sequence[str]
    read: Callable[[str], bytes | None]
    is_member: Callable[[str], bool]


def validate(base: Checkout, proposal: Proposal, git: GitClient | None) -> Verdict:
    """Without `git`, sources go unchecked. An outage raises Unavailable."""
    return _Validation(base, proposal).run(git)


class _Validation:
    def __init__(self, base: Checkout, proposal: Proposal) -> None:
        self._base, self._proposal = base, proposal
        self._proposed: dict[str, dict[str, Any] | None] = {}
        self._problems: list[Problem] = []
        self._flags: list[Flag] = []
        self._yanks: list[NewYank] = []

    def run(self, git: GitClient | None) -> Verdict:
        ids = sorted(filter(None, map(entry_id, self._proposal.paths)))
        self._problems += _check_scope(self._proposal.paths)
        if SETTINGS_FILE in self._proposal.paths:
            self._check_settings()
        if self._within_limit(len(ids), MAX_ENTRIES, "entries"):
            for package_id in ids:
                self._read(package_id)
        releases = [release for each_id in self._proposed for release in self._judge(each_id)]
        reviews = [Review()] * len(releases)
        if self._within_limit(len(releases), MAX_NEW_VERSIONS, "new versions") and git:
            reviews = each(
                lambda r: review(git, r, self._base.settings.accepts), releases, FETCHES_AT_ONCE
            )
        versions = list(map(self._record, releases, reviews))
        problems = sorted(self._problems, key=lambda problem: problem.path)
        flags = sorted(self._flags, key=lambda flag: flag.path)
        return Verdict(not problems, ids, problems, flags, versions, self._yanks)

    def _within_limit(self, count: int, limit: int, things: str) -> bool:
        if count > limit:
            message = f"{count:,} {things} are over the limit of {limit}; split the change up"
            self._problems.append(Problem(ENTRY_FOLDER, message))
        return count <= limit

    def _check_settings(self) -> None:
        try:
            parse_settings(decode(self._proposal.read(SETTINGS_FILE) or b"", "it"), "it")
        except Unavailable:
            raise
        except PipkgError as error:
            self._problems.append(Problem(SETTINGS_FILE, f"{error.message}. {error.hint}".strip()))

    def _read(self, package_id: str) -> None:
        path = entry_path(package_id)
        try:
            data = self._proposal.read(path)
            text = None if data is None else entry_text(data)
        except BadFile as error:
            self._problems.append(Problem(path, error.message))
            return
        if text is None:
            self._proposed[package_id] = None
            return
        self._problems += (Problem(path, problem) for problem in check_entry(package_id, text))
        # `check_entry` has reported a file that does not parse.
        with suppress(PipkgError):
            self._proposed[package_id] = parse_entry(text)

    def _judge(self, package_id: str) -> list[Release]:
        """Apply the rules for changes, and give the versions that this one adds."""
        path, after = entry_path(package_id), self._proposed[package_id]
        try:
            before = self._base.entry(package_id)
        except PipkgError as error:
            message = f"a maintainer must first mend the registry's own copy: {error.message}"
            self._problems.append(Problem(path, message))
            return []
        author, is_member = self._proposal.author, self._proposal.is_member
        problems = check_change(
            package_id, before, after, author, is_member=is_member, entry_of=self._merged
        )
        self._problems += (Problem(path, problem) for problem in problems)
        if after is None:
            return []
        if before is None:
            flags = flag_new_entry(package_id, after, self._base.ids)
        else:
            flags = flag_edit(before, after)
        self._flags += (Flag(path, *flag) for flag in flags)
        self._yanks += _new_yanks(package_id, before, after)
        return list(new_releases(package_id, before, after))

    def _merged(self, package_id: str) -> dict[str, Any] | None:
        if package_id in self._proposed:
            return self._proposed[package_id]
        try:
            return self._base.entry(package_id)
        except PipkgError:
            return None

    def _record(self, release: Release, found: Review) -> NewVersion:
        path, prefix = entry_path(release.id), f"version {release.version}: "
        self._problems += (Problem(path, prefix + problem) for problem in found.problems)
        self._flags += (Flag(path, kind, prefix + message) for kind, message in found.flags)
        fork, original = release.entry.get("forkOf"), None
        if isinstance(fork, dict):
            place = places_of(self._merged(str(fork.get("id")))).get(str(fork.get("version")))
            original = place.url if place else None
        return NewVersion(release.id, release.version, release.place.url, found.facts, original)


def _new_yanks(
    package_id: str, before: dict[str, Any] | None, after: dict[str, Any]
) -> Iterator[NewYank]:
    published = versions_of(before)
    for version, item in versions_of(after).items():
        match item:
            case {"yanked": {"reason": str(reason)}} if "yanked" not in published.get(version, {}):
                yield NewYank(package_id, version, reason)


def _check_scope(paths: Sequence[str]) -> Iterator[Problem]:
    """A change that touches no entry is maintenance. Any other touches only entries."""
    if not any(map(claims_to_be_entry, paths)):
        return
    for path in paths:
        if claims_to_be_entry(path):
            if not entry_id(path):
                yield Problem(path, STRAY)
        elif path != PLACEHOLDER:
            yield Problem(path, "a change to entries may touch no other file; send this one apart")
