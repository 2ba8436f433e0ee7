import shlex
from pathlib import Path

from pipkg.base.concurrency import attempt_each
from pipkg.base.errors import Declined, NotFound, PipkgError, UsageError
from pipkg.base.text import some
from pipkg.cli.commands.install import advise_after, left_off, parse_waivers
from pipkg.cli.console import console
from pipkg.cli.failures import LeftToPi
from pipkg.cli.findings import Row, show_rows
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.cli.outcome import Outcome, conclude
from pipkg.manage.adopt import adoptable, prepare_adoption, redirections
from pipkg.manage.apply import apply
from pipkg.manage.candidate import (
    Candidate,
    Refusal,
    enforce_rules,
    lock_dependencies,
    store_candidate,
)
from pipkg.manage.foreign import Foreign, foreign_packages
from pipkg.manage.install import plan_install
from pipkg.manage.plan import Plan
from pipkg.manage.workspace import Workspace
from pipkg.package.waivers import WAIVERS
from pipkg.scope.state import State
from pipkg.sources.model import LocalSource, is_exact
from pipkg.sources.parse import source_of

SHAPE = Outcome
EXAMPLES = """
pipkg import
pipkg import -l --dry-run
pipkg import pi-mermaid --allow dependencies
"""


def configure(parser: Parser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="PACKAGE", help="a name or source; default: all"
    )
    parser.add_argument(
        "--allow", action="append", default=[], metavar="RULE", help="waive a rule for those named"
    )
    parser.shared("local", "yes", "dry_run", "offline")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    scope = workspace.scope(args.local)
    allow = parse_waivers(args.allow, workspace)
    if allow and not args.names:
        raise UsageError("a waiver is for named packages", "Name those that --allow is for.")
    foreign, problems, ready = _chosen(workspace.state(scope), args.names), [], []
    with workspace.store.lock():
        prepared = attempt_each(
            lambda each: prepare_adoption(workspace, each, allow), foreign, "Fetching", console
        )
        for each, candidate in zip(foreign, prepared, strict=True):
            try:
                ready.append(_admit(workspace, candidate, args))
            except PipkgError as problem:
                problems.append(_left_to_pi(each, problem))

        def planner() -> list[Plan]:
            plans, clashes = plan_install(workspace, ready, True, "import") if ready else ([], [])
            problems.extend(map(left_off, clashes))
            overrides = redirections(workspace, workspace.state(scope)) if scope.is_project else []
            return [*plans, Plan.of(scope, overrides)]

        plans = apply(workspace, planner, args.dry_run)
    status = conclude(
        workspace, plans, args.dry_run, problems, "Pi has installed nothing to import."
    )
    if not args.dry_run:
        advise_after(workspace, plans)
    if pinned := [each.name for each in ready if is_exact(source_of(each.release.pin))]:
        console.note(f"Pinned as Pi had them, so that `update` leaves them: {some(pinned)}.")
    if ready and not args.dry_run and not workspace.state(scope).left_to_pi:
        for folder in filter(Path.is_dir, (scope.base / "npm/node_modules", scope.base / "git")):
            console.note(f"Pi no longer needs {folder}, which you may delete.")
    if plans and scope.is_project and not args.dry_run:
        console.note(
            "Teammates now need pipkg: commit both files in .pi, and have them run `pipkg sync`."
        )
    return status


def _chosen(state: State, words: list[str]) -> list[Foreign]:
    found = adoptable(state)
    for word in words:
        if not any(word in (each.name, each.text, each.identity) for each in found):
            hint = f"Those that Pi manages there: {some(each.text for each in found) or 'none'}."
            raise NotFound(f"Pi has no {word} in the {state.scope.kind} scope", hint)
    for each in [] if words else foreign_packages(state):
        if isinstance(each.source, LocalSource):
            console.note(f"{each.text} is a local path, and stays live.")
    return [
        each for each in found if not words or {each.name, each.text, each.identity} & set(words)
    ]


def _left_to_pi(foreign: Foreign, problem: PipkgError) -> PipkgError:
    if isinstance(problem, Declined):
        return Declined(f"Left {foreign.text} to Pi.")
    problem.message = f"left to Pi: {problem.message}"
    if not isinstance(problem, Refusal):
        return problem
    if problem.waivers:
        command = f"pipkg import{foreign.scope.flag} {shlex.quote(foreign.name or foreign.text)}"
        problem.hint = f"To import it anyway: `{command} --allow {','.join(problem.waivers)}`"
    return LeftToPi(problem.message, problem.hint, problem.violations)


def _admit(workspace: Workspace, candidate: Candidate | PipkgError, args: Args) -> Candidate:
    if isinstance(candidate, PipkgError):
        raise candidate
    try:
        enforce_rules(workspace, candidate)
    except Refusal as refusal:
        if not refusal.waivers or args.yes or not console.interactive:
            raise
        _offer(refusal, args.dry_run)
        candidate.allow = sorted({*candidate.allow, *refusal.waivers})
    lock_dependencies(workspace, candidate)
    if not args.dry_run:
        store_candidate(workspace, candidate)
    return candidate


def _offer(refusal: Refusal, dry_run: bool) -> None:
    """The user runs this code already, so the question is only what pipkg will do differently."""
    name, label = refusal.candidate.name, refusal.candidate.locked.label
    if dry_run:
        rules = f" to waive {', '.join(refusal.waivers)} for "
        console.out(("Would ask", "yellow"), rules, (name, "bold"), f" {label}", indent=2)
        return
    console.tell((name, "bold"), f" {label} needs these packaging rules waived:")
    rows: list[Row] = []
    for rule in refusal.waivers:
        first, *others = (each for each in refusal.violations if each.rule == rule)
        more = f" (and {len(others):,} more)" if others else ""
        rows.append((rule, [(WAIVERS[rule], "yellow")]))
        rows.append((rule, [(f"{first.path}: {first.message}{more}", "dim")]))
    show_rows(console.tell, rows)
    if not console.confirm("Waive them, and import it? No leaves it to Pi."):
        raise Declined(name)
