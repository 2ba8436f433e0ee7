"""What a dependency tree would bring in, for someone deciding whether to allow it."""

from collections.abc import Mapping

from pipkg.base.progress import Progress
from pipkg.base.text import byte_size, plural, some
from pipkg.deps.fetch import Tally, build_steps, each_package, installable, obtain, release_of
from pipkg.deps.model import Dependency, label_of, package_name
from pipkg.package.manifest import Manifest, read_manifest
from pipkg.package.tree import Tree
from pipkg.store.supply import Supply


def describe_weight(
    supply: Supply, tree: Tree, dependencies: Mapping[str, Dependency], progress: Progress
) -> str:
    """Downloads only the packages whose size the registry does not state."""
    installed = installable(supply, tree, dependencies)
    tally = Tally()

    def weigh(places: list[str]) -> list[str]:
        place, dependency = places[0], installed[places[0]]
        release = release_of(place, dependency)
        files = supply.stored(release)
        if not files and (stated := _stated(supply, place, dependency)):
            manifest, size = stated
            tally.add(0, size * len(places))
            return build_steps(manifest, dependency, bool(manifest.data.get("gypfile")))
        files = files or obtain(supply, release, label_of(place, dependency))
        tally.add(len(files.files) * len(places), files.size * len(places))
        return build_steps(read_manifest(files), dependency, "binding.gyp" in files)

    weighed = each_package(weigh, installed, "Weighing", progress)
    names = sorted({package_name(p[0], installed[p[0]]) for p, steps in weighed if steps})
    scripts = f"; the scripts of {some(names)} will not run" if names else ""
    return f"{plural(len(installed), 'package')}, {byte_size(tally.size)}{scripts}"


def _stated(supply: Supply, place: str, dependency: Dependency) -> tuple[Manifest, int] | None:
    if dependency.source:
        return None
    packument = supply.fetcher.npm.packument(package_name(place, dependency))
    if dependency.version not in packument:
        return None
    manifest = packument.manifest(dependency.version)
    match manifest.data:
        case {"dist": {"unpackedSize": int(size)}} if size > 0:
            return manifest, size
    return None
