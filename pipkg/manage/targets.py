"""What a package's link points at: its stored tree, or a view of it."""

import json
from pathlib import Path

import msgspec

from pipkg.deps.model import for_this_machine
from pipkg.manage.workspace import Workspace
from pipkg.package.findings import Report
from pipkg.package.tree import File, Tree
from pipkg.scope.lockfile import Locked
from pipkg.scope.scope import Scope
from pipkg.store.store import Store


def view_name(locked: Locked) -> str:
    import hashlib

    installed = for_this_machine(locked.dependencies) if locked.dependencies else {}
    recipe = msgspec.json.encode([locked.digest, installed], order="sorted")
    return hashlib.sha256(recipe).hexdigest()[:32]


def target_of(store: Store, locked: Locked, needs_manifest: bool) -> Path:
    if needs_manifest or locked.dependencies:
        return store.views.folder / view_name(locked)
    return store.path(locked.digest)


def build_target(
    workspace: Workspace,
    scope: Scope,
    locked: Locked,
    tree: Tree,
    report: Report,
    first: bool = False,
) -> None:
    """Make the view, if the stored tree needs one and it is not there yet.

    A scope's `first` install goes through the dependencies anyway, to name those with scripts.
    """
    store = workspace.store
    target = target_of(store, locked, report.needs_manifest)
    is_view = target != store.path(locked.digest)
    if is_view and not first and store.views.untouched(target.name):
        return
    parts = {"": locked.digest}
    # A lock with the waiver and no entries is checked too: it may lack what Pi needs to start.
    if locked.dependencies or "dependencies" in locked.allow:
        from pipkg.deps.fetch import fetch_dependencies

        parts |= fetch_dependencies(
            workspace.supply(scope), tree, locked.dependencies, workspace.progress
        )
    if is_view:
        extra = {"package.json": _manifest(tree, report)} if report.needs_manifest else {}
        installed = for_this_machine(locked.dependencies)
        links = {place: each.link for place, each in installed.items() if each.link}
        store.add_view(target.name, parts, extra, links)


def _manifest(tree: Tree, report: Report) -> File:
    from pipkg.package.manifest import read_manifest

    data = read_manifest(tree).data or {"private": True}
    listed = {kind: [f"./{p}" for p in paths] for kind, paths in report.resources.by_kind().items()}
    # Pi takes an empty list for none, and may then fall back on the convention folder.
    listed["extensions"] = listed["extensions"] or ["!*"]
    manifest = {**data, "pi": {**data.get("pi", {}), **listed}}
    return File.of(json.dumps(manifest, indent=2).encode() + b"\n")
