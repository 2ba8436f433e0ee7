"""Showing a candidate, and asking about it."""

from pipkg.base.errors import PipkgError
from pipkg.base.text import byte_size, plural
from pipkg.cli.console import console
from pipkg.cli.failures import violation_lines
from pipkg.cli.findings import (
    Row,
    content_rows,
    release_age,
    scan_rows,
    show_rows,
    show_scan_caveat,
)
from pipkg.deps.model import for_this_machine
from pipkg.manage.candidate import Candidate, Refusal, enforce_rules, lock_dependencies
from pipkg.manage.review import Trait, guarded_gains
from pipkg.manage.workspace import Workspace
from pipkg.package.waivers import WAIVERS
from pipkg.scope.lockfile import portable_source


def show_candidate(candidate: Candidate) -> None:
    locked, release = candidate.locked, candidate.release
    source = portable_source(locked.source, candidate.scope)
    console.say((candidate.name, "bold"), f" {locked.label} ", (f"from {source}", "dim"), indent=2)
    rows: list[Row] = [] if source != locked.source else [("released", [release_age(release)])]
    rows += content_rows(candidate.report)
    if count := len(for_this_machine(locked.dependencies)):
        rows.append(("dependencies", [plural(count, "package") + ", locked"]))
    if locked.allow:
        rows.append(("waived", [(", ".join(locked.allow), "yellow")]))
    show_rows(console.say, [*rows, *scan_rows(candidate.report, console.verbose)])
    show_scan_caveat(console.say, candidate.report)
    if release.notice:
        console.warn(f"{candidate.name} {locked.label} {release.notice}")


def gains_of(workspace: Workspace, candidate: Candidate) -> list[Trait]:
    previous = candidate.previous
    if previous is None:
        return []
    return guarded_gains(previous, workspace.report(previous), candidate.locked, candidate.report)


def review_gains(workspace: Workspace, candidate: Candidate, yes: bool) -> None:
    """Show what a new version gains, and raise unless the user agrees."""
    gains = gains_of(workspace, candidate)
    if not gains or candidate.previous is None:
        return
    old, new = candidate.previous.label, candidate.locked.label
    write = console.say if yes else console.tell
    write((candidate.name, "bold"), f" {old} → {new} gains:")
    show_rows(write, [(t.kind, [(t.name, "yellow"), (f" {t.where}", "dim")]) for t in gains])
    if not yes and not console.confirm(f"Update {candidate.name}?"):
        raise PipkgError(
            f"{candidate.name} stays at {old}: what {new} gains needs a yes",
            f"Read it with `pipkg diff{candidate.scope.flag} {candidate.name}`,"
            " then run this again with -y.",
        )


def enforce_or_offer(workspace: Workspace, candidate: Candidate, may_ask: bool) -> None:
    """Enforce the rules. At a terminal, offer the waivers that would lift a refusal."""
    try:
        enforce_rules(workspace, candidate)
    except Refusal as refusal:
        if not refusal.waivers or not may_ask or not console.interactive:
            raise
        console.tell((refusal.message, "bold"), indent=2)
        for spans in violation_lines(refusal.violations):
            console.tell(*spans, indent=4)
        candidate.allow = sorted({*candidate.allow, *refusal.waivers})
        lock_dependencies(workspace, candidate)
        console.tell("You can waive these rules for this one package:")
        show_rows(console.tell, [(r, [_effect(workspace, candidate, r)]) for r in refusal.waivers])
        if not console.confirm(f"Waive them for {candidate.name}?"):
            raise PipkgError(f"{candidate.name} was left as it is", refusal.hint) from None
    else:
        lock_dependencies(workspace, candidate)


def _effect(workspace: Workspace, candidate: Candidate, rule: str) -> str:
    report = candidate.report
    if rule == "dependencies":
        from pipkg.deps.weigh import describe_weight

        supply = workspace.supply(candidate.scope)
        return "brings in " + describe_weight(
            supply, candidate.tree, candidate.dependencies, console
        )
    if rule == "too-large":
        return f"brings in {byte_size(report.bytes)}"
    if rule == "too-many-files":
        return f"brings in {plural(report.files, 'file')}"
    return WAIVERS[rule]
