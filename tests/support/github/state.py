"""Accounts, repositories and pull requests, and what a test may do to them directly."""

import itertools
import secrets
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.builders import as_bytes
from tests.support.git import Repository

BOT = "github-actions[bot]"


class Refusal(Exception):
    def __init__(self, status, message="Not Found", **extra):
        self.status = status
        self.body = {"message": message, "documentation_url": "https://docs.github.com", **extra}


@dataclass
class Account:
    login: str
    id: int
    type: str
    members: set[str] = field(default_factory=set)
    public_members: set[str] = field(default_factory=set)


@dataclass
class Token:
    account: Account
    scopes: tuple[str, ...] | None


@dataclass(eq=False)
class Hosted:
    git: Repository
    id: int
    owner: Account
    private: bool = False
    archived: bool = False
    description: str | None = None
    topics: list[str] = field(default_factory=list)
    readers: set[str] = field(default_factory=set)
    writers: set[str] = field(default_factory=set)
    parent: "Hosted | None" = None
    unready_reads: int = 0

    @property
    def name(self):
        return self.git.name

    @property
    def default_branch(self):
        return (self.git.path / "HEAD").read_text().strip().removeprefix("ref: refs/heads/")

    @property
    def branches(self):
        listing = self.git.run("for-each-ref", "--format=%(refname:strip=2)", "refs/heads")
        return listing.splitlines()

    def may_write(self, login):
        return login in {self.owner.login, *self.owner.members, *self.writers}

    def may_read(self, login):
        return not self.private or self.may_write(login) or login in self.readers

    def ask(self, *args):
        """git's exact output, or None if it fails."""
        done = subprocess.run(["git", "--git-dir", self.git.path, *args], capture_output=True)
        return None if done.returncode else done.stdout

    def resolve(self, revision="HEAD"):
        found = self.ask("rev-parse", "--verify", "--end-of-options", revision)
        return found and found.decode().strip()

    def read(self, path, ref="HEAD"):
        return self.ask("cat-file", "blob", f"{ref}:{path}")

    def paths(self, ref="HEAD"):
        return self.git.run("ls-tree", "-rz", "--name-only", ref).split("\0")[:-1]

    def is_ancestor(self, older, newer):
        return self.ask("merge-base", "--is-ancestor", older, newer) is not None

    def change(self, files, branch=None, start="HEAD"):
        """Commit these changes on top of `start`, as `branch`. None deletes a file."""
        edits = [
            (path, None if content is None else "100644", as_bytes(content))
            for path, content in files.items()
        ]
        tree = self.write_tree(start, edits)
        commit = self.git.run("commit-tree", "-m", "Change", "-p", start, tree)
        self.git.run("update-ref", f"refs/heads/{branch or self.default_branch}", commit)
        return commit

    def write_tree(self, base, edits):
        """An edit is a path, a mode (None deletes), and bytes or an object's hash."""
        scratch = "refs/scratch"
        stream = [f"commit {scratch}\ncommitter T <t@example.invalid> 0 +0000\ndata 0\n"]
        if base:
            stream.append(f'M 040000 {self.resolve(base + "^{tree}")} ""\n')
        for path, mode, content in edits:
            quoted = '"' + "".join(f"\\{byte:03o}" for byte in path.encode()) + '"'
            if mode is None:
                stream.append(f"D {quoted}\n")
            elif isinstance(content, bytes):
                stream += [f"M {mode} inline {quoted}\ndata {len(content)}\n", content, "\n"]
            else:
                stream.append(f"M {mode} {content} {quoted}\n")
        self.git.run("fast-import", "--quiet", input=b"".join(map(as_bytes, stream)))
        tree = self.resolve(scratch + "^{tree}")
        self.git.run("update-ref", "-d", scratch)
        return tree

    def merge(self, branch, commit):
        """Merge a commit into a branch. False if they conflict."""
        tip = self.resolve(f"refs/heads/{branch}")
        if not self.is_ancestor(tip, commit):
            tree = self.ask("merge-tree", "--write-tree", tip, commit)
            if tree is None:
                return False
            parents = ["-p", tip, "-p", commit]
            commit = self.git.run("commit-tree", "-m", "Merge", *parents, tree.decode().strip())
        self.git.run("update-ref", f"refs/heads/{branch}", commit)
        return True


@dataclass
class Comment:
    id: int
    author: Account
    body: str


@dataclass(eq=False)
class Pull:
    number: int
    author: Account
    base: Hosted
    base_branch: str
    head: Hosted
    branch: str
    title: str
    body: str | None = None
    state: str = "open"
    merged: bool = False
    comments: list[Comment] = field(default_factory=list)
    _fetched: str | None = None

    @property
    def url(self):
        return f"https://github.com/{self.base.name}/pull/{self.number}"

    @property
    def base_sha(self):
        return self.base.resolve(f"refs/heads/{self.base_branch}")

    @property
    def head_sha(self):
        """As on GitHub, the base repository follows an open branch as refs/pull/N/head."""
        tip = self.state == "open" and self.head.resolve(f"refs/heads/{self.branch}")
        if tip and tip != self._fetched:
            refs = f"+refs/heads/{self.branch}:refs/pull/{self.number}/head"
            self.base.git.run("fetch", "--quiet", self.head.git.path, refs)
            self._fetched = tip
        return self._fetched

    @property
    def commits(self):
        return self.base.git.run("rev-list", f"{self.base_sha}..{self.head_sha}").split()

    @property
    def changes(self):
        """git's status letter, the path, its blob, and the path before a rename."""
        span = f"{self.base_sha}...{self.head_sha}"
        fields = iter(
            self.base.git.run("diff", "--raw", "--no-abbrev", "-z", "-M", span).split("\0")
        )
        found = []
        for header in filter(None, fields):
            *_, old, new, status = header.split()
            before = next(fields) if status[0] == "R" else None
            found.append((status[0], next(fields), old if status == "D" else new, before))
        return found


class State:
    def __init__(self, git, folder):
        self.git, self.folder = git, folder
        self.accounts, self.tokens, self.repositories, self.pulls = {}, {}, {}, []
        self.fork_delay = 0
        self.refuse_stale_refs = True
        self.ids = itertools.count(1001)
        folder.mkdir()

    def account(self, login):
        kind = "Bot" if login == BOT else "User"
        return self.accounts.setdefault(login.lower(), Account(login, next(self.ids), kind))

    def user(self, login, scopes=("public_repo",)):
        token = f"test-token-{secrets.token_hex(12)}"
        self.tokens[token] = Token(self.account(login), scopes and tuple(scopes))
        return token

    def organisation(self, login, public=(), private=()):
        account = self.account(login)
        account.type = "Organization"
        account.public_members, account.members = set(public), {*public, *private}

    def find(self, name):
        if name.lower() in self.repositories:
            return self.repositories[name.lower()]
        return self.repository(name) if (self.git.root / f"{name}.git").is_dir() else None

    def repository(self, name, files=None, branch=None, **facts):
        """Create or reopen OWNER/NAME. `facts` are fields of Hosted."""
        if name.lower() not in self.repositories:
            owner = self.account(name.split("/")[0])
            hosted = Hosted(self.git.repository(name), next(self.ids), owner)
            self.repositories[name.lower()] = hosted
        hosted = self.repositories[name.lower()]
        vars(hosted).update(facts)
        if branch:
            hosted.git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        if files:
            hosted.git.commit(files, hosted.default_branch)
        return hosted

    def fork(self, name, login, as_name=None):
        """The account's one fork, made if need be under the first name that is free."""
        parent, owner = self.find(name), self.account(login)
        for hosted in self.repositories.values():
            if hosted.parent is parent and hosted.owner is owner:
                return hosted
        wanted = f"{owner.login}/{as_name or parent.name.split('/')[1]}"
        names = (f"{wanted}-{count}" if count else wanted for count in itertools.count())
        free = next(each for each in names if not self.find(each))
        branch = parent.default_branch
        fork = self.repository(free, branch=branch, parent=parent, private=parent.private)
        # A fork can read every object of its parent.
        alternates = fork.git.path / "objects" / "info" / "alternates"
        alternates.write_bytes(as_bytes((parent.git.path / "objects").as_posix()))
        fork.git.run("update-ref", f"refs/heads/{branch}", parent.resolve())
        return fork

    def checkout(self, name, ref="HEAD"):
        hosted, folder = self.find(name), Path(tempfile.mkdtemp(dir=self.folder))
        for args in (
            ["clone", "--quiet", "--no-checkout", hosted.git.path, "."],
            ["checkout", "--quiet", "-B", hosted.default_branch, hosted.resolve(ref)],
            ["remote", "set-url", "origin", hosted.git.github_url],
        ):
            subprocess.run(["git", *args], cwd=folder, check=True)
        return folder

    def add_pull(self, base, *fields):
        pull = Pull(1 + sum(each.base is base for each in self.pulls), fields[0], base, *fields[1:])
        self.pulls.append(pull)
        return pull

    def open_pull(self, name, author, files, title="Change the registry"):
        base = self.find(name)
        head = base if base.may_write(author) else self.fork(name, author)
        branch = f"change-{next(self.ids)}"
        head.change(files, branch, start=base.resolve())
        return self.add_pull(base, self.account(author), base.default_branch, head, branch, title)

    def push(self, pull, files):
        pull.head.change(files, pull.branch, start=pull.head_sha)

    def merge(self, pull):
        assert pull.state == "open"
        assert pull.base.merge(pull.base_branch, pull.head_sha), "the pull request conflicts"
        pull.state, pull.merged = "closed", True

    def comment(self, pull, login, body):
        pull.comments.append(Comment(next(self.ids), self.account(login), body))
        return pull.comments[-1]
