"""Showing what went wrong."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from pipkg.base.errors import PipkgError
from pipkg.base.text import plural
from pipkg.cli.console import Span, console
from pipkg.package.findings import Violation

_SHOWN_PER_RULE = 10


class Problem(Struct, frozen=True):
    message: str
    hint: str
    details: list[str]
    violations: list[Violation]

    @classmethod
    def of(cls, error: PipkgError) -> "Problem":
        return cls(error.message, error.hint, error.details, getattr(error, "violations", []))


class Failure(Struct, frozen=True):
    """What any command prints with --json when it fails outright."""

    ok: bool
    error: Problem


class LeftToPi(PipkgError):
    """A package that Pi already runs breaks rules. The author's fixes are no use to this user."""

    def __init__(self, message: str, hint: str, violations: list[Violation]) -> None:
        super().__init__(message, hint)
        self.violations = violations


def show_failure(error: PipkgError) -> None:
    with_fixes = not isinstance(error, LeftToPi)
    console.error(error, _violation_lines(Problem.of(error).violations, with_fixes))


def emit_failure(error: PipkgError) -> None:
    if not console.json_written:
        console.emit(Failure(False, Problem.of(error)))


def show_violations(violations: list[Violation]) -> None:
    """As data, where finding them is the command's job."""
    console.out((plural(len(violations), "violation"), "red"))
    for spans in _violation_lines(violations):
        console.out(*spans, indent=4)


def _violation_lines(
    violations: list[Violation], with_fixes: bool = True
) -> Iterator[Sequence[Span]]:
    """Every violation, with the author's fix once for those that share it."""
    for (rule, fix), group in groupby(violations, key=lambda v: (v.rule, v.fix)):
        alike = list(group)
        shown = alike if console.verbose else alike[:_SHOWN_PER_RULE]
        for violation in shown:
            where = "" if violation.path == "." or rule == "too-large" else f"{violation.path}: "
            yield "  ", (rule, "bold"), "  ", where, violation.message
        if len(alike) > len(shown):
            yield "    ", (f"and {len(alike) - len(shown):,} more, which -v lists", "dim")
        if with_fixes:
            yield "    ", (f"fix: {fix}", "dim")
