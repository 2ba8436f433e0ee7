"""The pull request that changes one entry."""

import re
from typing import Literal

from msgspec import Struct

from pipkg.author.publish.api import RUN_AGAIN, Refused
from pipkg.author.publish.session import Done, Repository
from pipkg.author.publish.target import EntryData, Target
from pipkg.base.errors import PipkgError
from pipkg.registry.entry import entry_path, format_entry

# GitHub's documentation allows a fork five minutes.
FORK_PATIENCE_SECONDS = 300


class Pull(Struct, frozen=True):
    number: int
    html_url: str
    title: str
    body: str | None = None


class Submitted(Struct, frozen=True):
    outcome: Literal["opened", "updated", "unchanged"]
    number: int
    url: str


class _Changed(Struct):
    filename: str


class Proposal:
    """One subject has one branch, and so at most one open pull request: `pending`."""

    def __init__(self, target: Target, package_id: str, subject: str, title: str) -> None:
        self.title = title
        self._target, self._session, self._api = target, target.session, target.session.api
        self._path = entry_path(package_id)
        self._pulls = f"{target.repository.path}/pulls"
        # Whoever may push needs no fork, which a private registry often forbids.
        self._forks = not self._session.may_push(target.repository)
        # git refuses some dots that a version may hold.
        branch = re.sub(r"\.(?=\.|lock$|$)", "_", subject)
        self._branch = branch if self._forks else f"{self._session.login}/{branch}"
        account = self._session.login if self._forks else target.repository.owner
        self._head = f"{account}:{self._branch}"
        self.pending = self._find_pull()

    def submit(self, entry: EntryData, body: str) -> Submitted:
        text = format_entry(entry)
        home = self._fork() if self._forks else self._target.repository
        tip = self._session.tip(home, self._branch)
        reused = tip is not None and self._session.read(home, self._path, tip) == text.encode()
        if not reused:
            self._write_branch(home, text, exists=tip is not None)
        # Looked up again, as the user may have taken a while to answer.
        found = self._find_pull()
        pull = found or self._open_pull(body)
        address = f"{self._pulls}/{pull.number}"
        if reused:
            changed = self._api.get(f"{address}/files", list[_Changed])
            if [file.filename for file in changed] != [self._path]:
                self._write_branch(home, text, exists=True)
                reused = False
        # An edited description is left alone while it still speaks of this change.
        if pull.title != self.title or body not in (pull.body or "").replace("\r\n", "\n"):
            self._api.send("PATCH", address, Done, title=self.title, body=body)
        if not found:
            return Submitted("opened", pull.number, pull.html_url)
        return Submitted("unchanged" if reused else "updated", pull.number, pull.html_url)

    def _fork(self) -> Repository:
        """Asking again gives the existing fork, whatever its name. Naming it would rename it."""
        path = f"{self._target.repository.path}/forks"
        fork = self._api.send("POST", path, Repository, default_branch_only=True)
        self._session.wait_for_tip(fork, FORK_PATIENCE_SECONDS)
        return fork

    def _write_branch(self, home: Repository, text: str, exists: bool) -> None:
        """One commit on the registry's own head, so that nothing else in a fork comes along."""
        session, target = self._session, self._target
        base = session.commit(target.repository, target.head)
        unsynced = self._sync(home) if self._forks else None
        try:
            item = {"path": self._path, "mode": "100644", "content": text}
            tree = session.make_tree(home, [item], base.tree.sha)
            commit = session.make_commit(home, self.title, tree, base.sha)
            if exists or not self._create_branch(home, commit):
                session.move_branch(home, self._branch, commit, force=True)
        except Refused as refusal:
            if not unsynced:
                raise
            raise PipkgError(
                f"your fork {home.full_name} is behind the registry, and could not be synced",
                f"Use Sync fork at https://github.com/{home.full_name}, and {RUN_AGAIN}",
                [unsynced.message, refusal.message],
            ) from None

    def _sync(self, fork: Repository) -> Refused | None:
        """A stale fork may refuse the registry's newer commits, but often takes them anyway."""
        try:
            self._api.send("POST", f"{fork.path}/merge-upstream", Done, branch=fork.default_branch)
        except Refused as refusal:
            if refusal.status == 401:
                raise
            return refusal
        return None

    def _create_branch(self, home: Repository, commit: str) -> bool:
        """False if it has appeared meanwhile."""
        try:
            ref = f"refs/heads/{self._branch}"
            self._api.send("POST", f"{home.path}/git/refs", Done, ref=ref, sha=commit)
        except Refused as refusal:
            if refusal.status == 422 and self._session.tip(home, self._branch):
                return False
            raise
        return True

    def _find_pull(self) -> Pull | None:
        return next(iter(self._api.get(self._pulls, list[Pull], head=self._head)), None)

    def _open_pull(self, body: str) -> Pull:
        try:
            return self._api.send(
                "POST",
                self._pulls,
                Pull,
                title=self.title,
                body=body,
                head=self._head,
                base=self._target.repository.default_branch,
                maintainer_can_modify=self._forks,
            )
        except Refused as refusal:
            # A duplicate is a 422, but so is any other fault.
            if refusal.status == 422 and (pull := self._find_pull()):
                return pull
            raise
