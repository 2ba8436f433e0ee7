"""A signed-in user's view of GitHub: repositories, their files, and commits made without git."""

import base64
import time
from collections.abc import Mapping, Sequence

from msgspec import Struct

from pipkg.author.publish.api import RUN_AGAIN, Api
from pipkg.base.errors import PipkgError, Unavailable
from pipkg.base.progress import Progress

FIRST_POLL_SECONDS = 0.1
MAX_POLL_SECONDS = 3


class Done(Struct):
    """A reply whose content does not matter."""


class Hashed(Struct, frozen=True):
    sha: str


class _Permissions(Struct, frozen=True):
    push: bool = False


class Repository(Struct, frozen=True):
    full_name: str
    default_branch: str
    private: bool
    archived: bool = False
    topics: list[str] = []
    permissions: _Permissions | None = None

    @property
    def owner(self) -> str:
        return self.full_name.partition("/")[0]

    @property
    def path(self) -> str:
        return f"/repos/{self.full_name}"


class Commit(Struct, frozen=True):
    sha: str
    tree: Hashed
    parents: list[Hashed] = []


class _User(Struct):
    login: str


class _Ref(Struct):
    object: Hashed


class _Content(Struct):
    content: str


class Session:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.api = Api(progress)
        self.login = self.api.get("/user", _User).login

    def need_scope(self, purpose: str, scope: str) -> None:
        """GitHub would answer a later call with a bare 404, so find out first."""
        held = self.api.scopes
        if held is None or scope in held or (scope == "public_repo" and "repo" in held):
            return
        raise PipkgError(
            f"the GitHub token lacks the {scope} scope, which is needed {purpose}",
            f"Run `gh auth refresh --scopes {scope}`, or add it at "
            "https://github.com/settings/tokens.",
        )

    def is_public_member(self, organisation: str) -> bool:
        return self.api.find(f"/orgs/{organisation}/public_members/{self.login}", Done) is not None

    def is_own(self, account: str) -> bool:
        return account.lower() == self.login.lower()

    def may_push(self, repository: Repository) -> bool:
        allowed = repository.permissions
        return allowed.push if allowed else self.is_own(repository.owner)

    def repository(self, name: str) -> Repository | None:
        """Under its present name, if it has been renamed."""
        return self.api.find(f"/repos/{name}", Repository)

    def tip(self, repository: Repository, branch: str | None = None) -> str | None:
        path = f"{repository.path}/git/ref/heads/{branch or repository.default_branch}"
        ref = self.api.find(path, _Ref)
        return ref.object.sha if ref else None

    def wait_for_tip(self, repository: Repository, patience: float) -> str:
        """GitHub announces a new repository or fork before its git data exists."""
        deadline, pause = time.monotonic() + patience, FIRST_POLL_SECONDS
        while not (tip := self.tip(repository)):
            if pause == FIRST_POLL_SECONDS:
                self.progress.note(f"Waiting for GitHub to prepare {repository.full_name}.")
            if time.monotonic() > deadline:
                raise Unavailable(
                    f"{repository.full_name} still has no {repository.default_branch} branch",
                    f"If it stays empty, delete it on GitHub. Then {RUN_AGAIN}",
                )
            time.sleep(pause)
            pause = min(2 * pause, MAX_POLL_SECONDS)
        return tip

    def commit(self, repository: Repository, sha: str) -> Commit:
        return self.api.get(f"{repository.path}/git/commits/{sha}", Commit)

    def read(self, repository: Repository, path: str, commit: str) -> bytes | None:
        file = self.api.find(f"{repository.path}/contents/{path}", _Content, ref=commit)
        return base64.b64decode(file.content) if file else None

    def make_tree(
        self, repository: Repository, items: Sequence[Mapping[str, str]], base: str | None = None
    ) -> str:
        body = {"tree": [{**item, "type": "blob"} for item in items]}
        on_top = {"base_tree": base} if base else {}
        return self.api.send("POST", f"{repository.path}/git/trees", Hashed, **body, **on_top).sha

    def make_commit(self, repository: Repository, message: str, tree: str, parent: str) -> str:
        path = f"{repository.path}/git/commits"
        return self.api.send("POST", path, Hashed, message=message, tree=tree, parents=[parent]).sha

    def move_branch(self, repository: Repository, branch: str, sha: str, force: bool) -> None:
        path = f"{repository.path}/git/refs/heads/{branch}"
        self.api.send("PATCH", path, Done, sha=sha, force=force)
