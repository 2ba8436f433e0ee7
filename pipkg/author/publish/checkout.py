"""A package in the author's git checkout, which is published as the commit that was pushed."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from pipkg.base.config import Config
from pipkg.base.errors import PipkgError
from pipkg.base.files import repository_root
from pipkg.base.git import GitError
from pipkg.base.progress import Progress
from pipkg.base.text import some
from pipkg.package.tree import Tree
from pipkg.sources.git import GitClient
from pipkg.sources.model import GitSource
from pipkg.sources.parse import TARBALL_SUFFIXES, parse_git

if TYPE_CHECKING:
    from git import Git

_OR_PACK = "run `pipkg pack` and publish its output, which gets a repository of its own."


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
            if remote in self.tracked if config.offline else self._is_on(client, remote):
                return remote.path
        places = some(remote.path for remote in self.remotes)
        message = f"commit {self.commit[:12]} has not been pushed to {places}"
        raise PipkgError(message, "Run `git push`, and try again.")

    def _is_on(self, client: GitClient, source: GitSource) -> bool:
        """The remote itself is asked, since a force push leaves this checkout's record stale."""
        with client.remote(source) as remote:
            tips = remote.refs().values()
            if not tips or self.commit in tips:
                return bool(tips)
            remote.fetch_history()
            try:
                return bool(remote.git("for-each-ref", "--count=1", "--contains", self.commit))
            except GitError:
                return False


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


def _describe(git: Git, root: Path, path: Path, progress: Progress) -> Checkout | None:
    subdir = None if path == root else path.relative_to(root).as_posix()
    only = ("--", f":(literal){subdir or '.'}")
    remotes = dict(_github_remotes(git))
    if not git.ls_files(*only) and (subdir or not remotes):
        if remotes and not git.check_ignore("--", subdir, with_exceptions=False):
            progress.warn(
                f"git does not track {subdir}, so it is uploaded to a repository of its own",
                "To publish it from this checkout, commit and push it first.",
            )
        return None
    if not remotes:
        message = f"the checkout at {root} has no remote on github.com"
        raise PipkgError(message, f"Push it to GitHub, or {_OR_PACK}")
    status = git(c="core.quotePath=false").status("--porcelain", "-unormal", *only)
    commit = git.rev_parse("--verify", "--quiet", "HEAD", with_exceptions=False)
    if status or not commit:
        raise PipkgError(
            f"{path} has changes that are not committed",
            "Only a pushed commit can be published. Commit and push them, or git-ignore them.",
            status.splitlines()[:10],
        )
    tracked = [
        source
        for name, source in remotes.items()
        if git.for_each_ref("--count=1", "--contains", commit, f"refs/remotes/{name}")
    ]
    return Checkout(root, subdir, commit, list(remotes.values()), tracked)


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
