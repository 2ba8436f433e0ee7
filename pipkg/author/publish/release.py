"""Publishing one version of a package."""

import posixpath
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from pipkg.author.publish.checkout import Checkout, github_homes
from pipkg.author.publish.credentials import environment_tokens
from pipkg.author.publish.draft import FUTURE_COMMIT, Draft, Request
from pipkg.author.publish.forecast import exposed_addresses
from pipkg.author.publish.material import Material, bundle_material, pass_on, read_material
from pipkg.author.publish.proposal import Proposal, Submitted
from pipkg.author.publish.session import Session
from pipkg.author.publish.target import (
    EntryData,
    Target,
    refuse_problems,
    registry_facts,
    registry_repository,
)
from pipkg.author.publish.upload import Upload, refuse_if_kept_private, repository_name
from pipkg.base.config import Config
from pipkg.base.errors import NotFound, PipkgError, Unavailable, UsageError
from pipkg.base.progress import Progress
from pipkg.package.manifest import Manifest, read_manifest
from pipkg.package.tree import File, Tree
from pipkg.registry.changes import versions_of
from pipkg.registry.entry import check_entry, format_entry, newest_first
from pipkg.registry.index import RegistryFacts

_GITHUB = "https://github.com/"


class Release(Struct, frozen=True, kw_only=True):
    """What publishing would do. There is no `proposal` offline, or if it is `listed` already."""

    id: str
    version: str
    entry: EntryData
    material: Material
    private: bool
    registry: str | None
    before: EntryData | None = None
    upload: Upload | None = None
    proposal: Proposal | None = None
    listed: bool = False

    def submit(self) -> tuple[EntryData, Submitted]:
        """The entry as it was sent, and its pull request."""
        assert self.proposal
        newest, *older = self.entry["versions"]
        if self.upload:
            message = f"Release {self.id} {self.version}"
            newest = newest | {
                "commit": self.upload.push(message, self.entry.get("description", ""))
            }
        entry = self.entry | {"versions": [newest, *older]}
        place = posixpath.join(newest["commit"], quote(self.material.subdir or "")).rstrip("/")
        body = f"Version `{self.version}` of `{self.id}`: <{entry['repository']}/tree/{place}>"
        return entry, self.proposal.submit(entry, body)


def plan_release(
    config: Config, request: Request, progress: Progress, interactive: bool = False
) -> Release:
    """Check everything that can be checked, and change nothing."""
    if config.offline and not request.owner:
        raise UsageError("offline, pipkg cannot ask GitHub who you are", "Add --owner LOGIN.")
    if request.bundle:
        material = bundle_material(config, request.path, progress, interactive)
    else:
        material = read_material(config, request.path, progress)
    if material.checkout and request.repository:
        raise UsageError("a checkout is published from its own repository", "Leave out --repo.")
    facts = _facts(config, progress)
    material.check(facts, environment_tokens().values(), request.harmless, progress)
    draft = Draft(request, material.manifest, material.path)
    for disagreement in draft.disagreements():
        progress.warn(disagreement, "The registry may point that out to its reviewer.")
    pass_on(progress, exposed_addresses(material.tree, facts))
    planner = _Planner(config, request, material, draft, interactive)
    if config.offline:
        progress.note("Offline, the entry is shown as a new one, and ownership is not checked.")
        return planner.offline(facts)
    name = registry_repository(facts)
    return planner.online(Target(Session(progress), name, facts.private))


def _facts(config: Config, progress: Progress) -> RegistryFacts:
    try:
        return registry_facts(config)
    except Unavailable:
        # Online, a guess could send private code to a public place.
        if not config.offline:
            raise
    progress.note("The registry's index is not cached, so piwin's rules are applied.")
    return RegistryFacts()


class _Planner(Struct, frozen=True):
    config: Config
    request: Request
    material: Material
    draft: Draft
    interactive: bool

    def offline(self, facts: RegistryFacts) -> Release:
        owner, checkout = str(self.request.owner).lower(), self.material.checkout
        if checkout:
            home = checkout.pushed_to(self.config, self.interactive, None)
        else:
            home = self._upload_home(owner, None, facts.repository)
            self.draft.refuse_exposure(facts.private)
        entry = self.draft.new_entry(owner, _GITHUB + home, self.material.subdir)
        entry = self.draft.with_commit(entry, checkout.commit if checkout else FUTURE_COMMIT)
        package_id = f"{owner}/{self.draft.name}"
        refuse_problems(package_id, check_entry(package_id, format_entry(entry)))
        return Release(
            id=package_id,
            version=self.draft.version,
            entry=entry,
            material=self.material,
            private=facts.private,
            registry=facts.repository,
        )

    def online(self, target: Target) -> Release:
        session, draft, checkout = target.session, self.draft, self.material.checkout
        owner = self.request.owner or session.login
        package_id = f"{owner.lower()}/{draft.name}"
        before = target.entry(package_id)
        listed_home = before["repository"].removeprefix(_GITHUB) if before else None
        upload = None
        if checkout:
            home, commit = self._checkout_home(target, checkout, listed_home), checkout.commit
        else:
            draft.refuse_exposure(target.private)
            home = self._upload_home(owner, before, target.repository.full_name)
            if not (before or target.private or self.request.repository):
                refuse_if_kept_private(session, owner, draft.name)
            if self.material.is_bundle and not (before or target.private):
                _refuse_private_source(session, self.material.path)
            upload = Upload(target, home, self.material.tree)
            home, commit = listed_home or upload.name, upload.commit or FUTURE_COMMIT

        proposal = None
        if before and (taken := versions_of(before).get(draft.version)):
            same = upload.is_at(taken["commit"]) if upload else taken["commit"] == commit
            _refuse_reuse(package_id, taken, same, self.material)
            entry = before
        else:
            entry = draft.with_commit(self._entry(session, before, home), commit)
            target.check(package_id, before, entry)
            if upload:
                upload.check()
            title = f"{'Release' if before else 'Add'} {package_id} {draft.version}"
            proposal = Proposal(target, package_id, f"publish/{package_id}", title)
        return Release(
            id=package_id,
            version=draft.version,
            entry=entry,
            material=self.material,
            private=target.private,
            registry=target.repository.full_name,
            before=before,
            upload=upload,
            proposal=proposal,
            listed=proposal is None,
        )

    def _entry(self, session: Session, before: EntryData | None, home: str) -> EntryData:
        subdir = self.material.subdir
        if not before:
            return self.draft.new_entry(session.login, _GITHUB + home, subdir)
        listed = before["repository"].removeprefix(_GITHUB), before.get("subdir")
        if (home, subdir) != listed:
            there, here = ("/".join(filter(None, place)) for place in (listed, (home, subdir)))
            raise PipkgError(
                f"that name is published from {there}, not from {here}",
                "An entry cannot move. Publish from a checkout of it, or choose another --name.",
            )
        return self.draft.next_entry(before, _last_manifest(session, before))

    def _checkout_home(self, target: Target, checkout: Checkout, listed: str | None) -> str:
        session = target.session
        name = checkout.pushed_to(self.config, self.interactive, listed)
        repository = session.repository(name)
        if not target.private and (not repository or repository.private):
            raise PipkgError(
                f"{name} is not public, but the registry {target.repository.full_name} is",
                "Make it public, or set PIPKG_REGISTRY to your private registry.",
            )
        if not repository:
            raise NotFound(f"{session.login} cannot see {name}", "Check the token's access.")
        if not session.may_push(repository):
            session.progress.warn(
                f"{session.login} cannot push to {name}", "An entry's repository can never change."
            )
        # An entry keeps the address that it has, though the repository be renamed.
        if listed and (old := session.repository(listed)) and old.full_name == repository.full_name:
            return listed
        return repository.full_name

    def _upload_home(self, owner: str, before: EntryData | None, registry: str | None) -> str:
        if not before:
            name = self.request.repository or repository_name(self.draft.name, registry)
            return f"{owner}/{name}"
        home: str = before["repository"].removeprefix(_GITHUB)
        if (self.request.repository or "").lower() not in ("", home.lower().partition("/")[2]):
            raise UsageError(f"that name is published from {home}", "Leave out --repo.")
        return home


def _refuse_private_source(session: Session, path: Path) -> None:
    """A bundle holds the code of the checkout that it is made from."""
    homes = github_homes(path)
    if homes and all(not found or found.private for found in map(session.repository, homes)):
        raise PipkgError(
            f"{homes[0]} is not public, and its bundle would be",
            "Set PIPKG_REGISTRY to your private registry. To make the code public, run "
            "`pipkg pack --bundle` and publish its output.",
        )


def _refuse_reuse(package_id: str, taken: EntryData, same: bool, material: Material) -> None:
    if "yanked" in taken or not same:
        state = "was yanked" if "yanked" in taken else "is already published, from other files"
        hint = f"A version is never reused. {material.how_to_release}"
        raise PipkgError(f"{package_id} {taken['version']} {state}", hint)


def _last_manifest(session: Session, entry: EntryData) -> Manifest:
    repository = session.repository(entry["repository"].removeprefix(_GITHUB))
    path = posixpath.join(entry.get("subdir", ""), "package.json")
    # An entry that was edited by hand may list its versions in any order.
    data = repository and session.read(
        repository, path, newest_first(entry["versions"])[0]["commit"]
    )
    return read_manifest(Tree({"package.json": File.of(data)} if data else {}))
