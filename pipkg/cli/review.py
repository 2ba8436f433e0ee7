"""Showing a candidate, and asking about it."""

import time
from collections.abc import Callable

from pipkg.base.errors import Declined, PipkgError
from pipkg.base.text import byte_size, plural, some
from pipkg.cli.console import console
from pipkg.cli.findings import (
    Row,
    content_rows,
    release_age,
    scan_rows,
    show_rows,
    show_scan_caveat,
    waiver_rows,
    warn_of_parse_errors,
)
from pipkg.deps.model import for_this_machine
from pipkg.manage.candidate import Candidate, Refusal, enforce_rules, lock_dependencies
from pipkg.manage.review import Trait, guarded_gains
from pipkg.manage.workspace import Workspace
from pipkg.package.waivers import WAIVERS
from pipkg.scope.lockfile import portable_source


def show_candidate(workspace: Workspace, candidate: Candidate) -> None:
    locked, release = candidate.locked, candidate.release
    source = portable_source(locked.source, candidate.scope)
    console.say((candidate.name, "bold"), f" {locked.label} ", (f"from {source}", "dim"), indent=2)
    rows: list[Row] = [] if source != locked.source else [("released", [release_age(release)])]
    if candidate.replaces:
        rows.append(("replaces", [f"{candidate.replaces}, which Pi installed"]))
    rows += content_rows(candidate.report)
    rows += waiver_rows(locked.allow, len(for_this_machine(locked.dependencies)))
    show_rows(console.say, [*rows, *scan_rows(candidate.report, console.verbose)])
    if release.published and time.time() - release.published < workspace.config.min_age:
        console.warn(f"{candidate.name} {locked.label} is so new that `update` would still skip it")
    if release.notice:
        console.warn(f"{candidate.name} {locked.label} {release.notice}")
    if not gains_of(workspace, candidate):
        warn_of_parse_errors(candidate.name, candidate.report)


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
    show_gains(console.say if yes else console.tell, candidate, old, gains)
    warn_of_parse_errors(candidate.name, candidate.report)
    if yes or console.confirm(f"Update {candidate.name}?"):
        return
    stays = f"{candidate.name} stays at {old}"
    diff = f"`pipkg diff{candidate.scope.flag} {candidate.name}`"
    if console.interactive:
        raise Declined(f"{stays}.", f"{diff} shows what changed.")
    hint = f"Read it with {diff}, then run this again with -y."
    raise PipkgError(f"{stays}: what {new} gains needs a yes", hint)


def show_gains(
    write: Callable[..., None], candidate: Candidate, old: str, gains: list[Trait]
) -> None:
    write((candidate.name, "bold"), f" {old} → {candidate.locked.label} gains:")
    show_rows(write, map(trait_row, gains))


def trait_row(trait: Trait) -> Row:
    targets = f": {some(trait.targets, 4)}" if trait.targets else ""
    return trait.kind, [(trait.name, "yellow"), (f" {trait.where}", "dim"), targets]


def enforce_or_offer(workspace: Workspace, candidate: Candidate, may_ask: bool) -> bool:
    """Enforce the rules. A terminal is offered the waivers; True if its user took them."""
    try:
        enforce_rules(workspace, candidate)
    except Refusal as refusal:
        if not refusal.waivers or not may_ask or not console.interactive:
            raise
        show_candidate(workspace, candidate)
        show_scan_caveat(console.say, candidate.report)
        candidate.allow = sorted({*candidate.allow, *refusal.waivers})
        lock_dependencies(workspace, candidate)
        console.tell((candidate.name, "bold"), " needs these packaging rules waived:")
        rows: list[Row] = []
        for rule in refusal.waivers:
            found = [each for each in refusal.violations if each.rule == rule]
            rows.append((rule, [(_effect(workspace, candidate, rule), "yellow")]))
            rows += [(rule, [(f"{v.path}: {v.message}", "dim")]) for v in found[:3]]
        show_rows(console.tell, rows)
        if not console.confirm("Waive them, and install it? No script will run."):
            raise Declined(f"Did not install {candidate.name}.", refusal.hint) from None
        return True
    lock_dependencies(workspace, candidate)
    return False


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
