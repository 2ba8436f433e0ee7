"""Checks a locked tree before anything is fetched for it: a stranger may have written it."""

import re
from collections.abc import Container, Mapping

from pipkg.base.errors import NotFound, PipkgError
from pipkg.base.text import without_credentials
from pipkg.base.versions import COMMIT_PATTERN, exact_version
from pipkg.deps.limits import check_count
from pipkg.deps.model import Dependency, origin_of, package_name, places_seen_from, split_place
from pipkg.deps.needs import (
    Need,
    is_package_name,
    is_provided_by_pi,
    is_tag,
    is_within,
    needs_of,
    shipped_in,
    source_for,
)
from pipkg.package.manifest import governing_manifests
from pipkg.package.rules import check_paths
from pipkg.package.tree import File, Tree, escape_reason
from pipkg.sources.model import GitSource, NpmSource, Pin, TarballSource
from pipkg.sources.parse import source_of
from pipkg.sources.tarball import strongest_integrity


class BadLock(PipkgError):
    def __init__(self, place: str, why: str) -> None:
        super().__init__(
            f"the locked dependency `{without_credentials(place)[:200]}` {why}",
            "Restore pipkg.lock from version control, or remove the package and install it again.",
        )


def pin_of(place: str, dependency: Dependency) -> Pin:
    name = package_name(place, dependency)
    version, integrity = dependency.version, dependency.integrity
    for each in (name, split_place(place)[1]):
        if not is_package_name(each):
            raise BadLock(place, "has no valid name")
        if is_provided_by_pi(each):
            raise BadLock(place, "is a module that Pi provides")
    if dependency.source is None:
        if not exact_version(version) or not re.fullmatch(r"\S+", version):
            raise BadLock(place, "has no exact version")
        pin = Pin(source=f"npm:{name}@{version}", version=version, integrity=integrity)
    elif _remote_kind(place, dependency.source) is GitSource:
        if not re.fullmatch(COMMIT_PATTERN, dependency.commit or ""):
            raise BadLock(place, "has no full commit")
        return Pin(source=dependency.source, commit=dependency.commit)
    else:
        pin = Pin(source=dependency.source, integrity=integrity)
    if not integrity or strongest_integrity(integrity) != integrity:
        raise BadLock(place, "has no valid integrity hash")
    return pin


def check_lock(tree: Tree, extensions: list[str], dependencies: Mapping[str, Dependency]) -> None:
    check_count(len(dependencies))
    manifests = {m.path.rpartition("/")[0]: m for m in governing_manifests(tree, extensions)}
    for place, dependency in dependencies.items():
        holder = split_place(place)[0]
        if reason := escape_reason(place):
            raise BadLock(place, reason)
        held = holder in manifests or (holder in dependencies and not dependencies[holder].link)
        if not held or "/node_modules/" not in f"/{place}":
            raise BadLock(place, "is not in the node_modules of the package or of a dependency")
        pin, link = pin_of(place, dependency), dependency.link
        if link is not None and not (link in dependencies and place.startswith(link + "/")):
            raise BadLock(place, "links to no dependency above it")
        if link is not None and pin_of(link, dependencies[link]) != pin:
            raise BadLock(place, "links to another package than itself")
    check_vacant(tree, list(dependencies), "the package")
    for folder, manifest in manifests.items():
        needs = needs_of(manifest, shipped_in(tree, folder))
        check_met(folder, needs, manifest.path, dependencies, tree, dependencies)


def check_met(
    folder: str,
    needs: list[Need],
    needer: str,
    filled: Container[str],
    tree: Tree,
    locked: Mapping[str, Dependency],
) -> None:
    """That each need finds something, or Pi would not start, and finds what it asks for."""
    for need in needs:
        places = [
            place
            for place in places_seen_from(folder, need.name)
            if place in filled or place in tree or place in locked
        ]
        if not need.optional and not any(place in filled or place in tree for place in places):
            raise BadLock(need.name, f"is missing, and {needer} requires it")
        # A dependency's ranges were read from the registry, and its tarball may state others.
        is_strict = not need.optional and folder not in locked
        for place in locked.keys() & places[:1]:
            if not _answers(need, place, locked[place], is_strict):
                raise BadLock(place, f"is not the {need.text} that {needer} asks for")


def _answers(need: Need, place: str, dependency: Dependency, check_range: bool) -> bool:
    try:
        source = source_for(need)
    except NotFound:
        return True  # Nothing could be locked for it, so what is there serves another need.
    if not isinstance(source, NpmSource):
        return dependency.source == source.text
    in_range = is_tag(source.wanted) or is_within(dependency.version, source.wanted)
    return origin_of(place, dependency) == source.name and (in_range or not check_range)


def check_vacant(tree: Tree, places: list[str], owner: str) -> None:
    """That each place can be made among the tree's files, on any system."""
    for place in places:
        if place in tree:
            raise BadLock(place, f"would replace files of {owner}")
    markers = {f"{place}/package.json": File.of(b"") for place in places}
    for violation in check_paths(Tree(tree.files | markers)):
        if violation.rule == "unsafe-path":
            raise BadLock(violation.path, violation.message)


def _remote_kind(place: str, text: str) -> type[GitSource | TarballSource]:
    if text.isprintable() and text.startswith(("git:", "http://", "https://")):
        source = source_of(Pin(source=text))
        remote = isinstance(source, GitSource) and source.host
        if source.text == text and (remote or isinstance(source, TarballSource)):
            return GitSource if remote else TarballSource
    raise BadLock(place, "is from neither the registry, a git server nor a tarball's address")
