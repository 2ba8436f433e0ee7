"""Git sources: a shallow fetch into a scratch repository, read as objects and never checked out."""

import io
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from pipkg.base.config import Config
from pipkg.base.errors import NotFound, PipkgError, TooLarge, Unavailable
from pipkg.base.files import remove, walk
from pipkg.base.git import GitError, run_git
from pipkg.base.http import Denied
from pipkg.base.text import byte_size
from pipkg.package.tree import WAIVED_LIMITS, File, Tree, TreeBuilder
from pipkg.sources.model import GitSource, Pin, Release

MAX_FETCH_BYTES = 96 * 1024**2
# A server that cannot filter sends a whole monorepo for one folder of it.
MAX_MONOREPO_FETCH_BYTES = 1024**3
_MAX_LISTING_BYTES = 24 * 1024**2
_LISTING_SECONDS = 10
_NO_SUCH_REF = "couldn't find remote ref|not our ref|unadvertised object|Needed a single revision"
_NO_ACCESS = (
    "could not read (Username|Password)|Authentication failed|Permission denied"
    "|Host key verification|returned error: 40[13]"
)


class GitClient:
    """`interactive` lets git ask for credentials on the terminal."""

    def __init__(self, config: Config, interactive: bool = False) -> None:
        self._config = config
        self._interactive = interactive

    def resolve(self, source: GitSource, eager: bool = False) -> Release:
        """With `eager`, one round trip brings the files too, for a caller that lacks them."""
        if source.commit:
            return Release(_pin(source, source.commit), address=_address(source))
        with self.remote(source) as remote:
            if source.ref_runs_on:
                source = _settle_ref(source, remote.refs())
            if not eager:
                refs = remote.refs(source.ref or "HEAD")
                ref = source.ref or "HEAD"
                for name in (ref, f"refs/tags/{ref}", f"refs/heads/{ref}"):
                    if name in refs:
                        branch = None if name.startswith("refs/tags/") else ref
                        return Release(_pin(source, refs[name], branch), address=_address(source))
            commit, branch = remote.fetch(source.ref or "HEAD", partial=bool(source.subdir))
            return Release(_pin(source, commit, branch), tree=remote.read(commit, source.subdir))

    def fetch(self, source: GitSource, commit: str) -> Tree:
        with self.remote(source) as remote:
            fetched, _ = remote.fetch(commit, partial=bool(source.subdir))
            return remote.read(fetched, source.subdir)

    @contextmanager
    def remote(self, source: GitSource) -> Iterator["Remote"]:
        if self._config.offline and source.host:
            raise Unavailable(f"{source.text} is not cached", "Run it once without --offline.")
        folder = self._config.scratch / f"git-{os.urandom(6).hex()}"
        try:
            # All that `git init --bare` needs to make, without starting a process.
            (folder / "objects").mkdir(parents=True)
            (folder / "refs").mkdir()
            (folder / "HEAD").write_bytes(b"ref: refs/heads/main\n")
            yield Remote(source, folder, self._interactive)
        except GitError as error:
            raise _explained(error, source) from None
        finally:
            remove(folder)


class Remote:
    """One repository, seen through a scratch one."""

    def __init__(self, source: GitSource, folder: Path, interactive: bool) -> None:
        self._source, self._folder, self._interactive = source, folder, interactive
        self._partial = False

    def refs(self, *patterns: str) -> dict[str, str]:
        """The commit of each ref, annotated tags peeled."""
        peeled = [pattern + "^{}" for pattern in patterns]
        kinds = [] if patterns else ["--heads", "--tags"]
        listing = self.git("ls-remote", *kinds, "--", "origin", *patterns, *peeled)
        pairs = (line.split("\t", 1) for line in os.fsdecode(listing).split("\n") if "\t" in line)
        return {name.removesuffix("^{}"): commit for commit, name in pairs}

    def fetch(self, ref: str, partial: bool) -> tuple[str, str | None]:
        """The commit, and the ref again if it is a branch. `partial` leaves file contents out."""
        self._partial = partial
        try:
            self._fetch("--depth=1", *["--filter=blob:none"] * partial, "--", "origin", ref)
        except GitError as error:
            if not re.fullmatch("[0-9a-fA-F]{7,40}", ref) or not _says(error, _NO_SUCH_REF):
                raise
            # A server finds no abbreviated commit, and an old one no commit at all.
            self.fetch_history()
            return self._commit(ref), None
        fetched = (self._folder / "FETCH_HEAD").read_bytes()
        moves = ref == "HEAD" or b"\tbranch '" in fetched
        return self._commit("FETCH_HEAD"), ref if moves else None

    def fetch_history(self) -> None:
        """Every commit that a branch or tag reaches, without file contents."""
        self._partial = True
        specs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        self._fetch("--update-head-ok", "--filter=blob:none", "--", "origin", *specs)

    def read(self, commit: str, subdir: str | None) -> Tree:
        if self._partial:
            rows = self._list(commit, subdir)[: WAIVED_LIMITS.files + 1]
            if blobs := {fields[2] for fields, _ in rows if fields[1] == "blob"}:
                wanted = "".join(f"{blob}\n" for blob in blobs).encode()
                self._fetch("--filter=blob:none", "--stdin", "origin", stdin=wanted)
        rows = self._list(commit, subdir, "--long")
        if not rows and subdir:
            message = f"{self._source.url} has no `{subdir}` at commit {commit[:12]}"
            raise NotFound(message, "Check the subdirectory and the ref.")
        builder, places = TreeBuilder(), []
        contents: dict[str, bytes] = {}
        for (mode, kind, blob, size), path in rows:
            if kind != "blob":
                builder.add_unsafe(path, "is a git submodule")
            elif mode == "120000":
                builder.add_link(path)
            else:
                places.append(blob)
                builder.add_lazy(path, _lazy_file(contents, blob, int(size), mode == "100755"))
            if builder.full:
                return builder.build()
        contents.update(self._contents(list(dict.fromkeys(places))))
        return builder.build()

    def git(self, *args: str, stdin: bytes = b"") -> bytes:
        limit = MAX_MONOREPO_FETCH_BYTES if self._partial else MAX_FETCH_BYTES

        def watch() -> PipkgError | None:
            with suppress(FileNotFoundError):
                if sum(entry.stat().st_size for _, entry in walk(self._folder)) > limit:
                    message = f"{self._source.url} is too large: over {byte_size(limit)} to fetch"
                    return TooLarge(message, "Name the package's own folder with --subdir.")
            return None

        settings = {
            "remote.origin.url": _address(self._source),
            "fetch.unpackLimit": "1",
            "fetch.negotiationAlgorithm": "noop",
            "core.fsync": "none",
        }
        return run_git(
            *args,
            cwd=self._folder,
            bare=True,
            settings=settings,
            stdin=stdin,
            interactive=self._interactive,
            watch=watch,
        )

    def _fetch(self, *args: str, stdin: bytes = b"") -> None:
        quiet = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc")
        self.git("fetch", *quiet, *args, stdin=stdin)

    def _commit(self, name: str) -> str:
        return self.git("rev-parse", "--verify", name + "^{commit}").decode().strip()

    def _list(self, commit: str, subdir: str | None, *options: str) -> list[tuple[list[str], str]]:
        deadline = time.monotonic() + _LISTING_SECONDS
        endless = TooLarge(f"{self._source.url} has too many files to list", "Use --subdir.")
        # Without the magic, a subdirectory could be read as a pattern.
        only = [f":(top,literal){subdir}"] if subdir else []
        arguments = ("ls-tree", "-r", "-z", *options, commit, "--", *only)
        try:
            listing = run_git(
                *arguments,
                cwd=self._folder,
                bare=True,
                limit=_MAX_LISTING_BYTES,
                watch=lambda: endless if time.monotonic() > deadline else None,
            )
        except TooLarge:
            raise endless from None
        rows = []
        for row in listing.decode(errors="surrogateescape").split("\0")[:-1]:
            fields, _, path = row.partition("\t")
            # A subdirectory that is a file gives that one file.
            own = path.rpartition("/")[2] if path == subdir else path
            rows.append((fields.split(), own.removeprefix(f"{subdir}/") if subdir else own))
        return rows

    def _contents(self, blobs: list[str]) -> Iterator[tuple[str, bytes]]:
        wanted = "".join(f"{blob}\n" for blob in blobs).encode()
        stream = io.BytesIO(self.git("cat-file", "--batch", stdin=wanted) if blobs else b"")
        for blob in blobs:
            yield blob, stream.read(int(stream.readline().split()[2]))
            stream.read(1)


def _lazy_file(contents: dict[str, bytes], blob: str, size: int, executable: bool) -> File:
    return File(size, executable, lambda: (contents[blob],))


def _pin(source: GitSource, commit: str, branch: str | None = None) -> Pin:
    return Pin(source=source.text, subdir=source.subdir, branch=branch, commit=commit)


def _address(source: GitSource) -> str:
    return source.url.replace("://", f"://{source.login}@", 1) if source.login else source.url


def _settle_ref(source: GitSource, refs: dict[str, str]) -> GitSource:
    parts = f"{source.ref}/{source.subdir}".split("/")
    for end in range(len(parts), 1, -1):
        ref = "/".join(parts[:end])
        if f"refs/heads/{ref}" in refs or f"refs/tags/{ref}" in refs:
            return replace(source, ref=ref, subdir="/".join(parts[end:]) or None)
    return source


def _says(error: GitError, pattern: str) -> bool:
    return any(re.search(pattern, line) for line in error.details)


def _explained(error: GitError, source: GitSource) -> PipkgError:
    if _says(error, _NO_SUCH_REF):
        message = f"{source.url} has no branch, tag or commit `{source.ref or 'HEAD'}`"
        return NotFound(message, f"List its refs with `git ls-remote {source.url}`.")
    if _says(error, _NO_ACCESS):
        hint = "Check the address. If it is private, set up a git credential helper or an ssh key."
        return Denied(f"{source.url} needs credentials that git does not have", hint, error.details)
    if _says(error, "not found|does not appear to be a git repository"):
        return NotFound(f"there is no git repository at {source.url}", "Check the address.")
    hint = f"Check that `git ls-remote {source.url}` works, and try again."
    return Unavailable(f"git could not fetch {source.url}", hint, error.details)
