"""Files with no repository of their own: pipkg keeps one for them, a commit for each release."""

import base64
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec import Struct

from pipkg.author.publish.api import Refused
from pipkg.author.publish.session import Commit, Done, Hashed, Repository, Session
from pipkg.author.publish.target import Target, is_piwins
from pipkg.base.errors import PipkgError
from pipkg.package.tree import File, Tree

# The topic of a repository that is kept for uploads. For piwin's registry it is the one that
# piwin's site sets, so either can carry on from the other.
_PIWIN_MARK, _OWN_MARK = "piwin-extension", "pipkg-upload"
_CREATION_PATIENCE_SECONDS = 20
_MAX_DESCRIPTION_LENGTH = 350
# GitHub times out on a large request for a tree, and says to build it a part at a time.
BATCH_FILES, BATCH_BYTES = 100, 1024**2
_OR_ANOTHER = "Publish from a checkout of it, or name another repository with --repo."

# Each file's mode and blob hash, by path.
Listing = dict[str, tuple[str, str]]


class _Item(Struct):
    path: str
    mode: str
    type: str
    sha: str


class _Items(Struct):
    tree: list[_Item]


def repository_name(package_name: str, registry: str | None) -> str:
    """For piwin's registry, the name that its site would choose. The bare name is the source's."""
    if not is_piwins(registry):
        return f"{package_name}-dist"
    if package_name.startswith("piwin"):
        return package_name
    return "piwin-" + package_name.removeprefix("pi-")


def refuse_if_kept_private(session: Session, owner: str, package_name: str) -> None:
    """An author who forgets PIPKG_REGISTRY would otherwise send the next release to the public."""
    earlier = session.repository(f"{owner}/{repository_name(package_name, None)}")
    if earlier and earlier.private and _OWN_MARK in earlier.topics:
        raise PipkgError(
            f"{package_name} was published privately, from {earlier.full_name}, "
            "but this registry is public",
            "Set PIPKG_REGISTRY to your private registry, or name a public repository with --repo.",
        )


class Upload:
    """Making one only reads. `repository` is None until there is one."""

    def __init__(self, target: Target, name: str, tree: Tree) -> None:
        session = target.session
        self._session, self._api, self._tree = session, session.api, tree
        self._private = target.private
        self._mark = _PIWIN_MARK if is_piwins(target.repository.full_name) else _OWN_MARK
        self._wanted = {path: (_mode(file), _blob_hash(file)) for path, file in tree.files.items()}
        self.repository = session.repository(name)
        self.name = self.repository.full_name if self.repository else name
        self._head: Commit | None = None
        self._present: Listing = {}
        if self.repository:
            self._survey(self.repository, session.tip(self.repository))

    @property
    def commit(self) -> str | None:
        """The commit that holds exactly these files, if it has been made."""
        return self._head.sha if self._head and self._present == self._wanted else None

    @property
    def removed(self) -> list[str]:
        return sorted(self._present.keys() - self._wanted.keys())

    def is_at(self, commit: str) -> bool:
        if not self.repository:
            return False
        tree = self._session.commit(self.repository, commit).tree.sha
        return self._list(self.repository, tree) == self._wanted

    def check(self) -> None:
        """Refuse now whatever would stop the push, or make it a mistake."""
        changed = (path for path in self._wanted if self._wanted[path] != self._present.get(path))
        if any(path.startswith(".github/workflows/") for path in changed):
            self._session.need_scope("to push .github/workflows", "workflow")
        if not (repository := self.repository):
            return
        if repository.private != self._private:
            theirs, ours = ("public", "private") if self._private else ("private", "public")
            message = f"{self.name} is {theirs}, but the registry is {ours}"
            raise PipkgError(message, "Name another repository with --repo.")
        if repository.archived or not self._session.may_push(repository):
            raise PipkgError(f"{self._session.login} cannot push to {self.name}", _OR_ANOTHER)
        # A run that stopped straight after making it left only GitHub's first commit.
        untouched = not (self._head and self._head.parents) and set(self._present) <= {"README.md"}
        if {_PIWIN_MARK, _OWN_MARK}.isdisjoint(repository.topics) and not untouched:
            message = f"{self.name} was not made for uploads, so its files will not be replaced"
            raise PipkgError(message, _OR_ANOTHER)

    def push(self, message: str, description: str) -> str:
        """Returns the commit."""
        session = self._session
        repository = self.repository = self.repository or self._create(description)
        if not self._head:
            self._survey(repository, session.wait_for_tip(repository, _CREATION_PATIENCE_SECONDS))
            self.check()
        assert self._head
        if self._mark not in repository.topics:
            topics = list(dict.fromkeys([*repository.topics, "pi-package", self._mark]))
            self._api.send("PUT", f"{repository.path}/topics", Done, names=topics)
        if self.commit:
            return self.commit
        tree = None
        for batch in _batches(self._items(repository)):
            tree = session.make_tree(repository, batch, base=tree)
        assert tree
        if self._list(repository, tree) != self._wanted:
            hint = "Push them with git, and publish that checkout."
            raise PipkgError(f"GitHub stored other files in {self.name} than were sent", hint)
        commit = session.make_commit(repository, message, tree, self._head.sha)
        session.move_branch(repository, repository.default_branch, commit, force=False)
        return commit

    def _survey(self, repository: Repository, tip: str | None) -> None:
        if tip:
            self._head = self._session.commit(repository, tip)
            self._present = self._list(repository, self._head.tree.sha)

    def _list(self, repository: Repository, tree: str) -> Listing:
        items = self._api.get(f"{repository.path}/git/trees/{tree}", _Items, recursive="1").tree
        return {item.path: (item.mode, item.sha) for item in items if item.type != "tree"}

    def _create(self, description: str) -> Repository:
        owner, name = self.name.split("/")
        one_line = " ".join("".join(c if c.isprintable() else " " for c in description).split())
        try:
            return self._api.send(
                "POST",
                "/user/repos" if self._session.is_own(owner) else f"/orgs/{owner}/repos",
                Repository,
                name=name,
                description=one_line[:_MAX_DESCRIPTION_LENGTH],
                private=self._private,
                # The API cannot write to a repository that has no commit.
                auto_init=True,
                has_wiki=False,
                has_projects=False,
            )
        except Refused as refusal:
            if refusal.status == 422 and (made := self._session.repository(self.name)):
                return made
            raise

    def _items(self, repository: Repository) -> Iterator[dict[str, str]]:
        """Text travels inline, since GitHub allows only 80 writes a minute."""
        stored = {sha for _, sha in self._present.values()}
        for done, (path, (mode, sha)) in enumerate(self._wanted.items()):
            self._session.progress.advance("Uploading", done, len(self._wanted))
            data = self._tree.read(path)
            if sha not in stored and (text := _as_text(data)):
                yield {"path": path, "mode": mode, "content": text}
                continue
            if sha not in stored:
                blob = {"content": base64.b64encode(data).decode(), "encoding": "base64"}
                stored.add(
                    self._api.send("POST", f"{repository.path}/git/blobs", Hashed, **blob).sha
                )
            yield {"path": path, "mode": mode, "sha": sha}


def _batches(items: Iterable[dict[str, str]]) -> Iterator[list[dict[str, str]]]:
    batch: list[dict[str, str]] = []
    room = BATCH_BYTES
    for item in items:
        size = len(item.get("content", "").encode())
        if len(batch) == BATCH_FILES or size > room:
            yield batch
            batch, room = [], BATCH_BYTES
        batch.append(item)
        room -= size
    yield batch


def _as_text(data: bytes) -> str | None:
    """None for what must go as a blob."""
    with suppress(UnicodeDecodeError):
        return None if b"\0" in data or len(data) > BATCH_BYTES else data.decode()
    return None


def _mode(file: File) -> str:
    return "100755" if file.executable else "100644"


def _blob_hash(file: File) -> str:
    data = file.read()
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()
