from pipkg.base.errors import PipkgError, UsageError
from pipkg.cli.console import console
from pipkg.cli.notes import drift_messages, note_project_above
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.cli.outcome import Outcome, conclude
from pipkg.manage.plan import Plan
from pipkg.manage.sync import check_files_agree, clashing, find_faults, to_restore, unlocked
from pipkg.manage.workspace import Installed, Workspace

SHAPE = Outcome
EXAMPLES = """
pipkg sync
pipkg sync -l --frozen    # in CI
pipkg sync --check        # exits 1 if Pi would not load what is locked
"""
_IN_SYNC = "Everything is in sync."


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("--frozen", action="store_true", help="write neither settings.json nor the lockfile")
    add("--check", action="store_true", help="change nothing; exit 1 on any drift")
    add("--merge", action="store_true", help="first resolve a git conflict in the project's files")
    parser.shared("local", "dry_run", "offline")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    if args.merge:
        _merge(workspace, args)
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
        problems = [
            PipkgError(f"drift in {message}", f"Run `pipkg sync{state.scope.flag}`.")
            for state in states
            for message in drift_messages(faults[state])
        ]
        return conclude(workspace, [], False, problems, _IN_SYNC)
    wanted = [each for state in states for each in to_restore(workspace, state, faults[state])]
    if not wanted and not any(faults.values()):
        return conclude(workspace, [], args.dry_run, [], _IN_SYNC)
    return _restore_all(workspace, wanted, args)


def _restore_all(workspace: Workspace, wanted: list[Installed], args: Args) -> int:
    from pipkg.base.concurrency import attempt_each, sift
    from pipkg.manage.apply import apply
    from pipkg.manage.restore import plan_sync, restore, waivers_new_here

    for scope in {each.scope for each in wanted if each.scope.is_project}:
        scope.check_links(workspace.config.agent_dir)
    for name, rules in waivers_new_here(workspace, wanted) if workspace.config.waivers else ():
        console.tell(("warning:", "yellow"), f" the lockfile waives {', '.join(rules)} for {name}")
    scopes, problems = workspace.scopes(args.local), list[PipkgError]()
    with workspace.store.lock():
        results = attempt_each(
            lambda each: restore(workspace, each, args.dry_run), wanted, "Restoring", console
        )
        restored = sift(results, problems)

        def planner() -> list[Plan]:
            planned, held_back = plan_sync(workspace, scopes, restored, args.frozen)
            problems.extend(held_back)
            return planned

        plans = apply(workspace, planner, args.dry_run)
    for scope in scopes:
        settled = {each.name for each in wanted if each.scope == scope}
        settled |= {step.name for plan in plans if plan.scope == scope for step in plan.steps}
        problems += unlocked(workspace.state(scope), settled)
    return conclude(workspace, plans, args.dry_run, problems, _IN_SYNC)


def _merge(workspace: Workspace, args: Args) -> None:
    if args.frozen or args.check or args.dry_run:
        raise UsageError("--merge writes the project's files", "Use it without the other options.")
    from pipkg.manage.merge import merge_conflicts

    merged = merge_conflicts(workspace)
    if not merged.files:
        console.note("There is no conflict to merge.")
        return
    paths = [f".pi/{path.name}" for path in merged.files]
    console.say(("Merged", "green"), f" {' and '.join(paths)}", indent=2)
    for side, changes in (("HEAD", merged.ours), ("the other side", merged.theirs)):
        if kept := ", ".join(f"{name} ({change})" for name, change in sorted(changes.items())):
            console.say(f"  from {side}: {kept}", indent=4)
    console.note(f"Mark the conflict as resolved with `git add {' '.join(paths)}`.")
