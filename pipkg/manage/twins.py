"""Which global packages a project replaces or switches off. Its mask hides exactly these."""

from collections.abc import Set
from functools import lru_cache

from pipkg.scope.lockfile import Locked
from pipkg.scope.state import State


@lru_cache(maxsize=8)
def covered_by(project: State) -> frozenset[str]:
    """The names and source identities that make a global package a twin."""
    identities = (each for locked in project.packages.values() for each in _identities(locked))
    return frozenset({*project.packages, *project.named, *project.hidden, *identities})


def is_twin(name: str, locked: Locked, covered: Set[str]) -> bool:
    return bool(covered) and (name in covered or not covered.isdisjoint(_identities(locked)))


def masked_names(user: State, project: State) -> set[str]:
    """The twins among pipkg's global packages."""
    return {n for n, locked in user.packages.items() if is_twin(n, locked, covered_by(project))}


def _identities(locked: Locked) -> set[str]:
    from pipkg.manage.foreign import identities_of

    return identities_of(locked)
