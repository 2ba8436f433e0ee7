"""package.json, read leniently: a field of the wrong type counts as absent."""

from pathlib import Path
from typing import Any

from pipkg.base.errors import PipkgError
from pipkg.base.formats import MAX_TEXT_BYTES, decode, parse_json, read_object
from pipkg.package.findings import RESOURCE_KINDS
from pipkg.package.tree import Tree

INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepare")


class Manifest:
    """`problem` says why the file could not be read; `data` is then empty."""

    def __init__(self, data: dict[str, Any], path: str = "package.json", problem: str = "") -> None:
        self.data = data
        self.path = path
        self.problem = problem

    def text(self, key: str) -> str | None:
        value = self.data.get(key)
        return value.encode(errors="replace").decode() if isinstance(value, str) else None

    def table(self, key: str) -> dict[str, str]:
        value = self.data.get(key)
        if not isinstance(value, dict):
            return {}
        return {name: item for name, item in value.items() if isinstance(item, str)}

    @property
    def install_scripts(self) -> list[str]:
        return [name for name in INSTALL_SCRIPTS if name in self.table("scripts")]

    @property
    def resources(self) -> dict[str, list[str]]:
        """The well-formed resource lists under `pi`."""
        pi = self.data.get("pi")
        if not isinstance(pi, dict):
            return {}
        return {kind: pi[kind] for kind in RESOURCE_KINDS if is_text_list(pi.get(kind))}


def is_text_list(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def read_manifest(tree: Tree, folder: str = "") -> Manifest:
    """The folder's package.json; an empty manifest if there is none."""
    path = f"{folder}/package.json" if folder else "package.json"
    if path not in tree.files:
        return Manifest({}, path, f"{path} is a folder" if path in tree else "")
    if tree.files[path].size > MAX_TEXT_BYTES:
        return Manifest({}, path, f"{path} is larger than 8 MB")
    try:
        data = parse_json(decode(tree.read(path), path), path)
    except PipkgError as error:
        return Manifest({}, path, error.message)
    if not isinstance(data, dict):
        return Manifest({}, path, f"{path} is not a JSON object")
    return Manifest(data, path)


def read_package_json(folder: Path) -> Manifest:
    """From a folder on disk; empty if it cannot be read."""
    return Manifest(read_object(folder / "package.json"))


def governing_manifests(tree: Tree, extensions: list[str]) -> list[Manifest]:
    """The root's package.json, then each one between the root and an extension."""
    folders = {""}
    for path in extensions:
        while path := path.rpartition("/")[0]:
            if f"{path}/package.json" in tree.files and "node_modules" not in path.split("/"):
                folders.add(path)
    return [read_manifest(tree, folder) for folder in sorted(folders)]
