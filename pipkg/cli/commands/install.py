from contextlib import nullcontext

from pipkg.base.concurrency import attempt_each, sift
from pipkg.base.errors import Declined, PipkgError, UsageError
from pipkg.base.text import did_you_mean, some
from pipkg.cli.console import console
from pipkg.cli.findings import show_scan_caveat
from pipkg.cli.notes import note_project_above
from pipkg.cli.options import Args, Parser, age, open_workspace
from pipkg.cli.outcome import Outcome, conclude
from pipkg.cli.review import enforce_or_offer, gains_of, review_gains, show_candidate
from pipkg.manage.apply import apply
from pipkg.manage.candidate import Candidate, store_candidate
from pipkg.manage.clashes import Clash
from pipkg.manage.install import plan_install, prepare
from pipkg.manage.plan import Plan, Put
from pipkg.manage.workspace import Workspace
from pipkg.package.waivers import FIRM_RULES, WAIVERS
from pipkg.sources.model import RegistrySource, Source
from pipkg.sources.parse import parse_source

SHAPE = Outcome
EXAMPLES = """
pipkg install npm:pi-aliases
pipkg install -l npm:pi-system-theme@^0.5
pipkg install git:github.com/OWNER/REPO@v1 --subdir packages/tools
pipkg install --registry OWNER/NAME
pipkg install npm:pi-mermaid --allow dependencies
"""
_CONSENT = """\
It shows what each can do, and on a terminal it then asks. In a script it goes
ahead, unless an installed package would gain powers: that needs -y."""


def configure(parser: Parser) -> None:
    parser.description = f"{parser.description}\n{_CONSENT}"
    add = parser.add_argument
    add("sources", nargs="*", metavar="SOURCE", help="npm:NAME, git:HOST/PATH, a URL or a path")
    add(
        "--registry",
        action="append",
        default=[],
        metavar="OWNER/NAME[@VERSION]",
        help="a registry package",
    )
    add("--subdir", metavar="PATH", help="install this folder of the source")
    add("--name", help="install it under this name")
    add(
        "--allow", action="append", default=[], metavar="RULE", help="waive a rule for this package"
    )
    add("--no-enable", action="store_true", help="install it, but leave it off")
    add("--min-age", type=age, metavar="AGE", help="prefer dependencies this old, such as 3d")
    parser.shared("local", "yes", "dry_run", "offline")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    scope = workspace.scope(args.local)
    allow = parse_waivers(args.allow, workspace)
    sources = _sources(args, workspace, allow)
    # An unreadable scope fails here, before anything is fetched.
    if not workspace.state(scope).packages and args.local:
        note_project_above(workspace)
    with workspace.store.lock(), nullcontext() if args.dry_run else workspace.store.drafting():
        fetched = attempt_each(
            lambda source: prepare(workspace, scope, source, args.name, allow),
            sources,
            "Fetching",
            console,
        )
        problems: list[PipkgError] = []
        candidates = sift(fetched, problems)
        _admit(workspace, candidates, problems, args)
        if problems:
            conclude(workspace, [], args.dry_run, problems)
            if len(sources) > 1:
                console.tell("None of them was installed.")
            return 1
        for rule in sorted(allow.difference(*(candidate.allow for candidate in candidates))):
            console.note(f"The waiver of {rule} is not needed, and is not recorded.")
        for candidate in [] if args.dry_run else candidates:
            store_candidate(workspace, candidate)
            workspace.supply(scope).remember(candidate.release, candidate.tree)
        clashes: list[Clash] = []

        def planner() -> list[Plan]:
            plans, clashes[:] = plan_install(workspace, candidates, not args.no_enable)
            return plans

        plans = apply(workspace, planner, args.dry_run)
    idle = f"Already installed: {some(f'{c.name} {c.locked.label}' for c in candidates)}."
    status = conclude(workspace, plans, args.dry_run, list(map(left_off, clashes)), idle)
    if not args.dry_run and not clashes:
        advise_after(workspace, plans)
    return status


def parse_waivers(values: list[str], workspace: Workspace) -> set[str]:
    rules = {rule.strip().lower() for value in values for rule in value.split(",")} - {""}
    for rule in sorted(rules - WAIVERS.keys()):
        what = "cannot be waived" if rule in FIRM_RULES else "is not a rule"
        hint = f"{did_you_mean(rule, WAIVERS)}These can be waived: {', '.join(WAIVERS)}."
        raise UsageError(f"`{rule}` {what}", hint)
    if rules and not workspace.config.waivers:
        path = workspace.config.home / "config.toml"
        raise PipkgError(f"waivers are turned off in {path}", "Leave out --allow.")
    return rules


def advise_after(workspace: Workspace, plans: list[Plan]) -> None:
    taken: list[str] = []
    for plan in plans:
        for put in (step for step in plan.steps if isinstance(step, Put)):
            taken += [] if plan.scope.is_project else put.takes_over[:1]
            if put.action == "install" and not workspace.state(plan.scope).is_enabled(put.name):
                twin = (
                    plan.scope.is_project and put.name in workspace.nearby(workspace.user).packages
                )
                subject = "It and its global copy are off here" if twin else "It is off"
                console.note(f"{subject} until you run `pipkg enable{plan.scope.flag} {put.name}`.")
    if taken:
        console.note(
            f"If another project lists {some(taken, 2)} for Pi to install, run `pipkg import -l`"
            " there, or Pi will load it twice."
        )


def _sources(args: Args, workspace: Workspace, allow: set[str]) -> list[Source]:
    texts = [
        *args.sources,
        *(f"registry:{each.removeprefix('registry:')}" for each in args.registry),
    ]
    if not texts:
        hint = "Name one, such as npm:pi-aliases. `pipkg sync` installs what the lockfile names."
        raise UsageError("no source was given", hint)
    if len(texts) > 1 and (args.name or args.subdir):
        raise UsageError("--name and --subdir go with one source", "Install them one at a time.")
    sources = list(dict.fromkeys(parse_source(t, workspace.config.cwd, args.subdir) for t in texts))
    if allow and any(isinstance(source, RegistrySource) for source in sources):
        raise PipkgError("registry packages take no waivers", "Leave out --allow.")
    return sources


def _admit(
    workspace: Workspace, candidates: list[Candidate], problems: list[PipkgError], args: Args
) -> None:
    """Add to `problems` every reason not to go on. Once there is one, nothing more is asked."""
    unseen = []
    for candidate in candidates:
        try:
            seen = enforce_or_offer(workspace, candidate, may_ask=not args.yes and not problems)
            unseen += [] if seen or candidate.locked == candidate.previous else [candidate]
        except PipkgError as refusal:
            problems.append(refusal)
    if problems:
        return
    for candidate in unseen:
        show_candidate(workspace, candidate)
    for report in [each.report for each in unseen if each.report.resources.extensions][:1]:
        show_scan_caveat(console.say, report)
    try:
        for candidate in candidates:
            review_gains(workspace, candidate, args.yes or args.dry_run)
    except PipkgError as held:
        problems.append(held)
        return
    unasked = [each.name for each in unseen if not gains_of(workspace, each)]
    asks = unasked and console.interactive and not args.yes and not args.dry_run
    seems_sound = not any(each.report.scan.parse_errors for each in unseen)
    if asks and not console.confirm(f"Install {', '.join(unasked)}?", default=seems_sound):
        problems.append(Declined("Nothing was installed."))


def left_off(clash: Clash) -> PipkgError:
    name, flag = clash.later.owner, clash.later.scope.flag
    hint = f"To use it, {clash.remedy}, and then run `pipkg enable{flag} {name}`."
    return PipkgError(f"{name} was not enabled: {clash.message}", hint)
