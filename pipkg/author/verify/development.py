"""The packages that hold types for a package's code, and that no install provides."""

import json
import re
import shutil
import time
from pathlib import Path

from pipkg.author.verify.stage import Stage
from pipkg.base.errors import PipkgError
from pipkg.base.text import some
from pipkg.package.host_modules import PI_PACKAGES, package_of
from pipkg.package.manifest import read_manifest
from pipkg.package.tree import File, Tree
from pipkg.sources.model import Preference

_NO_TYPES = re.compile(r"(TS2307|TS7016): [^']*'([^'.][^']*)'")


def for_development(stage: Stage) -> dict[str, str]:
    """The range that package.json gives for each."""
    manifest = read_manifest(stage.tree)
    declared = manifest.table("peerDependencies") | manifest.table("devDependencies")
    return {
        name: wanted
        for name, wanted in declared.items()
        if re.fullmatch(r"(@\w[\w.-]*/)?\w[\w.-]*", name)
        if name not in PI_PACKAGES and name != "@types/node"
    }


def installed_by_author(stage: Stage) -> dict[str, Path]:
    if not stage.checkout:
        return {}
    homes = {name: stage.checkout / "node_modules" / name for name in for_development(stage)}
    return {name: home for name, home in homes.items() if home.is_dir()}


def lacking_types(errors: list[str]) -> set[str]:
    """The packages whose absence could explain an error."""
    modules = {package_of(match[2]) for match in map(_NO_TYPES.search, errors) if match}
    return modules | set(map(_types_of, modules))


def how_to_get_types(stage: Stage, errors: list[str]) -> str:
    untyped = (
        match[2] for match in map(_NO_TYPES.search, errors) if match and match[1] == "TS7016"
    )
    names = {_types_of(package_of(name)) for name in untyped} - for_development(stage).keys()
    if not names:
        return ""
    return f"Add {some(sorted(names))} to `devDependencies`, or declare the module in a .d.ts file."


def fetch_types(stage: Stage, names: list[str]) -> dict[str, Path]:
    """Fetch them as dependencies are fetched, running nothing, and give each one's folder."""
    from pipkg.deps.fetch import fetch_dependencies
    from pipkg.deps.resolve import resolve_dependencies

    workspace, declared = stage.workspace, for_development(stage)
    manifest = {"dependencies": {name: declared[name] for name in names}}
    tree = Tree({"package.json": File.of(json.dumps(manifest).encode())})
    supply = workspace.supply(stage.candidate.scope)
    try:
        locked = resolve_dependencies(
            supply,
            tree,
            [],
            cooled=Preference(before=time.time() - workspace.config.min_age),
            insist_on_cooled=False,
            previous={},
            progress=workspace.progress,
        )
        digests = fetch_dependencies(supply, tree, locked, workspace.progress)
    except PipkgError as error:
        hint = "Run `npm install --ignore-scripts` in its folder, and verify that folder."
        message = f"the types in {some(names)} could not be fetched"
        raise PipkgError(message, hint, [error.message]) from None
    folder = stage.scratch / "development"
    # The innermost first, as a copy of a stored folder is read-only.
    for place in sorted(digests, reverse=True):
        shutil.copytree(workspace.store.path(digests[place]), folder / place, dirs_exist_ok=True)
    return {name: folder / "node_modules" / name for name in names}


def _types_of(name: str) -> str:
    return "@types/" + name.removeprefix("@").replace("/", "__")
