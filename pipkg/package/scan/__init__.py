"""Reads a package's code without running it.

`modules` finds what is reachable and, by a `skim` of its `words`, worth parsing. `source` parses
that within a `budget`, and `outline` lists its names and `imports`. `tracing` follows Pi's objects
and Node's modules from their `seeds` to their uses, `values` works out the names that those are
given, and `recorder` makes findings of them. `startup` looks for what would stop Pi, and `analysis`
runs them all in turn.
"""

import posixpath

from pipkg.base.text import some
from pipkg.package.findings import Resources, Scan, Violation
from pipkg.package.host_modules import PI_PACKAGES
from pipkg.package.manifest import Manifest
from pipkg.package.tree import Tree

_SCRIPTS = (".sh", ".bash", ".py", ".rb", ".pl", ".ps1", ".bat", ".js", ".mjs", ".cjs", ".ts")


def scan_package(
    tree: Tree, resources: Resources, manifests: list[Manifest]
) -> tuple[Scan, list[Violation]]:
    """What the extensions do, and what in them would stop Pi from starting."""
    not_covered = _not_covered(tree, resources, manifests)
    if not resources.extensions:
        return Scan(not_covered=not_covered), []
    from pipkg.package.scan.analysis import Analysis

    analysis = Analysis(tree, resources.extensions, manifests)
    violations = list(analysis.violations())
    scan = analysis.scan(not_covered)
    # Syntax trees would outlive the scan until a collection, which their size does not hasten.
    analysis.modules.budget.forget_trees()
    return scan, violations


def _not_covered(tree: Tree, resources: Resources, manifests: list[Manifest]) -> list[str]:
    phrases = []
    fields = ("dependencies", "optionalDependencies")
    names = {name for each in manifests for field in fields for name in each.table(field)}
    if names := names - PI_PACKAGES:
        phrases.append(f"dependencies ({some(sorted(names))})".encode(errors="replace").decode())
    if any(posixpath.basename(folder) == "node_modules" for folder in tree.folders):
        phrases.append("the packages in node_modules")
    homes = tuple(path[:-8] for path in resources.skills if posixpath.basename(path) == "SKILL.md")
    scripts = [
        path
        for path, file in (tree.files.items() if homes else ())
        if path.startswith(homes)
        and (file.executable or path.endswith(_SCRIPTS))
        and path not in resources.extensions
    ]
    if scripts:
        phrases.append(f"skill scripts ({some(scripts, 3)})")
    return phrases
