"""The packaging rules. Each check yields every violation that it finds."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from pipkg.base.text import byte_size, plural, some
from pipkg.package.findings import RESOURCE_KINDS, Resources, Violation
from pipkg.package.manifest import Manifest, is_text_list
from pipkg.package.resources import inside, is_filter
from pipkg.package.tree import STRICT_LIMITS, WAIVED_LIMITS, Tree

_WINDOWS_FORBIDS = re.compile(
    r'[<>:"|?*\\\x00-\x1f]|[. ]$|^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\.|$)',
    re.IGNORECASE,
)


def check_size(tree: Tree) -> Iterator[Violation]:
    def excess(count: int, strict: int, waived: int, shown: Callable[[int], str]) -> str:
        least = "" if tree.whole else "at least "
        beyond = f"; even a waiver stops at {shown(waived)}" if count > waived else ""
        over = f"{shown(count - strict)} over the limit of {shown(strict)}"
        return f"has {least}{shown(count)}, {over}{beyond}"

    if tree.size > STRICT_LIMITS.bytes:
        largest = sorted(tree.files.items(), key=lambda item: -item[1].size)[:3]
        named = ", ".join(f"{path} ({byte_size(file.size)})" for path, file in largest)
        size = excess(tree.size, STRICT_LIMITS.bytes, WAIVED_LIMITS.bytes, byte_size)
        yield Violation(
            "too-large",
            largest[0][0],
            f"the unpacked package {size}. Largest: {named}",
            "Leave media, tests and build output out of the package.",
        )
    if len(tree.files) > STRICT_LIMITS.files:
        files = partial(plural, noun="file")
        count = excess(len(tree.files), STRICT_LIMITS.files, WAIVED_LIMITS.files, files)
        yield Violation(
            "too-many-files",
            ".",
            f"the package {count}",
            "Leave tests and fixtures out of the package, or bundle the code.",
        )


def check_links(links: Iterable[str]) -> Iterator[Violation]:
    for path in links:
        yield Violation("symlink", path, "is a symbolic link", "Replace it with a copy.")


def check_paths(tree: Tree) -> Iterator[Violation]:
    import unicodedata

    def unsafe(path: str, message: str) -> Violation:
        return Violation("unsafe-path", path, message, "Rename it, or leave it out.")

    for path, reason in tree.unsafe.items():
        yield unsafe(path, reason)
    links = set(tree.links)
    for folder, paths in tree.folders.items():
        if folder in tree.files or folder in links:
            yield unsafe(folder, "is a folder, and also a file or link")
        seen: dict[str, str] = {}
        for path in paths:
            name = posixpath.basename(path)
            if _WINDOWS_FORBIDS.search(name):
                yield unsafe(path, "has a name that Windows forbids")
            twin = seen.setdefault(unicodedata.normalize("NFD", name.casefold()), path)
            if twin != path:
                yield unsafe(path, f"differs from {twin} only by case or Unicode form")
    for folder in tree.folders:
        *above, name = folder.lower().split("/")
        if name == "node_modules" and name not in above:
            fix = "Leave it out, and bundle what it holds with `pipkg pack --bundle`."
            yield Violation("node-modules", folder, "is a node_modules folder", fix)


def check_manifest(manifest: Manifest) -> Iterator[Violation]:
    """Whether Pi can read it, and stays inside the package by following it."""

    def unreadable(message: str) -> Violation:
        return Violation("manifest", manifest.path, message, "Correct the file.")

    if manifest.problem:
        yield unreadable(manifest.problem.removeprefix(manifest.path + " "))
    if not isinstance(manifest.data.get("dependencies") or {}, dict):
        yield unreadable("`dependencies` is not an object")
    pi = manifest.data.get("pi", {})
    if not isinstance(pi, dict):
        yield unreadable("`pi` is not an object")
        return
    for kind in RESOURCE_KINDS:
        if kind in pi and not is_text_list(pi[kind]):
            yield unreadable(f"`pi.{kind}` is not a list of strings")
    for kind, entries in manifest.resources.items():
        for entry in entries:
            if not is_filter(entry) and _leaves(posixpath.dirname(manifest.path), entry):
                message = f"`pi.{kind}` names {entry}, which leaves the package"
                yield Violation("unsafe-path", manifest.path, message, "Name a path inside it.")


def check_declarations(manifest: Manifest) -> Iterator[Violation]:
    """What npm would fetch or run for it."""
    dependencies = manifest.data.get("dependencies")
    if dependencies and isinstance(dependencies, dict):
        yield Violation(
            "dependencies",
            manifest.path,
            f"`dependencies` lists {some(dependencies)}",
            "Bundle them with `pipkg pack --bundle`; list Pi's modules as peers.",
        )
    for name in manifest.install_scripts:
        yield Violation(
            "install-script",
            manifest.path,
            f"`scripts.{name}` is an install script: `{manifest.table('scripts')[name][:80]}`",
            "Remove it, and publish what it builds.",
        )


def check_resources(tree: Tree, resources: Resources) -> Iterator[Violation]:
    if any(resources.by_kind().values()):
        return
    message = "holds no extension, skill, prompt or theme for Pi to load"
    if "piwin.json" in tree.files and b'"sessionBackend"' in tree.read("piwin.json"):
        message = "is only a piwin session backend: it extends piwin, and has nothing for Pi"
    fix = "Add an index.ts, or list the files under `pi` in package.json."
    yield Violation("no-resources", ".", message, fix)


def _leaves(folder: str, entry: str) -> bool:
    # Braces can hide a way out: `{..,x}/*.ts`.
    hidden = "{" in entry and re.search(r"\.[{},]*\.|^\{(.*,)?/", entry)
    return bool(hidden) or inside(folder, entry) is None
