"""Withdrawing a published version."""

from msgspec import Struct

from pipkg.author.publish.draft import split_release
from pipkg.author.publish.proposal import Proposal, Submitted
from pipkg.author.publish.session import Session
from pipkg.author.publish.target import EntryData, Target, registry_facts, registry_repository
from pipkg.base.config import Config
from pipkg.base.errors import NotFound, PipkgError, UsageError
from pipkg.base.http import Http
from pipkg.base.progress import Progress
from pipkg.base.text import did_you_mean, some
from pipkg.registry.changes import versions_of
from pipkg.registry.index import load_index


class Withdrawal(Struct, frozen=True):
    """There is no `proposal` if the version was yanked already."""

    id: str
    version: str
    entry: EntryData
    registry: str
    proposal: Proposal | None

    @property
    def reason(self) -> str:
        return str(versions_of(self.entry)[self.version]["yanked"]["reason"])

    @property
    def remaining(self) -> list[str]:
        return [name for name, item in versions_of(self.entry).items() if "yanked" not in item]

    def submit(self) -> Submitted:
        assert self.proposal
        body = f"Withdraws version `{self.version}` of `{self.id}`. The entry gives the reason."
        return self.proposal.submit(self.entry, body)


def plan_yank(config: Config, release: str, reason: str, progress: Progress) -> Withdrawal:
    package_id, version = split_release(release)
    if not reason.strip():
        raise UsageError("--reason is blank", "Say why: those who have it installed will read it.")
    if config.offline:
        raise UsageError(
            "a yank starts from the registry's entry on GitHub", "Leave out --offline."
        )
    facts = registry_facts(config)
    name = registry_repository(facts)
    target = Target(Session(progress), name, facts.private)
    before = target.entry(package_id)
    if before is None:
        guess = _guess(config, package_id) or "Check the name. "
        hint = guess + "If its pull request is still open, close that instead."
        raise NotFound(f"{package_id} is not in the registry {name}", hint)
    versions = versions_of(before)
    if version not in versions:
        raise NotFound(f"{package_id} has no version {version}", f"It has {some(versions)}.")
    if "yanked" in versions[version]:
        return Withdrawal(package_id, version, before, name, None)
    versions[version] = versions[version] | {"yanked": {"reason": reason.strip()}}
    after = before | {"versions": list(versions.values())}
    target.check(package_id, before, after)
    subject, title = f"yank/{package_id}@{version}", f"Yank {package_id} {version}"
    return Withdrawal(
        package_id, version, after, name, Proposal(target, package_id, subject, title)
    )


def _guess(config: Config, package_id: str) -> str:
    try:
        listed = load_index(config.registry, Http(config.cache)).listings
    except PipkgError:
        return ""
    return did_you_mean(package_id, listed.keys() - {package_id})
