"""What a bundle leaves unresolved. Such a fault shows only on use, so each one is named."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from pipkg.author.imports import outline_of, reachable
from pipkg.author.pack.esbuild import ENTRY, JOINING_MODULE, MARKER, Build
from pipkg.base.errors import PipkgError
from pipkg.base.text import some
from pipkg.package.findings import Advice
from pipkg.package.host_modules import package_of
from pipkg.package.scan.resolution import CODE_SUFFIXES, Resolver
from pipkg.package.tree import Tree

_LOADS_AT_RUN_TIME = re.compile(r"createRequire|__require\b|\bimport\(")
_BESIDE_ITSELF = re.compile(rf"(?<![Rr]equire\()(?<![Rr]equire\d\(){MARKER}")


def refuse_missing_imports(build: Build) -> None:
    """A static import that stayed outside would stop Pi from starting."""
    missing = [
        f"{path} imports `{item.path}`"
        for path, code in _code_by_module(build).items()
        for item in build.modules[path].imports
        if item.external
        and item.kind == "import-statement"
        and f'"{item.path}";' in code
        and not _is_provided(item.path)
    ]
    if missing:
        hint = "List each under `dependencies`. A native module cannot be bundled."
        raise PipkgError("the bundle would import what it does not hold", hint, missing)


def leftovers(build: Build, root: Path, tree: Tree, dependencies: Collection[str]) -> list[Advice]:
    found, own_code = [], []
    for path, code in _code_by_module(build).items():
        if path in tree.files:
            own_code.append(code)
        elif _BESIDE_ITSELF.search(code):
            message = "may look for files beside itself, and the bundle holds only its code"
            found.append(Advice("bundle-asset", path, None, message))
        if _LOADS_AT_RUN_TIME.search(code):
            found += _late_imports(build, root, path, code, own=path in tree.files)
    return [*found, *_helper_scripts(tree, build, "".join(own_code), dependencies)]


def _code_by_module(build: Build) -> dict[str, str]:
    code: dict[str, str] = defaultdict(str)
    for path, text in build.sections:
        if path and path != JOINING_MODULE:
            code[path] += text
    return code


def _is_provided(specifier: str) -> bool:
    return Resolver(Tree({}), []).resolve(specifier, ENTRY)[0] in ("node", "pi")


def _late_imports(build: Build, root: Path, path: str, code: str, own: bool) -> Iterator[Advice]:
    references = build.modules[path].imports
    folded = {item.original for item in references if not item.external}
    outside = {item.path for item in references if item.external}
    for item in outline_of(path, (root / path).read_bytes()).imports:
        name = item.specifier
        if item.kind != "call" or name in folded:
            continue
        if name is None:
            message = "loads a module by a computed name, which no bundle can follow"
        elif _is_provided(name) or f'"{name}"' not in code:
            continue
        elif own and name.startswith(".") and name not in outside:
            continue  # Its `require` still starts from the original file, which stays.
        else:
            message = f"loads `{name}`, which is not in the bundle, so that fails on use"
        yield Advice("bundle-unresolved", path, item.line, message)


def _helper_scripts(
    tree: Tree, build: Build, own_code: str, dependencies: Collection[str]
) -> Iterator[Advice]:
    """Workers and scripts that the code names run from their own files, outside the bundle."""
    for path in tree.files:
        if path in build.modules or not path.endswith(CODE_SUFFIXES):
            continue
        if re.search(rf"[\"'`/]{re.escape(posixpath.basename(path))}[\"'`]", own_code):
            imported = (name for _, imports in reachable(tree, [path]) for _, (_, name) in imports)
            if needed := sorted(set(map(package_of, imported)).intersection(dependencies)):
                message = f"runs outside the bundle, where it will not find {some(needed)}"
                yield Advice("bundle-unresolved", path, None, message)
