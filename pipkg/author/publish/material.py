"""What is to be published, read and checked before anything leaves the machine."""

from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from pipkg.author.publish.checkout import Checkout, find_checkout
from pipkg.author.publish.leaks import find_leaks
from pipkg.base.config import Config
from pipkg.base.errors import NotFound, PipkgError
from pipkg.base.progress import Progress
from pipkg.package.findings import Violation
from pipkg.package.inspection import inspect_tree
from pipkg.package.manifest import Manifest, read_manifest
from pipkg.package.tree import Tree
from pipkg.registry.admission import publish_violations
from pipkg.registry.index import RegistryFacts
from pipkg.sources.local import read_local

_CLUTTER = {".DS_Store", "Thumbs.db", "__MACOSX"}


class Unfit(PipkgError):
    def __init__(self, path: Path, violations: list[Violation]) -> None:
        hint = "Nothing was sent. Publishing takes no waivers."
        super().__init__(f"{path} cannot be published as it is", hint)
        self.violations = violations


class Material(Struct, frozen=True):
    """Without a `checkout`, the files have to be uploaded."""

    path: Path
    tree: Tree
    manifest: Manifest
    checkout: Checkout | None

    @property
    def subdir(self) -> str | None:
        return self.checkout.subdir if self.checkout else None

    def check(self, facts: RegistryFacts, tokens: Collection[str], harmless: list[str]) -> None:
        """`harmless` are files that the author vouches for, though they seem to hold secrets."""
        is_folder = not self.checkout or self.path.is_dir()
        report = inspect_tree(self.tree)
        violations = publish_violations(self.tree, report, facts.accepts, is_folder=is_folder)
        allowed = {Path(path).as_posix() for path in harmless}
        leaks = find_leaks(self.tree, tokens) if self.tree.whole else ()
        if violations := violations + [leak for leak in leaks if leak.path not in allowed]:
            raise Unfit(self.path, violations)


def read_material(config: Config, path: Path, progress: Progress) -> Material:
    if not path.exists():
        raise NotFound(f"there is no folder or file at {path}", "Check the path.")
    path = path.resolve()
    checkout = find_checkout(path, progress)
    tree = checkout.read(config) if checkout else _for_upload(read_local(path))
    return Material(path, tree, read_manifest(tree), checkout)


def _for_upload(tree: Tree) -> Tree:
    files = {p: file for p, file in tree.files.items() if _CLUTTER.isdisjoint(p.split("/"))}
    match list(files):
        case [lone] if "/" not in lone and lone.endswith(".ts") and not lone.endswith(".d.ts"):
            files = {"index.ts": files[lone]}
    return Tree(files, tree.links, tree.unsafe, tree.whole)
