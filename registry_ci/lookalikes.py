"""Finding the ids that a new one could be mistaken for."""

from collections.abc import Iterable
from functools import cache

# Shorter words differ by one letter too often for that to mean anything.
_LEAST_LENGTH_FOR_TYPOS = 5
_SAME_SHAPE = str.maketrans({"0": "o", "1": "l", "i": "l", "5": "s", "-": None})


def similar_packages(package_id: str, ids: Iterable[str]) -> list[str]:
    """Other owners' packages with nearly its name, or with the same local id in piwin."""
    owner, name = package_id.split("/")
    local_id = package_id.replace("/", "-")
    return [
        other
        for other in ids
        if not other.startswith(owner + "/")
        and (_resembles(name, other.partition("/")[2]) or other.replace("/", "-") == local_id)
    ]


def similar_owners(owner: str, ids: Iterable[str]) -> list[str]:
    """The owners that a newcomer resembles."""
    owners = {package_id.partition("/")[0] for package_id in ids}
    return [] if owner in owners else sorted(o for o in owners if _resembles(owner, o))


@cache
def _shape(word: str) -> str:
    bare = word.removeprefix("piwin-").removeprefix("pi-")
    return bare.translate(_SAME_SHAPE).replace("rn", "m").replace("vv", "w")


def _resembles(first: str, second: str) -> bool:
    """The same shape, give or take one letter added, changed or swapped with the next."""
    short, long = sorted((_shape(first), _shape(second)), key=len)
    if len(long) < _LEAST_LENGTH_FOR_TYPOS or len(long) - len(short) > 1:
        return short == long
    while short and short[0] == long[0]:
        short, long = short[1:], long[1:]
    swapped = long[1:2] + long[:1] + long[2:]
    return short in (long[1:], swapped) or short[1:] == long[1:]
