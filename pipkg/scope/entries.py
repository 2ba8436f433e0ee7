"""What pipkg's entries in `packages` look like. Pure functions; other entries pass through."""

from collections.abc import Iterable
from typing import Any

from pipkg.package.findings import RESOURCE_KINDS
from pipkg.scope.scope import flat_name, is_valid_name, name_of_link
from pipkg.scope.settings import Entry

MASK = ".mask"
OVERRIDES = ".global"
_OWN_KEY = "pipkg"
_FILTER_KEYS = ("autoload", *RESOURCE_KINDS)
_NOTHING: dict[str, Any] = {kind: [] for kind in RESOURCE_KINDS}


def source_text(entry: Entry) -> str:
    return entry if isinstance(entry, str) else str(entry["source"])


def with_source(entry: Entry, source: str) -> Entry:
    return source if isinstance(entry, str) else {**entry, "source": source}


def link_source(name: str) -> str:
    return f"./pipkg/{flat_name(name)}"


def override_source(name: str) -> str:
    return f"./pipkg/{OVERRIDES}/{flat_name(name)}"


def link_of(entry: Entry) -> str | None:
    """The path below `pipkg/` that the entry names. `pi install` writes it without `./`."""
    source = source_text(entry).replace("\\", "/").removeprefix("./").rstrip("/")
    return source.removeprefix("pipkg/") if source.startswith("pipkg/") else None


def name_of(entry: Entry) -> str | None:
    return name_of_link(link_of(entry) or "")


def overridden_names(entries: Iterable[Entry]) -> list[str]:
    """The global packages whose filters a project overrides."""
    links = (link_of(entry) or "" for entry in entries)
    flat = (link.partition("/")[2] for link in links if link.startswith(OVERRIDES + "/"))
    return list(filter(None, map(name_of_link, flat)))


def is_override(entry: Entry) -> bool:
    return isinstance(entry, dict) and entry.get("autoload") is False


def is_enabled(entry: Entry) -> bool:
    if isinstance(entry, str):
        return True
    if is_override(entry):
        return any(entry.get(kind) for kind in RESOURCE_KINDS)
    return any(entry.get(kind) != [] for kind in RESOURCE_KINDS)


def switched(entry: Entry, enabled: bool) -> Entry:
    """Off is four empty filters; the entry's own filters wait under a key that Pi ignores."""
    if is_enabled(entry) == enabled:
        return entry
    fields = {"source": entry} if isinstance(entry, str) else entry
    rest = {key: value for key, value in fields.items() if key not in (*_FILTER_KEYS, _OWN_KEY)}
    if not enabled:
        filters = {key: value for key, value in fields.items() if key in _FILTER_KEYS}
        # Pi reads a plain object differently from a string, so the form is remembered too.
        remembered = {} if isinstance(entry, str) else {_OWN_KEY: {"filters": filters}}
        return {**rest, **_NOTHING, **remembered}
    kept = _own(fields).get("filters")
    if isinstance(kept, dict):
        restored = {**rest, **{key: kept[key] for key in kept if key in _FILTER_KEYS}}
        if is_enabled(restored):
            return restored
    return source_text(entry) if len(rest) == 1 else rest


def in_name_order(listed: list[Entry], added: dict[str, Entry]) -> list[Entry]:
    """Add entries by name, so that two branches which each add one seldom touch the same line."""
    waiting, merged = sorted(added, reverse=True), []
    for entry in listed:
        name = name_of(entry)
        while waiting and name and waiting[-1] < name:
            merged.append(added[waiting.pop()])
        merged.append(entry)
    return merged + [added[name] for name in reversed(waiting)]


def hidden_names(entries: Iterable[Entry]) -> set[str]:
    """The global packages that a project switches off."""
    lists = (_own(entry).get("off") for entry in entries if link_of(entry) == MASK)
    names = (name for off in lists if isinstance(off, list) for name in off)
    return {name for name in names if isinstance(name, str) and is_valid_name(name)}


def with_mask(entries: list[Entry], hidden: set[str]) -> list[Entry]:
    """The mask must follow every link: of two entries that reach a file, Pi obeys the first."""
    masks = [position for position, entry in enumerate(entries) if link_of(entry) == MASK]
    others = [entry for entry in entries if link_of(entry) != MASK]
    if not hidden and not any(map(name_of, others)):
        return others
    mask = {"source": f"./pipkg/{MASK}", **_NOTHING}
    if hidden:
        mask[_OWN_KEY] = {"off": sorted(hidden)}
    after_links = max((i + 1 for i, entry in enumerate(others) if link_of(entry)), default=0)
    position = max(after_links, masks[0]) if masks else len(others)
    return [*others[:position], mask, *others[position:]]


def _own(entry: Entry) -> dict[str, Any]:
    own = entry.get(_OWN_KEY) if isinstance(entry, dict) else None
    return own if isinstance(own, dict) else {}
