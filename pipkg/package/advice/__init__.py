"""Warnings for a package's author."""

from pipkg.package.findings import Advice, Report
from pipkg.package.tree import Tree


def advise(tree: Tree, report: Report) -> list[Advice]:
    return []
