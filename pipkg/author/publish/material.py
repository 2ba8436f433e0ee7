"""What is to be published, read and checked before anything leaves the machine."""

import os
import shlex
from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec import Struct

from pipkg.author.leaks import find_leaks
from pipkg.author.publish.checkout import Checkout, NotReady, find_checkout
from pipkg.base.config import Config
from pipkg.base.errors import NotFound, PipkgError, UsageError
from pipkg.base.progress import Progress
from pipkg.base.text import place, some
from pipkg.package.advice.files import syntax_warnings
from pipkg.package.findings import Advice, Violation
from pipkg.package.inspection import inspect_tree
from pipkg.package.manifest import Manifest, read_manifest
from pipkg.package.tree import Tree
from pipkg.registry.admission import publish_violations, single_module
from pipkg.registry.index import RegistryFacts
from pipkg.sources.local import read_local

_CLUTTER = {".DS_Store", "Thumbs.db", "__MACOSX"}


def how_to_bundle(path: Path, violations: list[Violation]) -> str:
    """The command, if a bundle is what the rules ask for."""
    if not (path.is_dir() and any("--bundle" in violation.fix for violation in violations)):
        return ""
    # On Windows, no relative path leads to another drive.
    shown = os.path.relpath(path) if path.anchor == Path.cwd().anchor else str(path)
    folder = "" if shown == "." else f" {shlex.quote(shown)}"
    return f"`pipkg publish{folder} --bundle` bundles it and publishes the result."


class Unfit(PipkgError):
    def __init__(self, path: Path, violations: list[Violation], way_out: str) -> None:
        hint = f"Nothing was sent. No rule is waived for publishing. {way_out}"
        super().__init__(f"{path} cannot be published as it is", hint.strip())
        self.violations = violations


class Material(Struct, frozen=True):
    """Without a `checkout`, the files have to be uploaded, unless an `obstacle` forbids it."""

    path: Path
    tree: Tree
    manifest: Manifest
    checkout: Checkout | None
    obstacle: NotReady | None
    is_bundle: bool = False

    @property
    def subdir(self) -> str | None:
        return self.checkout.subdir if self.checkout else None

    @property
    def how_to_release(self) -> str:
        """What a version that is taken calls for."""
        if self.checkout:
            return "For a new release, raise the version in package.json, commit and push."
        if self.is_bundle:
            return "For a new release, raise the version in package.json."
        return (
            "For a new release, raise the version in package.json. If these files came from "
            "`pipkg pack`, raise it in their source and pack again."
        )

    def check(
        self, facts: RegistryFacts, tokens: Collection[str], harmless: list[str], progress: Progress
    ) -> None:
        """`harmless` are files that the author vouches for, though they seem to hold secrets."""
        is_folder = not self.checkout or self.path.is_dir()
        report = inspect_tree(self.tree)
        violations = publish_violations(self.tree, report, facts.accepts, is_folder=is_folder)
        allowed = {Path(path).as_posix() for path in harmless}
        leaks = find_leaks(self.tree, tokens) if self.tree.whole else ()
        if violations := violations + [leak for leak in leaks if leak.path not in allowed]:
            way_out = "" if self.is_bundle else how_to_bundle(self.path, violations)
            raise Unfit(self.path, violations, way_out)
        # Told last, as committing, pushing or packing would not mend a broken rule.
        if self.obstacle:
            raise self.obstacle
        pass_on(progress, syntax_warnings(report))


def read_material(config: Config, path: Path, progress: Progress) -> Material:
    if not path.exists():
        raise NotFound(f"there is no folder or file at {path}", "Check the path.")
    path = path.resolve()
    checkout, obstacle = None, None
    try:
        checkout = find_checkout(path, progress)
    except NotReady as error:
        obstacle = error
    tree = checkout.read(config) if checkout else _for_upload(read_local(path))
    return Material(path, tree, read_manifest(tree), checkout, obstacle)


def bundle_material(config: Config, path: Path, progress: Progress, interactive: bool) -> Material:
    """A bundle is in no commit, so it is uploaded even from a checkout."""
    from pipkg.author.pack import bundle_of
    from pipkg.manage.workspace import Workspace

    if not path.is_dir():
        raise UsageError(
            f"--bundle needs a folder, and {path} is none", "Name the package's folder."
        )
    path = path.resolve()
    tree, bundled, warnings = bundle_of(Workspace(config, progress, interactive), path)
    if bundled:
        progress.note(f"Folded {some(bundled)} into index.ts.")
    pass_on(progress, warnings)
    tree = _for_upload(tree)
    return Material(path, tree, read_manifest(tree), None, None, is_bundle=True)


def pass_on(progress: Progress, warnings: Iterable[Advice]) -> None:
    for advice in warnings:
        progress.warn(f"{place(advice.path, advice.line)}: {advice.message}")


def _for_upload(tree: Tree) -> Tree:
    files = {p: file for p, file in tree.files.items() if _CLUTTER.isdisjoint(p.split("/"))}
    if lone := single_module(files):
        files = {"index.ts": files[lone]}
    return Tree(files, tree.links, tree.unsafe, tree.whole)
