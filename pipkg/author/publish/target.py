"""The registry that a change is meant for."""

import os
import re
from typing import Any

from pipkg.author.publish.session import Session
from pipkg.base.config import DEFAULT_REGISTRY, Config
from pipkg.base.errors import NotFound, PipkgError
from pipkg.base.formats import decode
from pipkg.base.http import Http
from pipkg.registry.changes import check_change, is_open_to_all, owners_of
from pipkg.registry.entry import check_entry, entry_path, format_entry, parse_entry
from pipkg.registry.fields import check_fields
from pipkg.registry.index import RegistryFacts, load_index, public_address

PIWIN_REPOSITORY = "mimimaster/piwin-extensions"
REPOSITORY_NAME_PATTERN = r"(?!\.\.?$)[A-Za-z0-9._-]{1,100}"
_PIWIN_INDEXES = (DEFAULT_REGISTRY, "https://mimimaster.github.io/piwin-extensions/index.json")

EntryData = dict[str, Any]


def is_piwins(repository: str | None) -> bool:
    return (repository or "").lower() == PIWIN_REPOSITORY


def registry_facts(config: Config) -> RegistryFacts:
    """piwin's index says nothing of itself, and only for it is anything assumed."""
    if public_address(config.registry) in _PIWIN_INDEXES:
        return RegistryFacts(repository=PIWIN_REPOSITORY)
    return load_index(config.registry, Http(config.cache, offline=config.offline)).facts


def registry_repository(facts: RegistryFacts) -> str:
    chosen = os.environ.get("PIPKG_REGISTRY_REPO", "").strip()
    name = chosen or facts.repository
    hint = "Set PIPKG_REGISTRY_REPO to the registry's OWNER/REPO on GitHub."
    if not name:
        hint += " Its maintainers can set `repository` in registry.toml, and build again."
        raise PipkgError("the registry's index names no repository for pull requests", hint)
    if not re.fullmatch(f"[A-Za-z0-9_-]+/{REPOSITORY_NAME_PATTERN}", name):
        origin = "PIPKG_REGISTRY_REPO" if chosen else "the repository in the registry's index"
        raise PipkgError(f"{origin} is not of the form OWNER/REPO", hint)
    if facts.private and is_piwins(name):
        raise PipkgError(f"the registry is private, but {name} is piwin's public one", hint)
    return name


def refuse_problems(
    package_id: str, problems: list[str], step: str = "Correct that and try again."
) -> None:
    if problems:
        message = f"the registry would refuse this change to {package_id}"
        raise PipkgError(message, f"Nothing was sent. {step}", problems)


class Target:
    """The registry's repository as it stands at its head, which is newer than any index."""

    def __init__(self, session: Session, name: str, private: bool) -> None:
        self.session = session
        session.need_scope("to open a pull request", "repo" if private else "public_repo")
        repository = session.repository(name)
        head = repository and session.tip(repository)
        if not repository or not head:
            raise NotFound(
                f"{session.login} can see no registry at {name} on GitHub",
                "Check PIPKG_REGISTRY_REPO. A private one needs access, and the repo scope.",
            )
        if repository.archived:
            raise PipkgError(f"the registry {name} is archived", "Ask its maintainers for another.")
        if private and not repository.private:
            raise PipkgError(
                f"the registry is private, but anyone could read a pull request to {name}",
                "Check PIPKG_REGISTRY_REPO, or ask its maintainers to make the repository private.",
            )
        self.repository, self.head, self.private = repository, head, repository.private

    def entry(self, package_id: str) -> EntryData | None:
        path = entry_path(package_id)
        data = self.session.read(self.repository, path, self.head)
        if data is None:
            return None
        try:
            entry = parse_entry(decode(data, "the file"))
            problems = list(check_fields(package_id, entry))
        except PipkgError as error:
            problems = [error.message]
        if problems:
            message = f"{path} in {self.repository.full_name} is not valid"
            raise PipkgError(message, "Ask the registry's maintainers to mend it.", problems)
        return entry

    def check(self, package_id: str, before: EntryData | None, after: EntryData) -> None:
        """Apply the rules that the registry's own job will."""
        problems = check_entry(package_id, format_entry(after)) + check_change(
            package_id,
            before,
            after,
            self.session.login,
            is_member=self._is_member,
            entry_of=self.entry,
        )
        if before and self.session.login.lower() not in owners_of(before):
            step = "Ask one of its owners to do this, or to add you to `owners` in the entry."
            refuse_problems(package_id, problems, step)
        refuse_problems(package_id, problems)

    def _is_member(self, organisation: str) -> bool:
        if is_open_to_all(organisation, self.repository.full_name, self.repository.private):
            return True
        return self.session.is_public_member(organisation)
