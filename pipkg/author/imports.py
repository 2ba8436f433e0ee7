"""Every module that a package's entries can reach, parsed in full."""

from collections.abc import Iterator

from pipkg.package.manifest import governing_manifests
from pipkg.package.scan.budget import Budget
from pipkg.package.scan.imports import Import
from pipkg.package.scan.outline import Outline
from pipkg.package.scan.resolution import Resolver, Target, is_code
from pipkg.package.scan.source import Source
from pipkg.package.scan.syntax import Unreadable
from pipkg.package.tree import Tree


def outline_of(path: str, data: bytes) -> Outline:
    return Outline(Source(path, data, Budget()))


def reachable(
    tree: Tree, entries: list[str]
) -> Iterator[tuple[Outline, list[tuple[Import, Target]]]]:
    """Each module, with those of its imports that are left once its types are gone."""
    resolver = Resolver(tree, governing_manifests(tree, entries))
    queue = list(filter(is_code, entries))
    seen = set(queue)
    for path in queue:
        outline = outline_of(path, tree.read(path))
        imports = [
            (item, resolver.resolve(item.specifier, path))
            for item in outline.imports
            if item.specifier is not None and _is_kept(outline, item)
        ]
        yield outline, imports
        for _, (kind, name) in imports:
            if kind == "code" and name not in seen:
                seen.add(name)
                queue.append(name)


def _is_kept(outline: Outline, item: Import) -> bool:
    try:
        return outline.is_kept(item) is not False
    except Unreadable:
        return True
