"""Writing the catalogue's files. Entries name files only below packages/."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from pipkg.base.files import walk
from pipkg.base.text import plural
from pipkg.registry.index import MAX_NAMES
from registry_ci.site import wording
from registry_ci.site.model import Card, Package, Registry, read_packages, read_registry
from registry_ci.site.text import language

PAGE_SIZE = 48
_PAGE_FOLDERS = ("browse", "packages")
# As in shared.html. A file without it is someone else's, and is never deleted.
_SIGNATURE = b'<meta name="generator" content="registry-ci">'


def build_site(index: dict[str, Any], out: Path, pipkg_source: str | None = None) -> None:
    """Write the catalogue of a built index into `out`, and delete pages that it no longer has."""
    packages = read_packages(index)
    cards = [package.card for package in packages if not package.current.yank_reason]
    assets = _assets(cards)
    templates = _templates(read_registry(index, pipkg_source), assets)
    make_folder = cache(lambda folder: folder.mkdir(parents=True, exist_ok=True))
    written = set()
    for path, content in chain(
        ((f"assets/{name}", content) for name, content in assets.items()),
        _package_pages(templates, packages),
        _list_pages(templates, cards),
    ):
        file = out / path
        make_folder(file.parent)
        file.write_bytes(content)
        written.add(path)
    _delete_stale_pages(out, written)


def _assets(cards: list[Card]) -> dict[str, bytes]:
    assets = {file.name: file.read_bytes() for file in (files(__package__) / "assets").iterdir()}
    # A script, not JSON to fetch, so that search also works in a page opened from disk. Browsers
    # parse a JSON string much faster than the same data as a literal.
    quoted = msgspec.json.encode(msgspec.json.encode(cards).decode())
    return assets | {"cards.js": b"showCards(JSON.parse(%s));\n" % quoted}


def _templates(registry: Registry, assets: dict[str, bytes]) -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(plural=plural, language=language)
    templates.globals = {
        "registry": registry,
        "words": wording,
        "max_names": MAX_NAMES,
        # The digest keeps a browser from pairing a new page with files that it cached earlier.
        "assets": {
            name: f"assets/{name}?v={hashlib.sha256(content).hexdigest()[:10]}"
            for name, content in assets.items()
        },
    }
    macros = vars(templates.get_template("shared.html").module)
    templates.globals["shared"] = SimpleNamespace(
        **{name: cache(macro) for name, macro in macros.items() if callable(macro)}
    )
    return templates


def _list_pages(templates: Environment, cards: list[Card]) -> Iterator[tuple[str, bytes]]:
    starts = range(0, len(cards) or 1, PAGE_SIZE)
    paths = ["index.html", *(f"browse/{number}.html" for number in range(2, len(starts) + 1))]
    common = {
        "paths": paths,
        "total": len(cards),
        "page_size": PAGE_SIZE,
        "kind_counts": Counter(kind for card in cards for kind in card.kinds),
        "compatibility_counts": Counter(card.compatibility for card in cards if card.compatibility),
    }
    template = templates.get_template("list.html")
    for number, (path, start) in enumerate(zip(paths, starts, strict=True), 1):
        shown = cards[start : start + PAGE_SIZE]
        page = template.render(common, root="../" * path.count("/"), cards=shown, number=number)
        yield path, page.encode()


def _package_pages(templates: Environment, packages: list[Package]) -> Iterator[tuple[str, bytes]]:
    ids = {package.card.id for package in packages}
    forks = defaultdict(list)
    for package in packages:
        if package.fork_of:
            forks[package.fork_of.id].append(package.card.id)
    template = templates.get_template("package.html")
    for package in packages:
        page = template.render(
            root="../../", package=package, forks=forks[package.card.id], ids=ids
        )
        yield f"packages/{package.card.id}.html", page.encode()


def _delete_stale_pages(out: Path, written: set[str]) -> None:
    for folder in _PAGE_FOLDERS:
        if not (out / folder).is_dir():
            continue
        for path, entry in list(walk(out / folder, f"{folder}/")):
            if path in written or not (path.endswith(".html") and entry.is_file()):
                continue
            page = out / path
            if _SIGNATURE in page.read_bytes():
                page.unlink()
                if not any(page.parent.iterdir()):
                    page.parent.rmdir()
