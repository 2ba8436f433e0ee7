"""piwin.json's `sessionBackend`: a program that extends piwin rather than Pi."""

from collections.abc import Callable, Iterator
from typing import Any

from pipkg.base.errors import PipkgError
from pipkg.base.formats import decode, parse_json
from pipkg.package.tree import Tree
from pipkg.registry.fields import SUBDIR_PATTERN, check_keys, matches, quoted
from pipkg.registry.index import NAME_PATTERN

BACKEND_FILE = "piwin.json"
_PLATFORMS = ("darwin", "linux", "win32")
_UNCHECKED = (
    "name",
    "description",
    "icon",
    "version",
    "minHostVersion",
    "verifiedCliVersions",
    "helpUrl",
    "compatibleRevisions",
    "unversionedBindingCompatible",
)

_Rules = dict[str, tuple[str, Callable[[Any], object]]]


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


_BACKEND: _Rules = {
    "schemaVersion": ("1", lambda v: _is_number(v) and v == 1),
    "id": ("a lower-case name other than pi", lambda v: matches(NAME_PATTERN, v) and v != "pi"),
    "protocol": ('"piwin-agent-stdio"', lambda v: v == "piwin-agent-stdio"),
    "protocolVersion": ("1", lambda v: _is_number(v) and v == 1),
    "minHostProtocolVersion": ("a number up to 1", lambda v: _is_number(v) and v <= 1),
    "platforms": (
        f"a list of one or more of {', '.join(_PLATFORMS)}",
        lambda v: isinstance(v, list) and v and all(item in _PLATFORMS for item in v),
    ),
    "artifact": ("an object", lambda v: isinstance(v, dict)),
    "outputDirectories": ("a list", lambda v: isinstance(v, list)),
}
_ARTIFACT: _Rules = {
    "format": ('"node-esm"', lambda v: v == "node-esm"),
    "entrypoint": (
        "a relative path to a .mjs file",
        lambda v: matches(SUBDIR_PATTERN, v) and v.endswith(".mjs"),
    ),
    "sha256": ("64 lower-case hex digits", lambda v: matches("[0-9a-f]{64}", v)),
    "byteSize": (
        "a whole number above 0",
        lambda v: _is_number(v) and 1 <= v < 2**53 and v % 1 == 0,
    ),
}


def read_piwin_json(tree: Tree) -> dict[str, Any]:
    """Empty if the tree has none. Raises PipkgError if it is not JSON."""
    if BACKEND_FILE not in tree.files:
        return {}
    settings = parse_json(decode(tree.read(BACKEND_FILE), "it"), "it")
    return settings if isinstance(settings, dict) else {}


def artifact_of(tree: Tree) -> dict[str, Any] | None:
    """What piwin.json says of the backend's program, if it declares a valid backend."""
    try:
        backend: Any = read_piwin_json(tree).get("sessionBackend")
    except PipkgError:
        return None
    return None if any(check_backend(backend, tree)) else backend["artifact"]


def check_backend(backend: object, tree: Tree) -> Iterator[str]:
    if not isinstance(backend, dict):
        yield "`sessionBackend` must be an object"
        return
    yield from _check_table("sessionBackend.", backend, _BACKEND, _UNCHECKED)
    artifact = backend.get("artifact")
    if isinstance(artifact, dict):
        yield from _check_table("sessionBackend.artifact.", artifact, _ARTIFACT, ())
        entrypoint = artifact.get("entrypoint")
        if isinstance(entrypoint, str) and entrypoint not in tree.files:
            yield f"the backend's entrypoint, {quoted(entrypoint)}, is not in the package"


def _check_table(
    prefix: str, table: dict[str, Any], rules: _Rules, unchecked: tuple[str, ...]
) -> Iterator[str]:
    yield from check_keys(prefix, table, rules, unchecked)
    for key, (shape, holds) in rules.items():
        if key in table and not holds(table[key]):
            yield f"`{prefix}{key}` must be {shape}, not {quoted(table[key])}"
