"""What in a package's code is sure to stop Pi from starting. Where in doubt, nothing is said."""

import codecs
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from pipkg.package.findings import Violation
from pipkg.package.host_modules import PI_PACKAGES, package_of
from pipkg.package.scan.imports import Import
from pipkg.package.scan.modules import Imports, Modules
from pipkg.package.scan.outline import Outline
from pipkg.package.scan.resolution import Target
from pipkg.package.scan.syntax import CLASSES, STRINGS, Code, Unreadable
from pipkg.package.scan.words import CONFLICT_MARKER, HIDDEN_SHEBANG

_IMPORTABLE_ASSETS = (".json", ".node", ".wasm")


class Obstacle(Struct):
    """It stops Pi if its module is loaded at the start and, given `item`, imports that then."""

    violation: Violation
    item: Import | None = None


def obstacles_in(outline: Outline, imports: Imports) -> Iterator[Obstacle]:
    path = outline.source.path
    with suppress(Unreadable):
        if damage := _damage(outline):
            yield Obstacle(_violation("broken-module", path, *damage))
    for item, target in imports:
        if item.specifier and (trouble := _import_trouble(item, target)):
            problem = f"line {item.line}: `{item.specifier[:200]}` {trouble[0]}"
            yield Obstacle(_violation("unresolved-import", path, problem, trouble[1]), item)


def load_failures(modules: Modules, obstacles: list[Obstacle]) -> Iterator[Violation]:
    suspects = {obstacle.violation.path for obstacle in obstacles}
    loaded = modules.reached(modules.entries, suspects, at_load=True)
    for obstacle in sorted(obstacles, key=lambda each: each.violation.path):
        path, item = obstacle.violation.path, obstacle.item
        if path in loaded and (item is None or modules.runs_at_load(item, path)):
            yield obstacle.violation
    for path in modules.entries:
        with suppress(Unreadable):
            if problem := _factory_trouble(modules.outline(path)):
                fix = "Add `export default function (pi) {}`, or move it out of Pi's way."
                yield _violation("no-factory", path, problem, fix)


def _violation(rule: str, path: str, problem: str, fix: str) -> Violation:
    return Violation(rule, path, f"{problem}, so Pi would not start", fix)


def _damage(outline: Outline) -> tuple[str, str] | None:
    """Any other syntax error may only be syntax that the scan's grammar lacks."""
    data = outline.source.data
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "is saved as UTF-16", "Save it as UTF-8."
    if data.startswith(HIDDEN_SHEBANG):
        return "has a byte order mark before its `#!` line", "Save it without that mark."
    at = data.find(CONFLICT_MARKER) if outline.gaps else -1
    if 0 <= at < outline.source.parsed_bytes and outline.source.at(at).type in ("<", "<<"):
        return f"line {outline.source.line_at(at)}: has a merge conflict", "Resolve it."
    return None


def _import_trouble(item: Import, target: Target) -> tuple[str, str] | None:
    kind, name = target
    if kind == "asset" and item.kind != "call" and not name.endswith(_IMPORTABLE_ASSETS):
        return "is not a file that Pi can import", "Read it with `readFile`."
    if kind != "missing" or name.startswith("data:"):
        return None
    if name.startswith((".", "/", "#")):
        return "is not in the package", "Add the file, or correct the path."
    if package_of(name) in PI_PACKAGES:
        fix = f"Import it from `{package_of(name)}` itself."
        return "is not among the modules that Pi provides", fix
    fix = "Bundle it with `pipkg pack --bundle`, or import it only where it is needed."
    return "is not Node's, Pi's or listed under `dependencies`", fix


def _factory_trouble(outline: Outline) -> str | None:
    source = outline.source
    # The grammar takes an `export` at the end of a line for a name.
    if outline.gaps or any(code.type == "identifier" for code in source.find("export")):
        return None
    mentions = [
        code
        for word in ("module", "exports")
        for code in source.find(word)
        if outline.refers_to(code, None)
    ]
    assigned = outline.commonjs_exports() if mentions else []
    if len(mentions) > sum(bool(value and len(value.ancestors()) == 2) for _, value in assigned):
        return None  # CommonJS that does more than assign its exports at the top level.
    names = {*outline.exports, *(name for name, _ in assigned)}
    names.update(name for item in outline.imports if item.kind == "export" for name in item.names)
    if names.isdisjoint(("default", "", "?")):
        return "has no default export"
    given = [value for name, value in assigned if not name]
    if span := outline.exports.get("default"):
        given.append(source.at(*span))
    is_only = len(given) == 1 and len(assigned) <= 1
    if is_only and given[0] and _is_no_function(given[0].unwrapped(), outline):
        return "has a default export that is not a function"
    return None


def _is_no_function(value: Code, outline: Outline) -> bool:
    # A name that is mentioned anywhere else may have been changed there.
    if value.type == "identifier" and list(outline.references(value)) == [value]:
        binding = outline.binding(value)
        declaration = value if binding is None else outline.source.at(binding).parent
        if declaration.field_text("name") == value.text:
            value = (declaration.field("value") or declaration).unwrapped()
    if value.type == "object":
        # Pi's loader looks for a `default` in it.
        return all(member.key not in (None, "default") for member in value.children)
    return value.type in (*CLASSES, *STRINGS, "array", "number")
