"""Resolves a package's dependencies into one lock that serves every platform."""

from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from pipkg.base.errors import NotFound, PipkgError
from pipkg.base.progress import Progress
from pipkg.deps.choose import Chooser, Package
from pipkg.deps.layout import Layout, Node
from pipkg.deps.model import Dependency, TooYoung, label_of, reachable
from pipkg.deps.needs import Need, needs_of, shipped_in
from pipkg.package.manifest import governing_manifests
from pipkg.package.tree import Tree
from pipkg.sources.model import Preference
from pipkg.store.supply import Supply


def resolve_dependencies(
    supply: Supply,
    tree: Tree,
    extensions: list[str],
    *,
    cooled: Preference,
    insist_on_cooled: bool,
    previous: Mapping[str, Dependency],
    progress: Progress,
) -> dict[str, Dependency]:
    """Each dependency by its place.

    A version in `previous` stays if it still fits. Otherwise a `cooled` one is preferred, and
    with `insist_on_cooled` a range that has none raises TooYoung.
    """
    folders = _own_folders(tree, extensions)
    layout = Layout(Chooser(supply, cooled, insist_on_cooled, previous), progress)
    layout.grow(folders)
    graph = _Graph(layout, folders)
    graph.drop_unmet(progress)
    return graph.lock()


def _own_folders(tree: Tree, extensions: list[str]) -> list[Node]:
    nodes: list[Node] = []
    for manifest in governing_manifests(tree, extensions):
        folder = manifest.path.rpartition("/")[0]
        shipped = shipped_in(tree, folder)
        package = Package(manifest.path, Dependency(), needs_of(manifest, shipped), shipped)
        above = [node for node in nodes if not node.place or folder.startswith(node.place + "/")]
        nodes.append(Node(folder, "", above[-1] if above else None, package))
    return nodes


class _Graph:
    """Who imports whom in a finished layout."""

    def __init__(self, layout: Layout, folders: list[Node]) -> None:
        self._folders = folders
        self._uses: dict[Node, list[Node]] = {}
        self._requires: dict[Node, list[Node]] = {}

        def connect(node: Node) -> list[Node]:
            if node.link:
                found = [(node.link, False)]
            else:
                providers = ((layout.provider(node, need), need) for need in node.needs.values())
                found = [(to, need.optional) for to, need in providers if to and not to.shipped]
            self._uses[node] = [to for to, _ in found]
            self._requires[node] = [to for to, optional in found if not optional]
            return self._uses[node]

        self._nodes = reachable(folders, connect)
        self._required = reachable(folders, self._requires.__getitem__)
        # A later placement may have met a need that nothing could be chosen for.
        self._unmet = [
            (node, need, error)
            for node in sorted(self._nodes, key=lambda node: (node.depth, node.place))
            for need, error in node.unmet.items()
            if not layout.provider(node, need)
        ]

    def drop_unmet(self, progress: Progress) -> None:
        """Leave out the optional packages that lack something, and raise for any other."""
        young = []
        for node, need, error in self._unmet:
            error = _in_context(error, node, need)
            if isinstance(error, TooYoung):
                young.append(error)
            elif node in self._required and not need.optional:
                raise error
            else:
                progress.warn(f"an optional dependency is left out: {error.message}")
        if young:
            raise max(young, key=lambda error: error.clears_at)
        broken = self._with_requirers(node for node, need, _ in self._unmet if not need.optional)
        self._nodes = self._reached_without(broken)

    def lock(self) -> dict[str, Dependency]:
        optional = self._nodes - self._required
        fussy = self._with_requirers(filter(_is_platform_specific, optional))
        everywhere = self._reached_without(fussy)
        users = self._inverse(self._uses.__getitem__)
        locked = {}
        for node in self._nodes.difference(self._folders):
            package, via = node.package, users[node]
            is_alias = not package.dependency.source and package.origin != node.name
            locked[node.place] = replace(
                package.dependency,
                name=package.origin if is_alias else None,
                link=node.link.place if node.link else None,
                optional=node in optional,
                via=_places(via) if everywhere.isdisjoint(via) else (),
                needs=_places(fussy.intersection(self._requires[node])),
            )
        return dict(sorted(locked.items()))

    def _with_requirers(self, nodes: Iterable[Node]) -> set[Node]:
        requirers = self._inverse(self._requires.__getitem__)
        return reachable(nodes, lambda node: requirers.get(node, ()))

    def _reached_without(self, barred: set[Node]) -> set[Node]:
        allowed = self._nodes - barred
        return reachable(self._folders, lambda node: allowed.intersection(self._uses[node]))

    def _inverse(self, onward: Callable[[Node], list[Node]]) -> dict[Node, list[Node]]:
        sources: dict[Node, list[Node]] = {}
        for node in self._nodes:
            for target in onward(node):
                sources.setdefault(target, []).append(node)
        return sources


def _is_platform_specific(node: Node) -> bool:
    dependency = node.package.dependency
    return bool(dependency.os or dependency.cpu or dependency.libc)


def _places(nodes: Iterable[Node]) -> tuple[str, ...]:
    return tuple(sorted({node.place for node in nodes}))


def _in_context(error: PipkgError, node: Node, need: Need) -> PipkgError:
    needer = label_of(node.place, node.package.dependency) if node.name else node.package.origin
    message = f"{needer} needs {need.text}, but {error.message}"
    if isinstance(error, TooYoung):
        return TooYoung(message, error.hint, error.clears_at)
    return NotFound(message, error.hint, error.details)
