"""A package in the author's git checkout, which is published as the commit that was pushed."""

from __future__ import annotations

import posixpath
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from pipkg.base.config import Config
from pipkg.base.errors import PipkgError
from pipkg.base.files import repository_root
from pipkg.base.progress import Progress
from pipkg.base.text import some
from pipkg.package.tree import Tree
from pipkg.sources.git import GitClient
from pipkg.sources.local import read_local
from pipkg.sources.model import GitSource
from pipkg.sources.parse import TARBALL_SUFFIXES, parse_git

if TYPE_CHECKING:
    from git import Git


class NotReady(PipkgError):
    """The checkout has no pushed commit that holds the package's files."""


class Checkout(Struct, frozen=True):
    """`remotes` are those on GitHub, the likeliest first; `tracked` are known to have `commit`."""

    root: Path
    subdir: str | None
    commit: str
    remotes: list[GitSource]
    tracked: list[GitSource]

    def read(self, config: Config) -> Tree:
        """From git's objects: the working files may differ, by line endings or filters."""
        here = GitSource(self.root.as_uri(), "", self.root.name, self.commit, self.subdir)
        return GitClient(config).fetch(here, self.commit)

    def pushed_to(self, config: Config, interactive: bool, preferred: str | None) -> str:
        """The OWNER/REPO in which a branch or tag reaches the commit."""
        client = GitClient(config, interactive)
        for remote in sorted(
            self.remotes, key=lambda r: r.path.lower() != (preferred or "").lower()
        ):
            if remote in self.tracked if config.offline else is_pushed(client, remote, self.commit):
                return remote.path
        places = some(remote.path for remote in self.remotes)
        message = f"commit {self.commit[:12]} has not been pushed to {places}"
        raise PipkgError(message, "Run `git push`, and try again.")


def is_pushed(client: GitClient, source: GitSource, commit: str) -> bool:
    """Whether a branch or tag of the remote itself leads to the commit.

    A force push leaves a checkout's record stale, and GitHub serves a fork's commits too.
    """
    with client.remote(source) as remote:
        tips = remote.refs().values()
        if not tips or commit in tips:
            return bool(tips)
        remote.fetch_history()
        return commit.encode() in remote.git("rev-list", "--all")


def find_checkout(path: Path, progress: Progress) -> Checkout | None:
    """None for files that git does not track. Anything uncommitted is refused."""
    root = repository_root(path)
    if root is None or (path.is_file() and path.name.endswith(TARBALL_SUFFIXES)):
        return None
    if not shutil.which("git"):
        raise PipkgError(f"{root} is a git checkout, but git is not installed", "Install git.")
    from git import CommandError, Git

    try:
        # GitPython's Repo expands a `$NAME` in the path, and may then run git somewhere else.
        return _describe(Git(root), root, path, progress)
    except CommandError:
        hint = "See what `git status` says there."
        raise PipkgError(f"git cannot read the checkout at {root}", hint) from None


def github_homes(path: Path) -> list[str]:
    """The OWNER/REPO of each remote on GitHub of the checkout that holds the path, if one does."""
    if (root := repository_root(path)) and shutil.which("git"):
        from git import CommandError, Git

        with suppress(CommandError):
            return [source.path for _, source in _github_remotes(Git(root))]
    return []


def _describe(git: Git, root: Path, path: Path, progress: Progress) -> Checkout | None:
    subdir = None if path == root else path.relative_to(root).as_posix()
    only = ("--", f":(literal){subdir or '.'}")
    remotes = dict(_github_remotes(git))
    known = set(git.ls_files("-z", *only).split("\0")[:-1])
    if not known and (subdir or not remotes):
        if remotes and not git.check_ignore("--", subdir, with_exceptions=False):
            progress.warn(
                f"git does not track {subdir}, so it is uploaded to a repository of its own",
                "To publish it from this checkout, commit and push it first.",
            )
        return None
    if not remotes:
        message = f"the checkout at {root} has no remote on github.com"
        raise NotReady(
            message,
            "Push it to GitHub, or run `pipkg pack` and publish its output, which gets a "
            "repository of its own.",
        )
    changes = git(c="core.quotePath=false").status("--porcelain", "-uno", *only).splitlines()
    changes += (f"?? {name}" for name in _package_paths(path, subdir) if name not in known)
    commit = git.rev_parse("--verify", "--quiet", "HEAD", with_exceptions=False)
    if changes or not commit:
        raise NotReady(
            f"{path} has changes that are not committed",
            "Only a pushed commit can be published. Commit and push them, or git-ignore them.",
            changes[:10],
        )
    tracked = [
        source
        for name, source in remotes.items()
        if git.for_each_ref("--count=1", "--contains", commit, f"refs/remotes/{name}")
    ]
    return Checkout(root, subdir, commit, list(remotes.values()), tracked)


def _package_paths(path: Path, subdir: str | None) -> list[str]:
    """As git names them. The package's own tarball and node_modules are not among them."""
    if not path.is_dir():
        return []
    tree = read_local(path)
    return [posixpath.join(subdir or "", name) for name in (*tree.files, *tree.links, *tree.unsafe)]


def _github_remotes(git: Git) -> Iterator[tuple[str, GitSource]]:
    def setting(key: str) -> str:
        return str(git.config("--default=", "--get", key))

    followed = setting(f"branch.{git.branch('--show-current')}.remote")
    for name in sorted(git.remote().splitlines(), key=lambda n: (n != followed, n != "origin")):
        # `insteadOf` can turn an alias into GitHub's address, or GitHub's into a mirror's.
        for address in (setting(f"remote.{name}.url"), git.remote("get-url", "--", name)):
            with suppress(PipkgError):
                source = parse_git(address)
                if source.host in ("github.com", "ssh.github.com:443") and ":" in address:
                    yield name, source
                    break
