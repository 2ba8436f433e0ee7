"""Where a scope's files are, and which names a package may have in it."""

import os
import re
from pathlib import Path
from typing import Literal

from msgspec import Struct

from pipkg.base.errors import PipkgError
from pipkg.base.files import link_target, repository_root
from pipkg.scope.trust import is_trusted

NAME_PATTERN = r"(?:@?[A-Za-z0-9_~-][A-Za-z0-9._~-]*/)?[A-Za-z0-9_~-][A-Za-z0-9._~-]*"
_MAX_NAME_LENGTH = 214
_WINDOWS_DEVICES = {
    "con",
    "prn",
    "aux",
    "nul",
    *(f"{p}{n}" for p in ("com", "lpt") for n in range(10)),
}


class Scope(Struct, frozen=True):
    kind: Literal["global", "project"]
    base: Path

    @property
    def is_project(self) -> bool:
        return self.kind == "project"

    @property
    def settings(self) -> Path:
        return self.base / "settings.json"

    @property
    def lockfile(self) -> Path:
        return self.base / "pipkg.lock"

    @property
    def links(self) -> Path:
        return self.base / "pipkg"

    @property
    def key(self) -> str:
        import hashlib

        return hashlib.sha256(os.fsencode(os.path.realpath(self.base))).hexdigest()[:24]

    @property
    def flag(self) -> str:
        """What a suggested command needs in order to reach this scope."""
        return " -l" if self.is_project else ""

    @property
    def boundary(self) -> Path:
        """The project's repository, or else its folder."""
        project = self.base.parent.resolve()
        return repository_root(project) or project

    def link(self, name: str) -> Path:
        return self.links / flat_name(name)

    def holds(self, path: Path) -> bool:
        """Whether a path lies inside the project's repository, links followed."""
        real = Path(os.path.realpath(path))
        return real.is_relative_to(self.boundary) and ".git" not in str(real).lower().split(os.sep)

    def check_links(self, agent_dir: Path) -> None:
        """A cloned project must not steer pipkg's writes by shipping links."""
        if re.search("[\ud800-\udfff]", str(self.base)):
            raise PipkgError(f"the path {self.base} is not UTF-8, which Pi needs", "Rename it.")
        if link_target(self.links):
            raise PipkgError(f"{self.links} is a link", "Remove it; pipkg keeps a folder there.")
        for path in (self.base, self.settings, self.lockfile):
            if not link_target(path) or self.holds(path):
                continue
            if not is_trusted(self.base.parent, agent_dir) or self._is_tracked(path):
                raise PipkgError(
                    f"{path} is a link that leads out of the project",
                    "pipkg follows it only if Pi trusts the project and git does not track it.",
                )

    def _is_tracked(self, path: Path) -> bool:
        from pipkg.base.git import run_git

        project = self.base.parent
        if repository_root(project) is None:
            return False
        return bool(run_git("ls-files", "--", str(path.relative_to(project)), cwd=project))


def is_valid_name(name: str) -> bool:
    return (
        len(name) <= _MAX_NAME_LENGTH
        and re.fullmatch(NAME_PATTERN, name) is not None
        and not name.endswith(".")
        and name.partition(".")[0].lower() not in _WINDOWS_DEVICES
    )


def flat_name(name: str) -> str:
    return name.replace("/", "+")


def name_of_link(flat: str) -> str | None:
    name = flat.replace("+", "/")
    return name if "/" not in flat and is_valid_name(name) else None
