from pipkg.base.concurrency import attempt_each
from pipkg.base.errors import PipkgError
from pipkg.cli.commands.install import advise_after
from pipkg.cli.console import console
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.cli.outcome import Outcome, conclude
from pipkg.cli.review import enforce_or_offer
from pipkg.manage.adopt import adoptable, prepare_adoption, redirections
from pipkg.manage.apply import apply
from pipkg.manage.candidate import Candidate, store_candidate
from pipkg.manage.foreign import foreign_packages
from pipkg.manage.install import plan_install
from pipkg.manage.plan import Plan
from pipkg.manage.workspace import Workspace
from pipkg.sources.model import LocalSource

SHAPE = Outcome
EXAMPLES = """
pipkg import
pipkg import -l --dry-run
"""


def configure(parser: Parser) -> None:
    parser.shared("local", "yes", "dry_run", "offline")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    scope = workspace.scope(args.local)
    state = workspace.state(scope)
    for each in foreign_packages(state):
        if isinstance(each.source, LocalSource):
            console.note(f"{each.text} is a local path, and stays live.")
    foreign, problems, ready = adoptable(state), [], []
    with workspace.store.lock():
        prepared = attempt_each(
            lambda f: prepare_adoption(workspace, f), foreign, "Fetching", console
        )
        for each, candidate in zip(foreign, prepared, strict=True):
            try:
                ready.append(_admit(workspace, candidate, args))
            except PipkgError as problem:
                problem.message = f"{each.text} was left to Pi: {problem.message}"
                problems.append(problem)

        def planner() -> list[Plan]:
            plans = plan_install(workspace, ready, True, "import")[0] if ready else []
            overrides = redirections(workspace, workspace.state(scope)) if scope.is_project else []
            return [*plans, Plan.of(scope, overrides)]

        plans = apply(workspace, planner, args.dry_run)
    status = conclude(
        workspace, plans, args.dry_run, problems, "Pi has installed nothing to import."
    )
    if not args.dry_run:
        advise_after(workspace, plans)
    if plans and scope.is_project:
        console.note(
            "Teammates now need pipkg: commit both files in .pi, and have them run `pipkg sync`."
        )
    return status


def _admit(workspace: Workspace, candidate: Candidate | PipkgError, args: Args) -> Candidate:
    if isinstance(candidate, PipkgError):
        raise candidate
    enforce_or_offer(workspace, candidate, may_ask=not args.yes and not args.dry_run)
    if not args.dry_run:
        store_candidate(workspace, candidate)
    return candidate
