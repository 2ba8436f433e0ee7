"""Who may change an entry, and how."""

from collections.abc import Callable, Iterator
from typing import Any

from pipkg.base.text import some
from pipkg.registry.fields import matches, quoted
from pipkg.registry.index import ID_PATTERN

_PERMISSIVE = {
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "CC0-1.0",
    "ISC",
    "MIT",
    "Unlicense",
}
_COPYLEFT = {"MPL-2.0"} | {
    f"{family}-{reach}"
    for family in ("AGPL-3.0", "GPL-2.0", "GPL-3.0", "LGPL-2.1", "LGPL-3.0")
    for reach in ("only", "or-later")
}


def is_open_to_all(organisation: str, registry: str, private: bool) -> bool:
    """Only insiders can send a pull request to an organisation's own private registry."""
    return private and organisation == registry.partition("/")[0].lower()


def check_change(
    package_id: str,
    before: dict[str, Any] | None,
    after: dict[str, Any] | None,
    author: str,
    *,
    is_member: Callable[[str], bool],
    entry_of: Callable[[str], dict[str, Any] | None],
) -> list[str]:
    """Every reason why `author` may not make this change. `check_entry` judges the fields.

    `is_member` says whether the author is a public member of an organisation, and `entry_of`
    gives another entry as it will be once the change is merged.
    """
    if after is None:
        return (
            ["an entry cannot be removed or renamed; yank its versions instead"]
            if before is not None
            else []
        )
    author = author.lower()
    if before is None:
        problems = list(_check_claim(package_id.partition("/")[0], after, author, is_member))
    else:
        problems = list(_check_edit(before, after, author))
    return [*problems, *_check_fork(after, entry_of)]


def owners_of(entry: dict[str, Any]) -> list[str]:
    owners = entry.get("owners")
    return [o.lower() for o in owners if isinstance(o, str)] if isinstance(owners, list) else []


def versions_of(entry: dict[str, Any] | None) -> dict[str, dict[str, Any]]:
    """The items of `versions` by their version, leaving out any that has none."""
    items = (entry or {}).get("versions")
    return {
        item["version"]: item
        for item in (items if isinstance(items, list) else [])
        if isinstance(item, dict) and isinstance(item.get("version"), str)
    }


def _check_claim(
    owner: str, entry: dict[str, Any], author: str, is_member: Callable[[str], bool]
) -> Iterator[str]:
    if owner != author and not is_member(owner):
        yield (
            f"{author} cannot add an entry under {owner}/: use your own login, "
            "or an organisation of which you are a public member"
        )
    if author not in owners_of(entry):
        yield f"`owners` must include the author, {author}"


def _check_edit(before: dict[str, Any], after: dict[str, Any], author: str) -> Iterator[str]:
    if author not in (owners := owners_of(before)):
        yield f"{author} is not one of the entry's owners ({some(owners) or 'it has none'})"
    for key in ("repository", "subdir"):
        if before.get(key) != after.get(key):
            yield (
                f"`{key}` cannot change, since every published version depends on it; "
                "publish under a new name instead"
            )
    kept = versions_of(after)
    for version, old in versions_of(before).items():
        new = kept.get(version)
        if new is None:
            yield f"published version {version} cannot be removed; yank it instead"
            continue
        for key in ("commit", "publishedAt"):
            if old.get(key) != new.get(key):
                yield f"`{key}` of published version {version} cannot change; add a new version"
        if "yanked" in old and old["yanked"] != new.get("yanked"):
            yield f"the yank of version {version} cannot be undone or reworded; add a new version"


def _check_fork(
    entry: dict[str, Any], entry_of: Callable[[str], dict[str, Any] | None]
) -> Iterator[str]:
    fork = entry.get("forkOf")
    if not isinstance(fork, dict) or not matches(ID_PATTERN, fork.get("id")):
        return
    original = entry_of(fork["id"])
    if original is None:
        yield f"`forkOf` names {fork['id']}, which is not in the registry"
        return
    if str(version := fork.get("version")) not in versions_of(original):
        yield f"`forkOf` names version {quoted(version)}, which {fork['id']} does not have"
    licence = str(original.get("license"))
    if licence not in _PERMISSIVE | _COPYLEFT:
        yield f"the licence of {fork['id']}, {quoted(licence)}, is not one that allows a fork here"
    elif licence in _COPYLEFT and entry.get("license") != licence:
        yield f"a fork of {fork['id']} must keep its licence: set `license` to {licence}"
