"""Writes exactly the tree that would be published, as it is or with its dependencies folded in."""

import re
from pathlib import Path

from msgspec import Struct

from pipkg.author.leaks import leak_warnings
from pipkg.author.mirrors import find_mirrors
from pipkg.author.pack.npm_files import npm_omissions
from pipkg.author.pack.output import Outputs
from pipkg.author.staging import read_candidate, refuse_violations
from pipkg.manage.candidate import Candidate
from pipkg.manage.workspace import Workspace
from pipkg.package.advice.files import syntax_warnings
from pipkg.package.findings import Advice
from pipkg.package.tree import Tree
from pipkg.package.waivers import WAIVERS
from pipkg.sources.local import tarball_stem
from pipkg.sources.model import LocalSource


class Packed(Struct, frozen=True):
    """`files` gives each path's size. `bundled` are the packages folded into index.ts."""

    name: str
    version: str | None
    path: str
    digest: str
    bytes: int
    files: dict[str, int]
    bundled: list[str]
    warnings: list[Advice]


def pack_package(workspace: Workspace, folder: Path, out: Path | None, bundle: bool) -> Packed:
    candidate = read_candidate(workspace, LocalSource(folder))
    stem = tarball_stem(candidate.name)
    version = re.sub(r"[^\w.+-]", "-", (candidate.report.version or "")[:64], flags=re.ASCII)
    out = out or workspace.config.cwd / f"{stem}{version and '-'}{version}.tgz"
    outputs = Outputs(workspace.config)
    outputs.check_free(out)
    _swap_tree(workspace, candidate, outputs.without_earlier(candidate.tree, folder, out))

    bundled: list[str] = []
    warnings: list[Advice] = []
    if bundle:
        tree, bundled, warnings = _bundle(workspace, candidate, folder)
        _swap_tree(workspace, candidate, tree)
    refused = "The bundle was not written" if bundle else "Nothing was written"
    refuse_violations(candidate, f"{refused}. Mend that, and pack again.")

    tree, report = candidate.tree, candidate.report
    warnings += npm_omissions(tree, report.resources)
    warnings += [*syntax_warnings(report), *leak_warnings(tree), *find_mirrors(tree)]
    outputs.write(tree, out)
    sizes = {path: file.size for path, file in tree.files.items()}
    return Packed(
        candidate.name, report.version, str(out), tree.digest, tree.size, sizes, bundled, warnings
    )


def bundle_of(workspace: Workspace, folder: Path) -> tuple[Tree, list[str], list[Advice]]:
    """What `pack --bundle` would write, the packages in it, and what it leaves unresolved."""
    candidate = read_candidate(workspace, LocalSource(folder))
    own_files = Outputs(workspace.config).without_earlier(candidate.tree, folder)
    _swap_tree(workspace, candidate, own_files)
    return _bundle(workspace, candidate, folder)


def _bundle(
    workspace: Workspace, candidate: Candidate, folder: Path
) -> tuple[Tree, list[str], list[Advice]]:
    from pipkg.author.pack.bundle import bundle_package

    refuse_violations(candidate, "Nothing was bundled. Mend that first.", WAIVERS)
    return bundle_package(workspace, candidate, folder)


def _swap_tree(workspace: Workspace, candidate: Candidate, tree: Tree) -> None:
    if tree is not candidate.tree:
        candidate.tree, candidate.report = tree, workspace.store.report(tree)
