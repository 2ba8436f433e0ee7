"""Folds a package's dependencies into one index.ts. Its other files stay where they are."""

import json
import posixpath
import re
from pathlib import Path
from typing import Any

from pipkg.author.mirrors import INSTALLER_FILES
from pipkg.author.pack.esbuild import ENTRY, JOINING_MODULE, Build, run_esbuild
from pipkg.author.pack.leftovers import leftovers, refuse_missing_imports
from pipkg.author.programs import ESBUILD, obtain_program
from pipkg.author.staging import assemble
from pipkg.base.errors import PipkgError
from pipkg.base.files import children
from pipkg.base.text import some
from pipkg.base.versions import is_range, satisfies
from pipkg.manage.candidate import Candidate
from pipkg.manage.workspace import Workspace
from pipkg.package.findings import Advice, Resources
from pipkg.package.host_modules import PI_PACKAGES
from pipkg.package.manifest import Manifest, governing_manifests, is_text_list, read_package_json
from pipkg.package.tree import File, Tree

NOTICES = "THIRD-PARTY-NOTICES.txt"
_INSTALLED = ("dependencies", "optionalDependencies")
_DROPPED = (*_INSTALLED, "bundleDependencies", "bundledDependencies")


def bundle_package(
    workspace: Workspace, candidate: Candidate, folder: Path
) -> tuple[Tree, list[str], list[Advice]]:
    """The new tree, the packages that went into it, and what it leaves unresolved."""
    tree, resources = candidate.tree, candidate.report.resources
    if not resources.extensions:
        raise PipkgError(f"{candidate.name} has no extension to bundle", "Leave out --bundle.")
    manifests = governing_manifests(tree, resources.extensions)
    declared = {name for each in manifests for field in _INSTALLED for name in each.table(field)}
    with workspace.store.lock():
        program = obtain_program(workspace, ESBUILD)
        installed = _is_installed(workspace, folder, manifests)
        root = folder if installed else assemble(workspace, candidate)
        build = run_esbuild(program, root, resources.extensions)
        _refuse_strays(build, tree, may_link=installed)
        refuse_missing_imports(build)
        warnings = leftovers(build, root, tree, declared - PI_PACKAGES)
        notices = _notices(build, root)

    files = tree.files | {ENTRY: File.of(build.link(tree))}
    if ENTRY in tree.files and ENTRY not in build.modules:
        message = "is replaced by the bundle, though Pi did not load it"
        warnings.append(Advice("bundle-replaces", ENTRY, None, message))
    if notices:
        own = [tree.read(NOTICES)] if NOTICES in tree.files else []
        files[NOTICES] = File.of(b"\n\n".join([*own, *notices.values()]))
    for manifest in manifests:
        # With no dependency left, they describe nothing, and may name a private mirror.
        for name in INSTALLER_FILES:
            files.pop(posixpath.join(posixpath.dirname(manifest.path), name), None)
        data = _without_dependencies(manifest)
        if manifest.path == "package.json":
            data = _loading_the_bundle(
                data, manifest, resources, [ENTRY, *[NOTICES] * bool(notices)]
            )
        text = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
        files[manifest.path] = File.of(text.encode(errors="backslashreplace"))
    return Tree(files, tree.links), sorted(notices), warnings


def _is_installed(workspace: Workspace, folder: Path, manifests: list[Manifest]) -> bool:
    """Whether the author's own node_modules has every dependency, at a version that fits."""
    homes = {
        each.path: folder / posixpath.dirname(each.path) / "node_modules" for each in manifests
    }
    if not any(home.is_dir() for home in homes.values()):
        return False
    for manifest in manifests:
        for name, wanted in manifest.table("dependencies").items():
            places = (home / name for home in (homes[manifest.path], homes["package.json"]))
            version = next(
                filter(None, (read_package_json(p).text("version") for p in places)), None
            )
            fits = version and (not is_range(wanted) or satisfies(version, wanted))
            if not fits and name not in PI_PACKAGES:
                workspace.progress.note(f"node_modules lacks {name}@{wanted}, so it is not used.")
                return False
    return True


def _refuse_strays(build: Build, tree: Tree, may_link: bool) -> None:
    """esbuild reads whatever an import leads to, and what git ignores may be a secret."""
    by_path = {
        item.path
        for path in build.modules.keys() & tree.files.keys()
        for item in build.modules[path].imports
        if (item.original or "").startswith((".", "/", "#"))
    }

    def is_dependency(path: str) -> bool:
        if path.startswith("../"):
            return may_link and path not in by_path
        return "node_modules" in path.split("/")

    held = {path for path, _ in build.sections} - {"", JOINING_MODULE}
    if strays := sorted(path for path in held - tree.files.keys() if not is_dependency(path)):
        raise PipkgError(
            f"the bundle would hold what is no part of the package: {some(strays)}",
            "Move it into the package, where git does not ignore it, or make it a dependency.",
        )


def _notices(build: Build, root: Path) -> dict[str, bytes]:
    """The licence of each package with code in the bundle, by its name and version."""
    places = (re.match(r"(.*/)?node_modules/(@[^/]+/)?[^/]+", path) for path, _ in build.sections)
    notices = {}
    for place in {match[0] for match in places if match}:
        manifest = read_package_json(root / place)
        label = "@".join(filter(None, map(manifest.text, ("name", "version")))) or place
        heading = f"{label} ({manifest.text('license') or 'no licence declared'})\n"
        texts = [
            path.read_bytes()
            for path in children(root / place)
            if re.match(r"licen[cs]e|copying|notice", path.name, re.IGNORECASE) and path.is_file()
        ]
        notices[label] = b"\n".join([heading.encode(), *texts])
    return dict(sorted(notices.items()))


def _without_dependencies(manifest: Manifest) -> dict[str, Any]:
    data = {key: value for key, value in manifest.data.items() if key not in _DROPPED}
    provided = [
        name for field in _INSTALLED for name in manifest.table(field) if name in PI_PACKAGES
    ]
    if provided:
        data["peerDependencies"] = dict.fromkeys(provided, "*") | manifest.table("peerDependencies")
    # `prepare` sets up a checkout, which a bundle is not.
    if "prepare" in manifest.install_scripts:
        data["scripts"] = {key: text for key, text in data["scripts"].items() if key != "prepare"}
    return data


def _loading_the_bundle(
    data: dict[str, Any], manifest: Manifest, resources: Resources, added: list[str]
) -> dict[str, Any]:
    # Once there is a manifest, Pi no longer looks in the conventional folders.
    found = {k: [f"./{p}" for p in paths] for k, paths in resources.by_kind().items() if paths}
    pi = {**data.get("pi", {}), **(manifest.resources or found), "extensions": [f"./{ENTRY}"]}
    if is_text_list(data.get("files")):
        data = data | {"files": list(dict.fromkeys([*data["files"], *added]))}
    return data | {"pi": pi}
