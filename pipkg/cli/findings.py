"""Showing what a package holds and can do."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from pipkg.base.text import byte_size, duration, place, plural, some
from pipkg.cli.console import Span, console
from pipkg.package.findings import (
    REGISTRATION_KINDS,
    Registration,
    Report,
    Scan,
    TerminalCall,
    Use,
    resource_name,
)
from pipkg.sources.model import Release

LABEL_WIDTH = 16
SCAN_CAVEAT = "A scan informs and is no sandbox: extensions run with all your rights."
_SHOWN = 8
_COMPATIBILITY_STYLES = {"degraded": "yellow", "incompatible": "red", "unverified": "yellow"}

Row = tuple[str, Sequence[Span]]


def show_rows(write: Callable[..., None], rows: Iterable[Row]) -> None:
    """Labelled rows; a repeated label is left blank."""
    last = None
    for label, spans in rows:
        shown = "" if label == last else label
        write("  ", (f"{shown} ".ljust(LABEL_WIDTH), "dim"), *spans, indent=LABEL_WIDTH + 2)
        last = label


def show_files(write: Callable[..., None], sizes: Mapping[str, int]) -> None:
    for path, size in sizes.items():
        write((byte_size(size).rjust(9), "dim"), "  ", path)


def total_size(files: int, size: int) -> str:
    return f"{plural(files, 'file')}, {byte_size(size)}"


def release_age(release: Release) -> Span:
    if release.published is not None:
        seconds = time.time() - release.published
        return f"{duration(seconds)} ago", "yellow" if seconds < 86400 else ""
    return "unknown: this source has no trustworthy date", "dim"


def waiver_rows(allow: Sequence[str], dependencies: int = 0) -> Iterator[Row]:
    if allow:
        yield "waived", [(", ".join(allow), "yellow")]
    if dependencies:
        yield "dependencies", [plural(dependencies, "package") + ", locked"]


def content_rows(report: Report) -> Iterator[Row]:
    yield "size", [total_size(report.files, report.bytes)]
    for kind, paths in report.resources.by_kind().items():
        if paths:
            names = paths if kind == "extensions" else map(resource_name, paths)
            yield kind, [some(names, len(paths) if console.verbose else _SHOWN)]


def scan_rows(report: Report, thorough: bool, porting: bool = False) -> Iterator[Row]:
    """A line for each kind of finding, or with `thorough` for each finding.

    `porting` lists each call that needs a terminal, with its replacement.
    """
    scan = report.scan
    if report.resources.extensions:
        yield from _registration_rows(scan, thorough)
        yield from _capability_rows(scan, thorough)
        level = scan.compatibility, _COMPATIBILITY_STYLES.get(scan.compatibility, "")
        doubt = " as far as it was parsed" if scan.parse_errors else ""
        yield "piwin", [level, doubt, (" (in a host with no terminal)", "dim")]
    yield from _terminal_rows(scan, porting)
    for gap in scan.gaps if thorough else scan.gaps[:3]:
        yield "partly scanned", [(gap.reason, "yellow"), _at(gap.path, gap.line)]
    if not thorough and len(scan.gaps) > 3:
        yield "partly scanned", [(f"and {len(scan.gaps) - 3} more", "dim")]
    for phrase in scan.not_covered:
        yield "not scanned", [phrase]


def warn_of_parse_errors(name: str, report: Report) -> None:
    if errors := report.scan.parse_errors:
        places = some((place(gap.path, gap.line) for gap in errors), 3)
        console.warn(f"{name} seems to have a syntax error at {places}, so Pi may not start")


def show_scan_caveat(write: Callable[..., None], report: Report) -> None:
    if report.resources.extensions:
        write("  ", (SCAN_CAVEAT, "dim"))


def _registration_rows(scan: Scan, thorough: bool) -> Iterator[Row]:
    for kind in REGISTRATION_KINDS:
        first: dict[str | None, Registration] = {}
        for item in scan.registrations:
            if item.kind == kind:
                first.setdefault(item.name, item)
        named = [
            (("/" if kind == "command" else "") + name if name else "(computed name)", item)
            for name, item in first.items()
        ]
        if thorough:
            yield from ((kind + "s", [text, _at(item.path, item.line)]) for text, item in named)
        elif named:
            spans: list[Span] = []
            for text, item in named[:_SHOWN]:
                spans += [f", {text}" if spans else text, _at(item.path, item.line)]
            more = f" and {len(named) - _SHOWN} more" if len(named) > _SHOWN else ""
            yield kind + "s", [*spans, more]


def _capability_rows(scan: Scan, thorough: bool) -> Iterator[Row]:
    if not scan.uses:
        yield "capabilities", ["none in what could be scanned" if scan.gaps else "none found"]
    for capability in scan.capabilities:
        uses = [use for use in scan.uses if use.capability == capability]
        if thorough and console.verbose:
            for use in uses:
                what = f" {use.call} {use.target or ''}".rstrip()
                yield "capabilities", [(capability, "yellow"), what, _at(use.path, use.line)]
            continue
        targets = some(scan.targets(capability), 20 if thorough else 4)
        where = _first_place(uses)
        yield "capabilities", [(capability, "yellow"), *where, f": {targets}" if targets else ""]


def _terminal_rows(scan: Scan, porting: bool) -> Iterator[Row]:
    calls = scan.terminal_calls
    if porting:
        for call in calls:
            yield "piwin", [call.call, _at(call.path, call.line), f": {call.replacement}"]
    elif calls:
        yield "piwin", [calls[0].call, *_first_place(calls)]


def _first_place(found: Sequence[Use | TerminalCall]) -> list[Span]:
    more = f" and {plural(len(found) - 1, 'other place')}" if len(found) > 1 else ""
    return [_at(found[0].path, found[0].line), (more, "dim")]


def _at(path: str, line: int | None) -> Span:
    # One column is kept for the comma or colon that may follow.
    return f" {console.fitted_path(place(path, line), LABEL_WIDTH + 3)}", "dim"
