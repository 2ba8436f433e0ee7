"""Level 1: the code takes from Pi only what Pi exports."""

import re
from collections.abc import Iterator

from pipkg.author.imports import reachable
from pipkg.author.verify.evidence import Level
from pipkg.author.verify.stage import Stage
from pipkg.base.errors import PipkgError
from pipkg.package.host_modules import PI_PACKAGES, package_of
from pipkg.package.scan.imports import Import
from pipkg.package.scan.outline import Outline
from pipkg.package.scan.syntax import Unreadable

_INTERNAL = re.compile(rb"(?:@earendil-works|@mariozechner)/pi-[\w-]+/(?:dist|src)/[^\"'`\n]*")


def check_source(stage: Stage) -> Level:
    problems: dict[str, str] = {}
    unread: list[str] = []
    unasked: PipkgError | None = None
    for outline, imports in reachable(stage.tree, stage.entries()):
        path = outline.source.path
        unread += [f"{path}:{gap.line or 1}: {gap.reason}" for gap in outline.gaps]
        try:
            for item, (kind, name) in imports:
                if kind == "missing" and package_of(name) in PI_PACKAGES:
                    problems[f"{path}:{item.line}"] = f"Pi does not provide `{name}`"
            for line, name in _internal_imports(outline):
                problems[f"{path}:{line}"] = f"`{name}` is internal to Pi"
            for item, (kind, name) in imports:
                if kind == "pi" and (problem := _unexported(stage, outline, item, name)):
                    problems[f"{path}:{item.line}"] = problem
        except Unreadable as error:
            unread.append(f"{path}: {error}")
        except PipkgError as error:
            unasked = error
    if problems:
        return Level(
            verdict="failed",
            reason="it imports what Pi does not export",
            hint="Import only what Pi's packages export under their own names.",
            details=[f"{place}: {problem}" for place, problem in problems.items()],
        )
    if unasked:
        raise unasked
    if unread:
        return Level(verdict="unknown", reason="some code could not be read", details=unread)
    return Level(verdict="passed", reason="it imports only Pi's public exports")


def _unexported(stage: Stage, outline: Outline, item: Import, module: str) -> str | None:
    """Asks Pi only about names that are used as values: types are gone when it runs."""
    names = {
        original
        for local, original in item.names.items()
        if item.kind == "import" and original not in ("*", "default")
        if any(outline.refers_to(c, outline.bindings[local]) for c in outline.source.find(local))
    }
    if item.names and not names:
        return None
    exports = stage.pi.survey.exports
    if module not in exports:
        return f"Pi {stage.pi.version} does not provide `{module}`"
    missing = sorted(names.difference(exports[module]))
    return f"`{module}` does not export {', '.join(missing)}" if missing else None


def _internal_imports(outline: Outline) -> Iterator[tuple[int, str]]:
    """Those of types too, and those that reach Pi's files by a path."""
    source = outline.source
    calls = [item.span for item in outline.imports if item.kind == "call"]
    for match in _INTERNAL.finditer(source.data, 0, source.parsed_bytes):
        text = source.at(match.start()).parent
        is_static = text.type == "string" and text.parent.field("source") == text
        if is_static or any(start <= match.start() < end for start, end in calls):
            yield text.line, match[0].decode(errors="replace")
