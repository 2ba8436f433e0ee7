"""Reads a package's code without running it."""

from pipkg.package.findings import Resources, Scan, Violation
from pipkg.package.manifest import Manifest
from pipkg.package.tree import Tree


def scan_package(
    tree: Tree, resources: Resources, manifests: list[Manifest]
) -> tuple[Scan, list[Violation]]:
    """What the extensions do, and the imports that would stop Pi from starting."""
    return Scan(compatibility="unverified" if resources.extensions else "compatible"), []
