from __future__ import annotations

from typing import TYPE_CHECKING

from pipkg.base.errors import PipkgError, UsageError
from pipkg.cli.console import console
from pipkg.cli.notes import drift_problems, note_project_above
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.cli.outcome import Outcome, conclude
from pipkg.manage.plan import Plan, Put
from pipkg.manage.sync import check_files_agree, clashing, find_faults, to_restore, unlocked
from pipkg.manage.workspace import Installed, Workspace

if TYPE_CHECKING:
    from pipkg.manage.candidate import Candidate

SHAPE = Outcome
EXAMPLES = """
pipkg sync
pipkg sync -l --frozen    # in CI
pipkg sync --check        # exits 1 if Pi would not load what is locked
pipkg sync --merge        # after git reports a conflict in .pi
"""
_IN_SYNC = "Everything is in sync."


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("--frozen", action="store_true", help="write neither settings.json nor the lockfile")
    add("--check", action="store_true", help="change nothing; exit 1 on any drift")
    add("--merge", action="store_true", help="first resolve a git conflict in the project's files")
    add(
        "--prefer",
        choices=("ours", "theirs"),
        help="with --merge: the side to keep where both changed a package",
    )
    parser.shared("local", "dry_run", "offline")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    if args.merge:
        _merge(workspace, args)
    elif args.prefer:
        raise UsageError("--prefer goes with --merge", "Add --merge.")
    states = [workspace.state(scope) for scope in workspace.scopes(args.local)]
    if not workspace.project.base.exists():
        # In CI, the wrong folder must not pass for a project with no packages.
        above = workspace.project_above()
        if (args.frozen or args.check) and (above or args.local):
            hint = f"Run this in {above or 'the folder where Pi is started'}."
            raise PipkgError("there is no .pi/pipkg.lock here", hint)
        note_project_above(workspace)
    if args.frozen:
        for state in states:
            check_files_agree(workspace, state)
    faults = {state: find_faults(workspace, state) + clashing(workspace, state) for state in states}
    if args.check:
        problems = [each for state in states for each in drift_problems(state.scope, faults[state])]
        return conclude(workspace, [], False, problems, _IN_SYNC)
    wanted = [each for state in states for each in to_restore(workspace, state, faults[state])]
    if not wanted and not any(faults.values()):
        return conclude(workspace, [], args.dry_run, [], _IN_SYNC)
    return _restore_all(workspace, wanted, args)


def _restore_all(workspace: Workspace, wanted: list[Installed], args: Args) -> int:
    from pipkg.base.concurrency import sift
    from pipkg.manage.apply import apply
    from pipkg.manage.restore import plan_sync, restore_each, waivers_new_here

    for scope in {each.scope for each in wanted if each.scope.is_project}:
        scope.check_links(workspace.config.agent_dir)
    for name, rules in waivers_new_here(workspace, wanted) if workspace.config.waivers else ():
        console.tell(("warning:", "yellow"), f" the lockfile waives {', '.join(rules)} for {name}")
    scopes, problems = workspace.scopes(args.local), list[PipkgError]()
    with workspace.store.lock():
        restored = sift(restore_each(workspace, wanted, args.dry_run), problems)

        def planner() -> list[Plan]:
            planned, held_back = plan_sync(workspace, scopes, restored, args.frozen)
            problems.extend(held_back)
            return planned

        plans = apply(workspace, planner, args.dry_run)
    _show_gains(workspace, plans, restored)
    for scope in scopes:
        settled = {each.name for each in wanted if each.scope == scope}
        settled |= {step.name for plan in plans if plan.scope == scope for step in plan.steps}
        problems += unlocked(workspace.state(scope), settled)
    return conclude(workspace, plans, args.dry_run, problems, _IN_SYNC)


def _show_gains(workspace: Workspace, plans: list[Plan], restored: list[Candidate]) -> None:
    """Even with -q, as in a git hook: nothing else tells a teammate what a pull brought."""
    steps = ((plan.scope, step) for plan in plans for step in plan.steps)
    displaced = {(scope, s.name): s.displaces for scope, s in steps if isinstance(s, Put)}
    for each in restored:
        if old := displaced.get((each.scope, each.name)):
            from pipkg.cli.findings import warn_of_parse_errors
            from pipkg.cli.review import show_gains
            from pipkg.manage.review import guarded_gains

            if gains := guarded_gains(old, workspace.report(old), each.locked, each.report):
                show_gains(console.tell, each, old.label, gains)
            warn_of_parse_errors(each.name, each.report)


def _merge(workspace: Workspace, args: Args) -> None:
    if args.frozen or args.check:
        hint = "Leave out --frozen and --check. --dry-run shows what it would do."
        raise UsageError("--merge writes the project's files", hint)
    from pipkg.manage.merge import SIDES, merge_conflicts

    merged = merge_conflicts(workspace, args.prefer, args.dry_run)
    if not merged.files:
        console.note("There is no conflict to merge.")
        return
    paths = [f".pi/{path.name}" for path in merged.files]
    write = console.out if args.dry_run else console.say
    verb = ("Would merge", "yellow") if args.dry_run else ("Merged", "green")
    write(verb, f" {' and '.join(paths)}", indent=2)
    for side, changes in zip(SIDES.values(), (merged.ours, merged.theirs), strict=True):
        if kept := ", ".join(f"{name} ({change})" for name, change in sorted(changes.items())):
            write(f"  from {side}: {kept}", indent=4)
    if not args.dry_run:
        console.note(f"Mark the conflict as resolved with `git add {' '.join(paths)}`.")
