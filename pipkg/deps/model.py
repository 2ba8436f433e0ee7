"""A locked dependency, keyed by its place: `node_modules/a/node_modules/b`."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import TypeVar

from msgspec import Struct

from pipkg.base.errors import PipkgError

T = TypeVar("T")

# What Python calls a processor, where Node calls it something else.
_CPUS = {
    "x86_64": "x64",
    "amd64": "x64",
    "aarch64": "arm64",
    "x86": "ia32",
    "i386": "ia32",
    "i686": "ia32",
    "armv6l": "arm",
    "armv7l": "arm",
    "armv8l": "arm",
    "ppc64le": "ppc64",
    "loongarch64": "loong64",
}


class Dependency(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One package of a dependency tree."""

    # Its name in the registry, if its place is an alias.
    name: str | None = None
    # A git repository or a tarball's address, if it is not from the registry.
    source: str | None = None
    version: str = ""
    commit: str | None = None
    # The place above it that holds the same package, in a cycle that nesting would never end.
    link: str | None = None
    os: tuple[str, ...] = ()
    cpu: tuple[str, ...] = ()
    libc: tuple[str, ...] = ()
    optional: bool = False
    # An optional package is installed only with one of `via`, if any, and with all of `needs`.
    via: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    integrity: str | None = None


class TooYoung(PipkgError):
    """Only releases still in their cool-down fit a range. One leaves it at `clears_at`."""

    def __init__(self, message: str, hint: str, clears_at: float) -> None:
        super().__init__(message, hint)
        self.clears_at = clears_at


class Machine(Struct, frozen=True):
    """A platform, in Node's words."""

    os: str
    cpu: str
    libc: str | None = None

    def suits(self, dependency: Dependency) -> bool:
        return (
            _admits(dependency.os, self.os)
            and _admits(dependency.cpu, self.cpu)
            and (not dependency.libc or (bool(self.libc) and _admits(dependency.libc, self.libc)))
        )


@cache
def this_machine() -> Machine:
    system = sys.platform if sys.platform == "win32" else sys.platform.rstrip("0123456789")
    if sys.platform == "win32":
        cpu = os.environ.get("PROCESSOR_ARCHITEW6432") or os.environ["PROCESSOR_ARCHITECTURE"]
    else:
        cpu = os.uname().machine
    return Machine(system, _CPUS.get(cpu.lower(), cpu.lower()), _libc())


def package_name(place: str, dependency: Dependency) -> str:
    return dependency.name or split_place(place)[1]


def origin_of(place: str, dependency: Dependency) -> str:
    """Its name in the registry, or else its source."""
    return dependency.source or package_name(place, dependency)


def label_of(place: str, dependency: Dependency) -> str:
    name = package_name(place, dependency)
    return f"{name}@{dependency.version}" if dependency.version else name


def split_place(place: str) -> tuple[str, str]:
    """The folder whose node_modules holds the place, and the name that imports it."""
    holder, _, name = f"/{place}".rpartition("/node_modules/")
    return holder[1:], name


def place_in(folder: str, name: str) -> str:
    return f"{folder}/node_modules/{name}" if folder else f"node_modules/{name}"


def places_seen_from(folder: str, name: str) -> Iterator[str]:
    """Where Node looks for a package, nearest first."""
    yield place_in(folder, name)
    while folder:
        folder = folder.rpartition("/")[0]
        yield place_in(folder, name)


def for_this_machine(dependencies: Mapping[str, Dependency]) -> dict[str, Dependency]:
    """Those that this platform installs."""
    return for_machine(dependencies, this_machine())


def for_machine(dependencies: Mapping[str, Dependency], machine: Machine) -> dict[str, Dependency]:
    optional = {place: each for place, each in dependencies.items() if each.optional}
    needers: dict[str, list[str]] = {}
    followers: dict[str, list[str]] = {}
    for place, each in optional.items():
        for needed in each.needs:
            needers.setdefault(needed, []).append(place)
        for leader in each.via:
            followers.setdefault(leader, []).append(place)
    foreign = (place for place, each in optional.items() if not machine.suits(each))
    unusable = reachable(foreign, lambda place: needers.get(place, ()))
    wanted = reachable(
        (place for place, each in optional.items() if not each.via),
        lambda place: () if place in unusable else followers.get(place, ()),
    )
    left_out = optional.keys() - (wanted - unusable)
    return {place: each for place, each in dependencies.items() if place not in left_out}


def reachable(starts: Iterable[T], onward: Callable[[T], Iterable[T]]) -> set[T]:
    found = set(starts)
    pending = list(found)
    while pending:
        fresh = set(onward(pending.pop())) - found
        found |= fresh
        pending += fresh
    return found


def _admits(listed: tuple[str, ...], value: str | None) -> bool:
    """npm's reading of a list such as ["linux", "darwin"] or ["!win32"]."""
    if f"!{value}" in listed:
        return False
    return value in listed or listed == ("any",) or all(each.startswith("!") for each in listed)


def _libc() -> str | None:
    if sys.platform == "linux":
        try:
            return "glibc" if os.confstr("CS_GNU_LIBC_VERSION") else "musl"
        except (OSError, ValueError):
            return "musl"
    return None
