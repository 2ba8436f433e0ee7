"""A locked dependency, keyed by its place: `node_modules/a/node_modules/b`."""

from collections.abc import Mapping

from msgspec import Struct


class Dependency(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    version: str
    integrity: str | None = None


def package_name(place: str, dependency: Dependency) -> str:
    return place.rpartition("node_modules/")[2]


def for_this_machine(dependencies: Mapping[str, Dependency]) -> dict[str, Dependency]:
    """Those that this platform installs."""
    return dict(dependencies)
