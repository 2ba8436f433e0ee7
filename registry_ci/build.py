"""Building index.json and the catalogue from a registry's entries."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from pipkg.base.errors import PipkgError, UsageError
from pipkg.base.files import write_atomic
from pipkg.base.progress import Progress
from pipkg.base.text import byte_size, plural
from pipkg.registry import javascript
from pipkg.registry.entry import ENTRY_FOLDER, entry_id, newest_first
from pipkg.registry.fields import check_fields
from pipkg.registry.index import MAX_INDEX_BYTES, Listing, RegistryFacts, VersionFacts
from registry_ci.checkout import STRAY, Checkout, claims_to_be_entry
from registry_ci.facts import FactFinder
from registry_ci.pinning import REQUIREMENTS, required_source
from registry_ci.site import build_site
from registry_ci.survey import Place

PIWIN_MAX_CHARACTERS = 2_000_000


class Built(Struct, frozen=True):
    """`unread` counts the versions that are listed without a digest."""

    index: str
    packages: int
    versions: int
    fetched: int
    unread: int


def build(
    registry: Checkout, out: Path, about: RegistryFacts, finder: FactFinder, progress: Progress
) -> Built:
    """Nothing is written unless every entry is valid and every source could be asked for."""
    root, target = registry.folder.resolve(), out.resolve()
    if target == root or target.is_relative_to(root / ENTRY_FOLDER):
        raise UsageError(f"--out {out} would mix the site with the entries", "Try `--out _site`.")
    items = [_item(package_id, entry) for package_id, entry in _read_entries(registry).items()]
    listings = msgspec.convert(items, list[Listing])
    facts = finder.find(listings)
    for item, listing in zip(items, listings, strict=True):
        _add_facts(item, listing, facts)
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    index = {"schemaVersion": 1, "generatedAt": now, "extensions": items}
    if stated := msgspec.to_builtins(about):
        index["pipkg"] = stated
    # JSON can spell half a character, which no page or strict parser can hold.
    compact = javascript.LONE_SURROGATE.sub("\ufffd", json.dumps(index, ensure_ascii=False))
    text = msgspec.json.format(compact, indent=2) + "\n"
    build_site(json.loads(compact), out, required_source(registry.folder / REQUIREMENTS))
    write_atomic(out / "index.json", text.encode())
    _warn_of_size(text, progress)
    versions = [version for item in items for version in item["versions"]]
    unread = sum("pipkg" not in version for version in versions)
    return Built(str(out / "index.json"), len(items), len(versions), finder.fetched, unread)


def _read_entries(registry: Checkout) -> dict[str, dict[str, Any]]:
    """Sorted by id. On the letters that an id may hold, piwin's collation is byte order."""
    if not (registry.folder / ENTRY_FOLDER).is_dir():
        raise PipkgError(
            f"{registry.folder} has no {ENTRY_FOLDER} folder",
            "Give a registry's folder, or start one with `registry-ci init DIR`.",
        )
    entries, problems = {}, []
    for path in sorted(filter(claims_to_be_entry, registry.paths)):
        package_id = entry_id(path)
        try:
            if package_id is None:
                problems.append(f"{path}: {STRAY}")
            elif (entry := registry.entry(package_id)) is not None:
                entries[package_id] = entry
                problems += (f"{path}: {problem}" for problem in check_fields(package_id, entry))
        except PipkgError as error:
            problems.append(f"{path}: {error.message}")
    if problems:
        message = f"the entries have {plural(len(problems), 'problem')}, so nothing was built"
        raise PipkgError(message, "Correct them and build again.", problems)
    return dict(sorted(entries.items()))


def _item(package_id: str, entry: dict[str, Any]) -> dict[str, Any]:
    item = {"id": package_id, **entry, "versions": newest_first(entry["versions"])}
    item.pop("$schema", None)
    for version in item["versions"]:
        if "yanked" in version:
            # Its other keys are unchecked, and may nest deeper than a client can read.
            version["yanked"] = {"reason": version["yanked"]["reason"]}
    return item


def _add_facts(item: dict[str, Any], listing: Listing, facts: dict[Place, VersionFacts]) -> None:
    current = listing.current
    for version, listed in zip(item["versions"], listing.versions, strict=True):
        if found := facts.get(Place.of(listing, listed)):
            kept = found if listed is current else found.without_names()
            # An empty list says that there are none, so it is written too.
            lists = {"capabilities": kept.capabilities, "kinds": kept.kinds}
            version["pipkg"] = msgspec.to_builtins(kept) | lists


def _warn_of_size(text: str, progress: Progress) -> None:
    if (size := javascript.length(text)) > PIWIN_MAX_CHARACTERS:
        progress.warn(
            f"index.json has {size:,} characters, and piwin's client reads no index of more than "
            f"{PIWIN_MAX_CHARACTERS:,}",
            f"pipkg reads up to {byte_size(MAX_INDEX_BYTES)}. To serve piwin, split the registry.",
        )
