"""What package.json leaves out or gets wrong."""

import contextlib
from collections.abc import Iterator

from pipkg.base.text import some
from pipkg.package.findings import RESOURCE_KINDS, Advice
from pipkg.package.host_modules import PI_PACKAGES, package_of
from pipkg.package.manifest import Manifest
from pipkg.package.patterns import TooComplex
from pipkg.package.resources import Finder, inside, is_filter
from pipkg.package.scan.modules import Modules
from pipkg.package.tree import Tree


def advise_on_metadata(tree: Tree, manifests: list[Manifest], modules: Modules) -> Iterator[Advice]:
    root = manifests[0]
    imported = _pi_imports(modules)
    old = [place for name, place in imported.items() if name.startswith("@mariozechner/")]
    if old and any(name.startswith("@earendil-works/") for name in imported):
        message = (
            "`@mariozechner` is the old name of `@earendil-works`. Use the new one throughout."
        )
        yield Advice("mixed-scopes", *old[0], message)
    yield from _shadowed_index(tree, root, modules)
    if root.path not in tree.files or root.problem:
        return
    declared = {
        name
        for manifest in manifests
        for field in ("peerDependencies", "dependencies")
        for name in manifest.table(field)
    }
    for rule, message in _on_manifest(tree, root, sorted(imported.keys() - declared)):
        yield Advice(rule, root.path, None, message.encode(errors="replace").decode())


def _on_manifest(tree: Tree, root: Manifest, undeclared: list[str]) -> Iterator[tuple[str, str]]:
    finder = Finder(tree)
    # A pattern that is too costly is already a violation.
    with contextlib.suppress(TooComplex):
        for kind, entries in root.resources.items():
            for entry in entries:
                if is_filter(entry) or inside("", entry) is None or finder.listed(kind, [entry]):
                    continue
                yield "unmatched-entry", f"`pi.{kind}` lists {entry}, where Pi finds nothing."
    keywords = root.data.get("keywords")
    is_listed = isinstance(keywords, list) and "pi-package" in keywords
    if not is_listed and root.data.get("private") is not True:
        yield "missing-keyword", "Add `pi-package` to `keywords`, so that searches find it."
    if undeclared:
        yield "missing-peer", f'List {some(undeclared)} under `peerDependencies` as "*".'
    if "license" in root.data and not _is_licence(root.text("license") or ""):
        yield "bad-license", "`license` is not an SPDX expression such as MIT or Apache-2.0."
    if optional := sorted(root.table("optionalDependencies").keys() - PI_PACKAGES):
        yield (
            "optional-dependencies",
            f"{some(optional)} may not be installed. Import each inside a try/catch, or bundle it.",
        )


def _is_licence(text: str) -> bool:
    from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

    if text == "UNLICENSED" or text.startswith("SEE LICENSE IN "):
        return True
    try:
        return len(text) < 200 and bool(canonicalize_license_expression(text))
    except InvalidLicenseExpression:
        return False


def _pi_imports(modules: Modules) -> dict[str, tuple[str, int]]:
    """Each of Pi's packages that the code imports, even for types, and one place that does."""
    found: dict[str, tuple[str, int]] = {}
    for path in sorted(modules.matching(rb"@earendil-works/|@mariozechner/|typebox")):
        outline = modules.outline(path)
        for specifier, line in outline.mentioned:
            if package_of(specifier) in PI_PACKAGES:
                found.setdefault(package_of(specifier), (path, line))
    return found


def _shadowed_index(tree: Tree, root: Manifest, modules: Modules) -> Iterator[Advice]:
    folders = [f"{kind}/" for kind in RESOURCE_KINDS if kind in tree.folders]
    if root.resources or not folders:
        return
    for path in ("index.ts", "index.js"):
        is_idle = path in tree.files and path not in modules.sources
        if is_idle and "default" in modules.outline(path).exports:
            message = (
                f"Pi loads only {some(folders)} and passes over {path}. "
                "List everything under `pi` in package.json."
            )
            yield Advice("shadowed-index", path, None, message)
