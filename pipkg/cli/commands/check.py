from pathlib import Path

from msgspec import Struct

from pipkg.base.config import Config
from pipkg.base.errors import PipkgError
from pipkg.base.text import place, plural
from pipkg.cli.console import console
from pipkg.cli.failures import show_violations
from pipkg.cli.findings import content_rows, scan_rows, show_rows, show_scan_caveat
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.package.advice import advise
from pipkg.package.findings import (
    REGISTRATION_KINDS,
    Advice,
    Capability,
    Compatibility,
    Report,
    Resources,
    Scan,
    Violation,
)
from pipkg.package.tree import Tree
from pipkg.package.waivers import waivers_for
from pipkg.sources.model import LocalSource, Source
from pipkg.sources.parse import parse_source

_NOT_YET = "It breaks no rule, but `pipkg publish` would stop at a warning above.", "yellow"


class Registers(Struct, frozen=True):
    tools: list[str]
    commands: list[str]
    hooks: list[str]
    providers: list[str]
    flags: list[str]
    shortcuts: list[str]

    @classmethod
    def of(cls, scan: Scan) -> "Registers":
        return cls(*map(scan.names, REGISTRATION_KINDS))


class Check(Struct, frozen=True):
    """`files` and `bytes` are counts; `scan` has each finding's file and line."""

    ok: bool
    digest: str | None
    files: int
    bytes: int
    violations: list[Violation]
    warnings: list[Advice]
    resources: Resources
    registers: Registers
    capabilities: list[Capability]
    compatibility: Compatibility
    partly_scanned: bool
    scan: Scan


SHAPE = Check
EXAMPLES = """
pipkg check
pipkg check npm:pi-aliases
pipkg check --publish
"""


def configure(parser: Parser) -> None:
    parser.add_argument("source", nargs="?", default=".", metavar="SOURCE", help="default: .")
    parser.add_argument("--subdir", metavar="PATH", help="check this folder of the source")
    parser.add_argument("--publish", action="store_true", help="apply the registry's rules too")
    parser.shared("local", "offline")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    source = parse_source(args.source, workspace.config.cwd, args.subdir)
    supply = workspace.supply(workspace.scope(args.local))
    tree = supply.obtain(supply.resolve(source))
    report = workspace.store.report(tree)
    violations, warnings = report.violations, advise(tree, report)
    verdict, next_step = ("It keeps the packaging rules.", "green"), ""
    if args.publish:
        violations, obstacles, remarks, next_step = _for_publishing(
            workspace.config, source, tree, report
        )
        warnings += obstacles + remarks
        verdict = _NOT_YET if obstacles else ("It keeps the registry's rules.", "green")
    elif waivers := waivers_for(report, violations):
        next_step = f"A user can install it with `--allow {','.join(waivers)}`."
    check = Check(
        ok=not violations,
        digest=report.digest,
        files=report.files,
        bytes=report.bytes,
        violations=violations,
        warnings=warnings,
        resources=report.resources,
        registers=Registers.of(report.scan),
        capabilities=report.scan.capabilities,
        compatibility=report.scan.compatibility if tree.whole else "unverified",
        partly_scanned=bool(report.scan.gaps) or not tree.whole,
        scan=report.scan,
    )
    console.emit(check)
    if not console.quiet:
        _show_package(report, source.text)
    _show_faults(check)
    if check.ok and not console.quiet:
        console.out(verdict, indent=0)
    if next_step:
        console.note(next_step)
    return 0 if check.ok else 1


def _for_publishing(
    config: Config, source: Source, tree: Tree, report: Report
) -> tuple[list[Violation], list[Advice], list[Advice], str]:
    """The violations, what else would stop `publish`, what it would warn of, and a next step."""
    from pipkg.author.publish.forecast import exposed_addresses, publish_obstacles
    from pipkg.author.publish.material import how_to_bundle
    from pipkg.author.publish.target import registry_facts
    from pipkg.manage.candidate import default_name
    from pipkg.registry.admission import publish_violations
    from pipkg.registry.index import RegistryFacts

    try:
        registry = registry_facts(config)
    except PipkgError as error:
        registry = RegistryFacts()
        cause = f"the registry cannot say what it takes: {error.message}"
        console.warn(f"assuming piwin's rules, as {cause}", error.hint)
    violations = publish_violations(tree, report, registry.accepts)
    if not tree.whole:
        return violations, [], [], ""
    own = source.path if isinstance(source, LocalSource) else None
    obstacles = publish_obstacles(tree, own or Path(default_name(source, report)), registry)
    next_step = how_to_bundle(own, violations) if own else ""
    return violations, obstacles, exposed_addresses(tree, registry), next_step


def _show_package(report: Report, source: str) -> None:
    title = " ".join(filter(None, [report.name, report.version])) or source
    console.out((title, "bold"))
    show_rows(console.out, [*content_rows(report), *scan_rows(report, thorough=True, porting=True)])
    show_scan_caveat(console.out, report)


def _show_faults(check: Check) -> None:
    if check.warnings:
        console.out((plural(len(check.warnings), "warning"), "yellow"))
    for advice in check.warnings:
        where = place(advice.path, advice.line)
        console.out("  ", (advice.rule, "yellow"), f"  {where}: {advice.message}", indent=4)
    if check.violations:
        show_violations(check.violations)
