"""Brings locked dependencies into the store, each verified and stored once."""

import threading
from collections.abc import Callable, Mapping
from typing import TypeVar

from msgspec import Struct

from pipkg.base.concurrency import each
from pipkg.base.errors import PipkgError
from pipkg.base.progress import Progress
from pipkg.deps.limits import ONE_DEPENDENCY, WHOLE_TREE, check_weight
from pipkg.deps.model import (
    Dependency,
    for_this_machine,
    label_of,
    place_in,
    split_place,
    this_machine,
)
from pipkg.deps.needs import Need, needs_of, shipped_in
from pipkg.deps.validate import BadLock, check_lock, check_met, check_vacant, pin_of
from pipkg.package.manifest import Manifest, read_manifest
from pipkg.package.rules import check_paths
from pipkg.package.tree import Tree
from pipkg.sources.model import Pin, Release
from pipkg.store.supply import Supply

T = TypeVar("T")


class _Fetched(Struct):
    """What is kept of a dependency once its files are stored, so that they leave memory."""

    label: str
    digest: str
    needs: list[Need]
    shipped: list[str]
    build_steps: list[str]


def release_of(place: str, dependency: Dependency) -> Release:
    """Raises if the entry is not a valid pin."""
    return Release(pin_of(place, dependency))


def fetch_dependencies(
    supply: Supply, tree: Tree, dependencies: Mapping[str, Dependency], progress: Progress
) -> dict[str, str]:
    """The digest for each place that this machine fills with files."""
    installed = installable(supply, tree, dependencies)
    tally, present = Tally(), set(for_this_machine(dependencies))
    nested: dict[str, list[str]] = {}
    for place in sorted(present):
        holder = split_place(place)[0]
        nested.setdefault(holder, []).append(place.removeprefix(holder + "/"))

    def fetch(places: list[str]) -> _Fetched:
        dependency = installed[places[0]]
        label = label_of(places[0], dependency)
        files = obtain(supply, release_of(places[0], dependency), label)
        tally.add(len(files.files) * len(places), files.size * len(places))
        for place in nested.keys() & places:
            check_vacant(files, nested[place], label)
        manifest = read_manifest(files)
        steps = build_steps(manifest, dependency, "binding.gyp" in files)
        shipped = list(shipped_in(files))
        return _Fetched(label, files.digest, needs_of(manifest, shipped), shipped, steps)

    results = each_package(fetch, installed, "Fetching", progress)
    by_place = {place: fetched for places, fetched in results for place in places}
    present.update(place_in(p, name) for p, fetched in by_place.items() for name in fetched.shipped)
    for place, fetched in by_place.items():
        check_met(place, fetched.needs, fetched.label, present, tree, dependencies)
    for _, fetched in results:
        if steps := ", ".join(fetched.build_steps):
            progress.warn(f"{fetched.label} may not work, as pipkg runs no script: {steps}")
    return {place: fetched.digest for place, fetched in by_place.items()}


def installable(
    supply: Supply, tree: Tree, dependencies: Mapping[str, Dependency]
) -> dict[str, Dependency]:
    """What this machine must fetch, once the whole lock has been checked."""
    check_lock(tree, supply.store.report(tree).resources.extensions, dependencies)
    machine, installed = this_machine(), for_this_machine(dependencies)
    for place, dependency in installed.items():
        if not machine.suits(dependency):
            platforms = ", ".join((*dependency.os, *dependency.cpu, *dependency.libc))
            raise PipkgError(
                f"the dependency {label_of(place, dependency)} is only for {platforms}",
                f"The package needs it, and so cannot run on {machine.os} {machine.cpu}.",
            )
        holder = split_place(place)[0]
        if holder in dependencies and holder not in installed:
            raise BadLock(place, "lies inside a dependency that is not installed")
    return {place: dependency for place, dependency in installed.items() if not dependency.link}


def each_package(
    work: Callable[[list[str]], T],
    dependencies: Mapping[str, Dependency],
    verb: str,
    progress: Progress,
) -> list[tuple[list[str], T]]:
    """Works on each package once, given all of its places, side by side."""
    groups: dict[Pin, list[str]] = {}
    for place, dependency in sorted(dependencies.items()):
        groups.setdefault(pin_of(place, dependency), []).append(place)
    done = []

    def counted(places: list[str]) -> tuple[list[str], T]:
        result = work(places)
        done.append(places)
        progress.advance(f"{verb} dependencies", len(done), len(groups))
        return places, result

    return each(counted, groups.values())


def obtain(supply: Supply, release: Release, label: str) -> Tree:
    """A dependency's files, checked and stored. Its symbolic links are left out."""
    tree = supply.obtain(release, ONE_DEPENDENCY)
    check_weight(f"the dependency {label}", len(tree.files), tree.size, ONE_DEPENDENCY)
    if unsafe := [found for found in check_paths(tree) if found.rule == "unsafe-path"]:
        raise PipkgError(
            f"the dependency {label} has unsafe paths",
            "No waiver can lift that: it is for the dependency's author to fix.",
            [f"{found.path} {found.message}" for found in unsafe[:5]],
        )
    supply.keep(release.pin, tree)
    return tree


def build_steps(manifest: Manifest, dependency: Dependency, has_gyp: bool) -> list[str]:
    """What npm would run. It runs `prepare` for a git dependency only."""
    scripts = [name for name in manifest.install_scripts if name != "prepare" or dependency.commit]
    return scripts + ["binding.gyp"] * (has_gyp and manifest.data.get("gypfile") is not False)


class Tally:
    """Adds up a tree as its packages arrive, and stops at the limits."""

    def __init__(self) -> None:
        self.files = self.size = 0
        self._lock = threading.Lock()

    def add(self, files: int, size: int) -> None:
        with self._lock:
            self.files += files
            self.size += size
            check_weight("the dependency tree", self.files, self.size, WHOLE_TREE)
