"""Where each installed package could go: asks its source, and downloads no package."""

import time
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pipkg.base.errors import NotFound, PipkgError, Unavailable
from pipkg.base.versions import exact_version, is_older, parse_version
from pipkg.manage.candidate import check_reach
from pipkg.manage.workspace import Installed, Workspace
from pipkg.scope.history import History
from pipkg.scope.lockfile import Locked
from pipkg.sources.fetcher import Fetcher
from pipkg.sources.model import (
    GitSource,
    LocalSource,
    NpmSource,
    Preference,
    RegistrySource,
    Release,
)
from pipkg.sources.parse import source_of

Status = Literal["current", "outdated", "pinned", "cooling", "skipped", "withdrawn", "unknown"]
Withdrawal = Literal["yanked", "deprecated"]


class Prospect(Struct):
    installed: Installed
    # The newest release that the source text allows, and the newest of all.
    # Either is None when every such release was yanked.
    allowed: str | None
    latest: str | None
    # What `update` would take now, and the newest that it would take if nothing held it back.
    update: Release | None = None
    newest: Release | None = None
    # When `newest` leaves the cool-down.
    clears_at: float | None = None
    rolled_back: bool = False
    # The source text that would move a pin to `latest`.
    beyond: str | None = None
    notice: str | None = None
    skipped: frozenset[str] = frozenset()

    @property
    def status(self) -> Status:
        if self.update:
            return "outdated"
        if self.newest:
            return "skipped" if self.rolled_back else "cooling"
        if self.notice:
            return "withdrawn"
        return "pinned" if self.beyond else "current"

    @property
    def withdrawal(self) -> Withdrawal | None:
        """What has become of the installed release."""
        if not self.notice:
            return None
        return "yanked" if self.installed.locked.repository else "deprecated"


def look_ahead(workspace: Workspace, installed: Installed, history: History) -> Prospect:
    locked, source = installed.locked, source_of(installed.locked)
    check_reach(installed.scope, source)
    if workspace.config.offline and not isinstance(source, LocalSource):
        raise Unavailable(f"{installed.name} was not checked", "Run this without --offline.")
    fetcher = workspace.supply(installed.scope).fetcher
    skipped = frozenset(history.skipped.get(installed.name, ()))
    prospect = Prospect(installed, locked.label, locked.label, skipped=skipped)
    if isinstance(source, NpmSource | RegistrySource):
        _look_at_versions(prospect, fetcher, source, skipped)
    elif isinstance(source, GitSource) and not locked.branch:
        _look_past_git_pin(prospect, fetcher, source)
    elif isinstance(source, GitSource | LocalSource):
        release = fetcher.resolve(source)
        mark = release.pin.commit or (release.tree.digest if release.tree else "")
        if mark != locked.mark:
            prospect.allowed = prospect.latest = mark.rpartition("-")[2][:7]
            prospect.newest, prospect.rolled_back = release, mark in skipped
            prospect.update = None if prospect.rolled_back else release
    return prospect


def pinned_source(locked: Locked) -> str | None:
    """The source text that keeps `update` at this release. A local path has none."""
    match source := source_of(locked):
        case NpmSource() | RegistrySource():
            return f"{source.identity}@{locked.version}"
        case GitSource():
            return replace(source, ref=locked.commit).text
    return None


def _look_at_versions(
    prospect: Prospect,
    fetcher: Fetcher,
    source: NpmSource | RegistrySource,
    skipped: frozenset[str],
) -> None:
    locked, min_age = prospect.installed.locked, fetcher.config.min_age
    if isinstance(source, NpmSource):
        pinned, unpinned = exact_version(source.wanted), replace(source, wanted="")
        packument = fetcher.npm.packument(source.name)
        order = []
        if locked.version and locked.version in packument:
            prospect.notice = fetcher.npm.release(source, locked.version).notice
    else:
        pinned, unpinned = source.version, replace(source, version=None)  # type: ignore[assignment]
        listing = fetcher.registry.index(source.index).find(source.id)
        order = [listed.version for listed in listing.versions]
        if listed := fetcher.registry.listed(source, locked.version or ""):
            prospect.notice = listed.notice
        if not listing.candidates():
            prospect.allowed = prospect.latest = None
            return

    def is_newer(release: Release) -> bool:
        version = release.pin.version
        if parse_version(version or "") and parse_version(locked.version or ""):
            return is_older(locked.version, version)
        # A registry version need not be semver; then the index's order decides.
        return version in order[: order.index(locked.version)] if locked.version in order else True

    latest = fetcher.resolve(unpinned)
    newest = None if pinned else fetcher.resolve(source)
    prospect.latest = latest.pin.version or ""
    if is_newer(latest) and (not newest or is_older(newest.pin.version, prospect.latest)):
        prospect.beyond = f"{unpinned.text}@{prospect.latest}" if pinned else unpinned.text
    if prospect.withdrawal == "yanked":
        prospect.allowed = newest.pin.version if newest else None
    if not newest or not is_newer(newest):
        return
    _check_same_home(locked, newest)
    prospect.allowed, prospect.newest = newest.pin.version or "", newest
    prospect.rolled_back = prospect.allowed in skipped
    if newest.published and min_age and newest.published + min_age > time.time():
        prospect.clears_at = newest.published + min_age
    try:
        ready = fetcher.resolve(
            source, Preference(time.time() - min_age if min_age else None, skipped)
        )
    except NotFound:
        return
    prospect.update = ready if is_newer(ready) else None


def _check_same_home(locked: Locked, release: Release) -> None:
    was, now = (locked.repository, locked.subdir), (release.pin.repository, release.pin.subdir)
    if was != now:
        old, new = (" ".join(filter(None, place)) for place in (was, now))
        raise PipkgError(
            f"the registry has moved {locked.source} from {old} to {new}",
            f"`update` never follows that. If you trust it, run `pipkg install {locked.source}`.",
        )


def _look_past_git_pin(prospect: Prospect, fetcher: Fetcher, source: GitSource) -> None:
    with fetcher.git.remote(source) as remote:
        refs = remote.refs("HEAD", "refs/tags/*")
    names = (name.removeprefix("refs/tags/") for name in refs)
    releases = {tag: v for tag in names if (v := parse_version(tag)) and not v.prerelease}
    if releases and parse_version(source.ref or ""):
        tag = max(releases, key=releases.__getitem__)
        if is_older(source.ref, tag):
            prospect.latest, prospect.beyond = tag, replace(source, ref=tag).text
    elif refs.get("HEAD", prospect.installed.locked.commit) != prospect.installed.locked.commit:
        prospect.latest, prospect.beyond = refs["HEAD"][:7], replace(source, ref=None).text
