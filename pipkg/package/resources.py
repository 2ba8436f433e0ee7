"""Finds the files that Pi loads from a package, the way Pi does."""

import codecs
import posixpath
import re
from collections.abc import Iterator

from pipkg.package.findings import RESOURCE_KINDS, PiFinds, Resources
from pipkg.package.manifest import Manifest, read_manifest
from pipkg.package.patterns import Effort, IgnoreRules, glob_matcher
from pipkg.package.tree import Tree

MATCH_SECONDS = 1.5
_SUFFIXES = {"prompts": ".md", "themes": ".json"}
_MODULE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_DECLARATIONS = (".d.ts", ".d.mts", ".d.cts")
_IGNORE_FILES = (".gitignore", ".ignore", ".fdignore")


def discover(finder: "Finder", manifest: Manifest) -> tuple[Resources, PiFinds]:
    """The package's resources, and how far Pi would load just those from the bare tree."""
    tree = finder.tree
    pi_finds: PiFinds = "today" if _trips_pi(tree, manifest) else "always"
    if declared := manifest.resources:
        found = {kind: finder.listed(kind, entries) for kind, entries in declared.items()}
    else:
        found = {kind: finder.below(kind, kind) for kind in RESOURCE_KINDS if kind in tree.folders}
        if not any(found.values()):
            has_folders, found = bool(found), finder.undeclared(manifest)
            pi_finds = "locally" if "extensions" in found and not has_folders else "never"
    # A declaration file stops Pi, and a folder would be imported by rules that vary.
    given = found.get("extensions", [])
    modules = (path if path in tree.files else finder.module_at(path) for path in given)
    found["extensions"] = [path for path in modules if path and not path.endswith(_DECLARATIONS)]
    resources = Resources(**{kind: sorted(set(paths)) for kind, paths in found.items()})
    return resources, pi_finds if found["extensions"] == given else "never"


def _trips_pi(tree: Tree, manifest: Manifest) -> bool:
    """Whether Pi 0.82, or any Pi given an entry with filters, would load something else."""
    declared = manifest.resources
    if "package.json" in tree.files and tree.read("package.json").startswith(codecs.BOM_UTF8):
        return True
    if not declared:
        return "pi" in manifest.data  # 0.82 takes any `pi` key for a manifest.
    # An entry with filters falls back on the convention folder, whose code nobody has scanned.
    if not declared.get("extensions") and "extensions" in tree.folders:
        return True
    # 0.82 finds nothing for a glob that starts with `**` behind a link.
    return any(re.match(r"(\./)?\*\*", entry) for each in declared.values() for entry in each)


def is_filter(entry: str) -> bool:
    return entry.startswith(("!", "+", "-"))


def is_glob(entry: str) -> bool:
    return "*" in entry or "?" in entry


def inside(folder: str, entry: str) -> str | None:
    """A manifest entry as a path in the tree, or None if it leaves the tree."""
    path = posixpath.normpath(posixpath.join(folder, entry))
    on_windows = posixpath.normpath(posixpath.join(folder, entry.replace("\\", "/")))
    if re.match(r"[/\\]|[A-Za-z]:", entry) or ".." in (
        path.split("/")[0],
        on_windows.split("/")[0],
    ):
        return None
    return "" if path == "." else path


def apply_filters(paths: list[str], patterns: list[str], effort: Effort | None = None) -> list[str]:
    """Includes (everything if there are none), then `!`, then `+`, then `-`."""
    effort = effort or Effort(MATCH_SECONDS)

    def matching(pattern: str) -> set[str]:
        matches = glob_matcher(pattern, effort)
        return {
            path
            for path in paths
            if any(matches(p) or matches(posixpath.basename(p)) for p in _known_as(path))
        }

    def named(sign: str) -> set[str]:
        exact = {p[1:].removeprefix("./") for p in patterns if p.startswith(sign)}
        return {path for path in paths if not exact.isdisjoint(_known_as(path))}

    includes = [pattern for pattern in patterns if not is_filter(pattern)]
    kept = set().union(*map(matching, includes)) if includes else set(paths)
    kept.difference_update(*(matching(p[1:]) for p in patterns if p.startswith("!")))
    kept = (kept | named("+")) - named("-")
    return [path for path in paths if path in kept]


def _known_as(path: str) -> list[str]:
    folder, name = posixpath.split(path)
    return [path, folder] if name == "SKILL.md" else [path]


class Finder:
    """Searches one tree, within one budget of effort."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._effort = Effort(MATCH_SECONDS)
        # Manifests of folders that were searched, for the rules to check.
        self.nested: dict[str, Manifest] = {}

    def listed(self, kind: str, entries: list[str]) -> list[str]:
        """What a manifest's list yields."""
        sources = dict.fromkeys(entry for entry in entries if not is_filter(entry))
        places = dict.fromkeys(path for entry in sources for path in self.expand(entry))
        paths = dict.fromkeys(path for place in places for path in self.below(kind, place))
        return apply_filters(list(paths), list(filter(is_filter, entries)), self._effort)

    def expand(self, entry: str) -> list[str]:
        """The files and folders that one manifest entry names."""
        path = inside("", entry)
        if path is None:
            return []
        if not is_glob(entry):
            return [path] if path in self.tree else []
        matches = glob_matcher(path, self._effort)
        folders = [
            folder for folder in self.tree.folders if matches(folder + "/") or matches(folder)
        ]
        files = [] if entry.endswith("/") else list(filter(matches, self.tree.files))
        if path == "**":
            folders.append("")
        return sorted(p for p in {*folders, *files} if "/." not in "/" + p)

    def below(self, kind: str, place: str) -> list[str]:
        if place in self.tree.files:
            return [place]
        if kind == "extensions":
            return self._own_entries(place) or list(self._loose_extensions(place))
        if kind == "skills":
            return list(self._skills(place, place, []))
        return list(self._by_suffix(place, place, [], _SUFFIXES[kind]))

    def undeclared(self, manifest: Manifest) -> dict[str, list[str]]:
        """What a package means when it has neither a manifest nor convention folders."""
        files = list(self.tree.files)
        if len(files) == 1 and "/" not in files[0] and files[0].endswith((".ts", ".js")):
            return {"extensions": files}
        if module := self.module_at(""):
            return {"extensions": [module]}
        skills = self._skills("", "", [])
        return {"skills": [path for path in skills if posixpath.basename(path) == "SKILL.md"]}

    def module_at(self, folder: str) -> str | None:
        """The file that importing a folder runs."""
        candidates = [posixpath.join(folder, "index" + suffix) for suffix in _MODULE_SUFFIXES]
        if main := inside(folder, read_manifest(self.tree, folder).text("main") or "."):
            candidates += [main] if main.endswith(_MODULE_SUFFIXES) else []
            candidates += [main + ".js", main + "/index.js"]
        return next((path for path in candidates if path in self.tree.files), None)

    def _own_entries(self, folder: str) -> list[str]:
        manifest = self.nested[folder] = read_manifest(self.tree, folder)
        listed = (inside(folder, entry) for entry in manifest.resources.get("extensions", []))
        if present := [path for path in listed if path is not None and path in self.tree]:
            return present
        indexes = (posixpath.join(folder, name) for name in ("index.ts", "index.js"))
        return [path for path in indexes if path in self.tree][:1]

    def _loose_extensions(self, folder: str) -> Iterator[str]:
        for path in self._visible(folder, folder, []):
            if path in self.tree.folders:
                yield from self._own_entries(path)
            elif path.endswith((".ts", ".js")):
                yield path

    def _skills(self, folder: str, root: str, ignores: list[IgnoreRules]) -> Iterator[str]:
        visible = self._visible(folder, root, ignores)
        skill = posixpath.join(folder, "SKILL.md")
        if skill in self.tree.files and skill in visible:
            yield skill
            return
        for path in visible:
            if path in self.tree.folders:
                yield from self._skills(path, root, ignores)
            elif folder == root and path.endswith(".md"):
                yield path

    def _by_suffix(
        self, folder: str, root: str, ignores: list[IgnoreRules], suffix: str
    ) -> Iterator[str]:
        for path in self._visible(folder, root, ignores):
            if path in self.tree.folders:
                yield from self._by_suffix(path, root, ignores, suffix)
            elif path.endswith(suffix):
                yield path

    def _visible(self, folder: str, root: str, ignores: list[IgnoreRules]) -> list[str]:
        """A folder's entries as Pi's scan of `root` sees them. Adds its rules to `ignores`."""
        start = len(root) + 1 if root else 0
        prefix = f"{folder}/"[start:] if folder != root else ""
        for name in _IGNORE_FILES:
            if file := self.tree.files.get(posixpath.join(folder, name)):
                lines = file.read().decode("utf-8-sig", errors="replace").splitlines()
                ignores.append(IgnoreRules(_rebased(lines, prefix), self._effort))

        def ignored(path: str) -> bool:
            relative = path[start:].lower() + ("/" if path in self.tree.folders else "")
            verdicts = (rules.verdict(relative) for rules in reversed(ignores))
            return next((verdict for verdict in verdicts if verdict is not None), False)

        return [
            path
            for path in self.tree.folders[folder]
            if not re.match(r"\.|node_modules$", posixpath.basename(path)) and not ignored(path)
        ]


def _rebased(lines: list[str], prefix: str) -> Iterator[str]:
    """Pi drops a leading slash, puts the folder in front, and ignores letter case."""
    for line in lines:
        if line.strip() and not line.strip().startswith("#"):
            sign = "!" if line.startswith("!") else ""
            yield (sign + prefix + line.removeprefix("!").removeprefix("/")).lower()
