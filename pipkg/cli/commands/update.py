from pipkg.base.concurrency import attempt_each, sift
from pipkg.base.errors import PipkgError
from pipkg.base.versions import is_older
from pipkg.cli.commands.outdated import clearing, remark_on, survey
from pipkg.cli.console import console
from pipkg.cli.notes import note_left_to_pi
from pipkg.cli.options import Args, Parser, age, open_workspace
from pipkg.cli.outcome import Outcome, conclude
from pipkg.cli.review import review_gains
from pipkg.deps.model import TooYoung
from pipkg.manage.apply import apply
from pipkg.manage.candidate import (
    Candidate,
    Refusal,
    enforce_rules,
    lock_dependencies,
    store_candidate,
    successor,
)
from pipkg.manage.outdated import Prospect, pinned_source
from pipkg.manage.plan import Plan
from pipkg.manage.update import plan_replacements
from pipkg.manage.workspace import Workspace
from pipkg.sources.model import Release

SHAPE = Outcome
EXAMPLES = """
pipkg update
pipkg update pi-aliases --min-age 3d
pipkg update -l --dry-run
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="default: all")
    add("--min-age", type=age, metavar="AGE", help="skip younger releases (default: 24h)")
    add("--dependencies", action="store_true", help="also move locked dependencies, within range")
    parser.shared("local", "yes", "dry_run", "offline")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    problems: list[PipkgError] = []
    with workspace.store.lock():
        prospects = sift(survey(workspace, workspace.select(args.names, args.local)), problems)
        for prospect in prospects:
            if remark := remark_on(prospect):
                console.note(f"{prospect.installed.name}: {remark}")
        fetched = attempt_each(lambda each: _fetch(workspace, each, args.dependencies), prospects)
        accepted = []
        for candidate in filter(None, sift(fetched, problems)):
            try:
                review_gains(workspace, candidate, args.yes or args.dry_run)
                accepted.append(candidate)
            except PipkgError as held:
                problems.append(held)
        if not args.dry_run:
            accepted = sift(attempt_each(lambda c: _store(workspace, c), accepted), problems)

        def planner() -> list[Plan]:
            puts = [(c.scope, c.put(workspace, "update")) for c in accepted]
            plans, held_back = plan_replacements(workspace, puts)
            problems.extend(held_back)
            return plans

        plans = apply(workspace, planner, args.dry_run) if accepted else []
    left_to_pi = not args.names and note_left_to_pi(workspace, args.local)
    behind = left_to_pi or any(prospect.status != "current" for prospect in prospects)
    idle = "Nothing was updated." if behind else "Everything is up to date."
    return conclude(workspace, plans, args.dry_run, problems, idle)


def _fetch(workspace: Workspace, prospect: Prospect, dependencies: bool) -> Candidate | None:
    installed = prospect.installed
    name, locked = installed.name, installed.locked
    refresh = dependencies and bool(locked.dependencies)
    if not prospect.update and not refresh:
        return None
    release = prospect.update or Release(locked.pin, digest=locked.digest)
    candidate = successor(workspace, installed, release)
    if is_older(candidate.locked.version, locked.version):
        console.note(f"{name}: its source went back to {candidate.locked.label}, so it stays.")
        return None
    if candidate.report.digest in prospect.skipped:
        console.note(f"{name}: {candidate.locked.label} has the files that were rolled back.")
        return None
    try:
        enforce_rules(workspace, candidate)
    except Refusal as refusal:
        refusal.hint = f"{_staying(prospect)} {refusal.hint}"
        raise
    try:
        lock_dependencies(workspace, candidate, updating=True, afresh=refresh)
    except TooYoung as young:
        console.note(f"{name}: {young.message}. {clearing(young.clears_at)}")
        return None
    if prospect.update and release.published is None and not release.tree:
        console.note(f"{name}: its source has no trustworthy date, so no cool-down applies.")
    return None if candidate.locked == locked else candidate


def _staying(prospect: Prospect) -> str:
    installed = prospect.installed
    stays = f"{installed.name} stays at {installed.locked.label}"
    # A yanked release cannot be installed, and so cannot be pinned.
    pinned = prospect.withdrawal != "yanked" and pinned_source(installed.locked)
    if not pinned or pinned == installed.locked.source:
        return f"{stays}."
    return f"{stays}; {installed.install_command(pinned)} pins it, so that `update` stops trying."


def _store(workspace: Workspace, candidate: Candidate) -> Candidate:
    store_candidate(workspace, candidate)
    workspace.supply(candidate.scope).remember(candidate.release, candidate.tree)
    return candidate
