"""What would stop `publish`, though the files keep the rules. An option can lift most of it."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from pipkg.author.leaks import leak_warnings
from pipkg.author.mirrors import find_mirrors
from pipkg.author.publish.draft import FUTURE_COMMIT, Draft, Request
from pipkg.author.publish.target import EntryData
from pipkg.base.errors import PipkgError
from pipkg.base.files import repository_root
from pipkg.package.findings import Advice
from pipkg.package.manifest import Manifest, read_manifest
from pipkg.package.tree import Tree
from pipkg.registry.fields import check_fields
from pipkg.registry.index import RegistryFacts

_RULE = "registry-field"
_STAND_INS = {"name": "name", "version": "1.0.0", "license": "MIT"}


def publish_obstacles(tree: Tree, path: Path, registry: RegistryFacts) -> list[Advice]:
    """`path` is the package's own, or for a remote source only its name."""
    manifest = read_manifest(tree)
    messages = [] if manifest.problem else _entry_faults(manifest, path, registry)
    return [*(Advice(_RULE, "package.json", None, text) for text in messages), *leak_warnings(tree)]


def exposed_addresses(tree: Tree, registry: RegistryFacts) -> list[Advice]:
    return [] if registry.private else list(find_mirrors(tree))


def _entry_faults(manifest: Manifest, path: Path, registry: RegistryFacts) -> Iterator[str]:
    """Drafts the entry as `publish` does. Stand-ins keep one gap from hiding the next."""
    request = replace(Request(path), **_STAND_INS)
    for key in _STAND_INS:
        without = replace(request, **{key: None})
        try:
            _entry(without, manifest)
            request = without
        except PipkgError as error:
            yield f"{error.message}. {error.hint}"
    for problem in check_fields("owner/name", _entry(request, manifest)):
        yield f"in its entry, {problem}"
    if path.is_absolute() and not repository_root(path):
        try:
            Draft(request, manifest, path).refuse_exposure(registry.private)
        except PipkgError as error:
            yield f"{error.message}. {error.hint}"


def _entry(request: Request, manifest: Manifest) -> EntryData:
    draft = Draft(request, manifest, request.path)
    entry = draft.new_entry("owner", "https://github.com/owner/name", None)
    return draft.with_commit(entry, FUTURE_COMMIT)
