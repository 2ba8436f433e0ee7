"""What every level works with."""

import shutil
from pathlib import Path

from msgspec import Struct

from pipkg.author.staging import assemble
from pipkg.author.verify.pi import Pi
from pipkg.base.concurrency import Once
from pipkg.base.errors import PipkgError
from pipkg.manage.candidate import Candidate
from pipkg.manage.workspace import Workspace

DEFAULT_SECONDS = 60
NO_EXTENSION = "the package has no extension"


class Call(Struct, frozen=True):
    name: str
    arguments: dict[str, object]


class Request(Struct, frozen=True):
    """`runs` are commands as typed, without the slash. `seconds` limits each start of Pi."""

    levels: list[str]
    runs: list[str] = []
    calls: list[Call] = []
    seconds: float = DEFAULT_SECONDS


class Stage:
    """`checkout` is the author's own folder, where the source is one."""

    def __init__(
        self,
        workspace: Workspace,
        candidate: Candidate,
        checkout: Path | None,
        request: Request,
        scratch: Path,
    ) -> None:
        self.workspace, self.candidate, self.checkout = workspace, candidate, checkout
        self.request, self.scratch = request, scratch
        self.tree, self.resources = candidate.tree, candidate.report.resources
        self.pi = Pi(scratch, request.seconds)
        self._copy: Once[None, Path] = Once(
            lambda _: shutil.copytree(assemble(workspace, candidate), scratch / "package")
        )

    @property
    def package(self) -> Path:
        """A copy of what an install would give Pi, so that its code cannot harm the store."""
        return self._copy(None)

    def entries(self) -> list[str]:
        if not self.resources.extensions:
            raise PipkgError(NO_EXTENSION)
        return self.resources.extensions

    def own_path(self, path: str) -> str | None:
        """A path that Pi reports, as one in the package if it is."""
        inside = Path(path).is_relative_to(self.package)
        return Path(path).relative_to(self.package).as_posix() if inside else None
