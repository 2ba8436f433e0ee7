"""A registry's files on disk: its entries and its settings."""

import os
import stat
from functools import cached_property
from pathlib import Path
from typing import Any

from pipkg.base.errors import PipkgError, Unavailable, UsageError
from pipkg.base.files import walk
from pipkg.base.formats import MAX_TEXT_BYTES, convert, parse_toml, read_text
from pipkg.base.git import GitError, run_git
from pipkg.base.text import did_you_mean
from pipkg.registry.entry import ENTRY_FOLDER, MAX_ENTRY_BYTES, entry_id, entry_path, parse_entry
from pipkg.registry.index import RegistryFacts

SETTINGS_FILE = "registry.toml"
PLACEHOLDER = f"{ENTRY_FOLDER}/.gitkeep"
STRAY = (
    f"the path must be {ENTRY_FOLDER}/OWNER/NAME.json, "
    "with only lower-case letters, digits and dashes in OWNER and NAME"
)


class BadFile(PipkgError):
    """A file that cannot be an entry, whatever it says."""


def require_entry_file(is_regular: bool, size: int) -> None:
    if not is_regular:
        raise BadFile("an entry must be a regular file, not a link or a submodule")
    if size > MAX_ENTRY_BYTES:
        raise BadFile("the file is larger than 1 MB")


def entry_text(data: bytes) -> str:
    """A byte order mark stays, for `check_entry` to name."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise BadFile(
            f"the file is not UTF-8 text (byte {error.start}); save it as UTF-8"
        ) from None


def claims_to_be_entry(path: str) -> bool:
    """Whether it lies where only entries may. Some file systems ignore letter case."""
    skipped = path == PLACEHOLDER or path.startswith(f"{ENTRY_FOLDER}/_examples/")
    return path.partition("/")[0].lower() == ENTRY_FOLDER and not skipped


def parse_settings(text: str, label: str) -> RegistryFacts:
    values, known = parse_toml(text, label), RegistryFacts.__struct_fields__
    hint = f"Its keys are {', '.join(known)}."
    for key in values:
        if key not in known:
            guess = did_you_mean(key.lower(), known)
            raise PipkgError(f"{label} has an unknown key `{key}`", guess + hint)
    return convert(values, RegistryFacts, label, hint + ' `accepts` is "any" or "piwin".')


class Checkout:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise UsageError(f"there is no folder at {folder}", "Give a checkout of the registry.")
        self.folder = folder
        self.is_clone = (folder / ".git").exists()

    def git(self, *args: str) -> bytes:
        """A checkout that git cannot read says nothing about a change, so that is no verdict."""
        try:
            return run_git(*args, cwd=self.folder)
        except GitError as error:
            message = f"git cannot read the checkout at {self.folder}"
            raise Unavailable(message, "See what `git status` says there.", error.details) from None

    @cached_property
    def paths(self) -> set[str]:
        """Its files and links, without those that git ignores."""
        if not self.is_clone:
            return {path for path, at in walk(self.folder) if not at.is_dir(follow_symlinks=False)}
        kinds = ("--cached", "--others", "--exclude-standard")
        return set(os.fsdecode(self.git("ls-files", "-z", *kinds)).split("\0")[:-1])

    @cached_property
    def ids(self) -> list[str]:
        return sorted(filter(None, map(entry_id, self.paths)))

    @cached_property
    def settings(self) -> RegistryFacts:
        """With no settings file, piwin's rules apply."""
        path = self.folder / SETTINGS_FILE
        return parse_settings(read_text(path) or "", str(path))

    def read(self, path: str) -> bytes | None:
        """None if it is absent."""
        file = f"{self.folder}/{path}"
        if path not in self.paths or not os.path.lexists(file):
            return None
        status = os.lstat(file)
        require_entry_file(stat.S_ISREG(status.st_mode), status.st_size)
        with open(file, "rb") as stream:
            return stream.read()

    def entry(self, package_id: str) -> dict[str, Any] | None:
        data = self.read(entry_path(package_id))
        return None if data is None else parse_entry(entry_text(data))

    def differences(self, other: "Checkout") -> list[str]:
        ours, theirs = f"{self.folder}/", f"{other.folder}/"
        shared = self.paths & other.paths
        changed = {path for path in shared if _content(ours + path) != _content(theirs + path)}
        return sorted(changed | (self.paths ^ other.paths))


def _content(file: str) -> bytes | str | None:
    """A file's bytes, whatever line endings git gave them, or a link's target."""
    try:
        status = os.lstat(file)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return os.readlink(file) if stat.S_ISLNK(status.st_mode) else None
    with open(file, "rb", buffering=0) as stream:
        return stream.read(min(status.st_size, MAX_TEXT_BYTES)).replace(b"\r\n", b"\n")
