"""What `npm publish` would leave out of the files that Pi loads."""

import posixpath
from collections.abc import Callable

from pipkg.package.findings import Advice, Resources
from pipkg.package.manifest import Manifest, is_text_list, read_manifest
from pipkg.package.patterns import Effort, IgnoreRules, glob_matcher
from pipkg.package.tree import Tree

# In each folder npm obeys one of them, the later by preference. Git may track what it ignores.
_IGNORE_FILES = (".gitignore", ".npmignore")


def npm_omissions(tree: Tree, resources: Resources) -> list[Advice]:
    manifest = read_manifest(tree)
    listed = manifest.data["files"] if is_text_list(manifest.data.get("files")) else None
    obeyed = {
        folder: path
        for folder in tree.folders
        for name in _IGNORE_FILES
        # `files` overrules the ignore file at the root, but no other.
        if (path := posixpath.join(folder, name)) in tree.files and (listed is None or folder)
    }
    ignores = {path: IgnoreRules(_lines(tree, path), Effort()) for path in obeyed.values()}
    if listed is None and not ignores:
        return []
    is_listed = _listing(["**"] if listed is None else listed)
    named = {posixpath.normpath(entry) for entry in listed or ()}
    advice = []
    for path in sorted(_loaded(tree, resources) - _always_packed(manifest) - named):
        cause = _ignored_by(ignores, path) if is_listed(path) else "`files` in package.json"
        if cause:
            message = f"Pi loads it, but {cause} would keep it out of `npm publish`"
            advice.append(Advice("npm-omits", path, None, message))
    return advice


def _lines(tree: Tree, path: str) -> list[str]:
    """In lower case, as npm ignores letter case."""
    return tree.read(path).decode("utf-8-sig", "replace").lower().splitlines()


def _loaded(tree: Tree, resources: Resources) -> set[str]:
    from pipkg.author.imports import reachable

    loaded = {path for paths in resources.by_kind().values() for path in paths}
    for _, imports in reachable(tree, resources.extensions):
        loaded.update(name for _, (kind, name) in imports if kind in ("code", "asset"))
    return loaded


def _always_packed(manifest: Manifest) -> set[str]:
    programs = filter(None, [manifest.text("bin"), *manifest.table("bin").values()])
    # npm takes `main` as it is written, so `./index.js` matches nothing.
    return {"package.json", manifest.text("main") or "", *map(posixpath.normpath, programs)}


def _listing(entries: list[str]) -> Callable[[str], bool]:
    """The last entry that matches the path, or a folder above it, decides."""
    rules = []
    for entry in reversed(entries):
        pattern = posixpath.normpath(entry.removeprefix("!").lstrip("/")).lower()
        excludes = entry.startswith("!")
        if excludes and "/" not in entry:
            pattern = f"**/{pattern}"
        rules.append((glob_matcher(pattern, Effort()), not excludes))

    def is_listed(path: str) -> bool:
        places = _downwards(path.lower())
        return next((keeps for matches, keeps in rules if any(map(matches, places))), False)

    return is_listed


def _ignored_by(ignores: dict[str, IgnoreRules], path: str) -> str | None:
    """The ignore file that drops the path. Of those that speak of it, the deepest decides."""
    for place in _downwards(path):
        for file in sorted(ignores, key=lambda file: -file.count("/")):
            folder = posixpath.dirname(file)
            if not folder or place.startswith(folder + "/"):
                relative = place[len(folder) :].lstrip("/").lower() + "/" * (place != path)
                verdict = ignores[file].verdict(relative)
                if verdict:
                    return file
                if verdict is False:
                    break
    return None


def _downwards(path: str) -> list[str]:
    """`a`, `a/b` and `a/b/c`, for `a/b/c`."""
    parts = path.split("/")
    return ["/".join(parts[: count + 1]) for count in range(len(parts))]
