"""One ranked list from the registry and from npm's `pi-package` keyword."""

import hashlib
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, TypeVar
from urllib.parse import urlencode

from msgspec import Struct

from pipkg.base.concurrency import attempt_each
from pipkg.base.config import Config
from pipkg.base.errors import PipkgError, Unavailable
from pipkg.base.files import load_record, save_record
from pipkg.base.formats import decode_reply
from pipkg.manage.workspace import Workspace
from pipkg.package.manifest import Manifest
from pipkg.registry.search import Query, haystack
from pipkg.sources.parse import NPM_NAME_PATTERN

T = TypeVar("T")
Side = Literal["registry", "npm"]

KEYWORD = "pi-package"
FRESH_SECONDS = 300
_MAX_REPLY_BYTES = 16 * 1024**2


class Hit(Struct):
    name: str
    source: str
    version: str
    description: str
    score: float
    exact: bool
    # The version that is installed here, if any.
    installed: str | None = None


class _Row(Struct, array_like=True, gc=False):
    """What a search needs of a listing, which reads far quicker than the whole index."""

    text: tuple[str, str, list[str], str]
    haystack: str
    version: str


class _Found(Struct):
    package: dict[str, Any]


class _Reply(Struct):
    objects: list[_Found]


def search(
    workspace: Workspace, text: str, sides: list[Side]
) -> tuple[list[Hit], dict[Side, PipkgError]]:
    """The hits, best first, and the sides that did not answer."""
    query = Query(text)
    ask = {"registry": _search_registry, "npm": _search_npm}

    def ask_all(max_age: int) -> list[list[Hit] | PipkgError]:
        return attempt_each(lambda side: ask[side](workspace, query, max_age), sides)

    answers = ask_all(FRESH_SECONDS)
    # What a cache lacks may have been published since.
    if [] in answers and not any(isinstance(answer, list) and answer for answer in answers):
        answers = ask_all(0)
    hits = [hit for answer in answers if isinstance(answer, list) for hit in answer]
    installed = {
        re.sub(r"(?<=[^:])@.*", "", locked.source): locked.label
        for scope in workspace.scopes()
        for locked in workspace.nearby(scope).packages.values()
    }
    for hit in hits:
        hit.installed = installed.get(hit.source)
    hits.sort(key=lambda hit: (hit.name != query.text, not hit.exact, -hit.score))
    return hits, {s: a for s, a in zip(sides, answers, strict=True) if isinstance(a, PipkgError)}


def _search_registry(workspace: Workspace, query: Query, max_age: int) -> list[Hit]:
    config = workspace.config

    def tabulate() -> list[_Row]:
        from pipkg.sources.registry import RegistryClient

        index = RegistryClient(config).index()
        return [
            _Row(text, haystack(*text), versions[0].version)
            for package_id, item in index.listings.items()
            if (versions := item.candidates())
            and (text := (package_id, item.name, item.terms, item.description))
        ]

    # An index on this machine is looked at anew whenever it has changed.
    place = os.path.expanduser(config.registry)
    changed = [os.stat(p).st_mtime_ns for p in (place, f"{place}/index.json") if os.path.exists(p)]
    hits = []
    for row in _cached(config, (config.registry, changed), list[_Row], max_age, tabulate):
        if query.matches(row.haystack):
            name, title, _, description = row.text
            score, exact = query.score(*row.text), query.is_exact(name, title)
            hits.append(Hit(name, f"registry:{name}", row.version, description, score, exact))
    return hits


def _search_npm(workspace: Workspace, query: Query, max_age: int) -> list[Hit]:
    registry = workspace.supply(workspace.user).fetcher.npm.registry_for(query.text)

    def rank() -> list[Hit]:
        hits = {}
        for package in _ask_npm(workspace, registry, query):
            name, description = package.text("name") or "", package.text("description") or ""
            listed = package.data.get("keywords")
            keywords = [str(keyword) for keyword in listed] if isinstance(listed, list) else []
            score = query.score(name, "", keywords, description)
            if score and KEYWORD in keywords and re.fullmatch(NPM_NAME_PATTERN, name):
                version, exact = package.text("version") or "", query.is_exact(name)
                hits[name] = Hit(name, f"npm:{name}", version, description, score, exact)
        return list(hits.values())

    return _cached(workspace.config, (registry, query.text), list[Hit], max_age, rank)


def _cached(config: Config, key: object, model: type[T], max_age: int, make: Callable[[], T]) -> T:
    path = config.cache / "http" / f"search-{hashlib.sha256(ascii(key).encode()).hexdigest()}"
    fresh = path.exists() and time.time() - path.stat().st_mtime < max_age
    if (fresh or config.offline) and (kept := load_record(path, model)) is not None:
        return kept
    made = make()
    save_record(path, made)
    return made


def _ask_npm(workspace: Workspace, registry: str, query: Query) -> list[Manifest]:
    npm = workspace.supply(workspace.user).fetcher.npm

    def matching(text: str) -> list[Manifest]:
        url = f"{registry}/-/v1/search?" + urlencode({"text": text, "size": 250}, errors="replace")
        with npm.http.request(url, _MAX_REPLY_BYTES).body as body:
            try:
                reply = decode_reply(body.read(), _Reply)
            except (ValueError, RecursionError):
                raise Unavailable(f"{registry} offers no search", "Try --from registry.") from None
        return [Manifest(found.package) for found in reply.objects]

    def named(name: str) -> list[Manifest]:
        """A search ranks by its own lights, and may leave the exact name out."""
        with suppress(PipkgError):
            if re.fullmatch(NPM_NAME_PATTERN, name):
                packument = npm.packument(name)
                return [packument.manifest(packument.pick(""))]
        return []

    def searched(text: str) -> list[Manifest]:
        # Only npm's own registry knows the qualifier; others look for it as text.
        return matching(f"keywords:{KEYWORD} {text}") or matching(text)

    results, exact = attempt_each(lambda ask: ask(query.text), (searched, named))
    if isinstance(results, PipkgError) and not exact:
        raise results
    return [package for found in (results, exact) if isinstance(found, list) for package in found]
