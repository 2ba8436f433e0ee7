from msgspec import Struct

from pipkg.base.errors import PipkgError
from pipkg.base.versions import exact_version
from pipkg.cli.console import Span, console
from pipkg.cli.findings import Row, show_rows
from pipkg.cli.options import Args, Parser, age, open_workspace
from pipkg.cli.review import trait_row
from pipkg.manage.candidate import lock_dependencies, successor
from pipkg.manage.outdated import look_ahead
from pipkg.manage.review import Trait, difference, traits
from pipkg.manage.workspace import Installed, Workspace
from pipkg.package.diff import FileChange, diff_trees
from pipkg.package.findings import Violation
from pipkg.package.waivers import unwaived
from pipkg.scope.history import read_history
from pipkg.sources.model import NpmSource, RegistrySource, Release
from pipkg.sources.parse import parse_source, source_of


class Diff(Struct, frozen=True):
    """`new` is null when no update is pending. `moved` are dependencies that change version."""

    name: str
    old: str
    new: str | None
    gained: list[Trait] = []
    lost: list[Trait] = []
    moved: list[Trait] = []
    violations: list[Violation] = []
    files: list[FileChange] = []


SHAPE = Diff
EXAMPLES = """
pipkg diff pi-aliases
pipkg diff pi-aliases 1.0.6
"""
_LINE_STYLES = {"+": "green", "-": "red", "@": "cyan", "(": "dim"}


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="an installed name or source")
    add("source", nargs="?", metavar="SOURCE", help="or a version; default: the pending update")
    add("--subdir", metavar="PATH", help="compare with this folder of the source")
    add("--min-age", type=age, metavar="AGE", help="the cool-down, such as 3d")
    parser.shared("local", "offline")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    installed = workspace.find(args.name, args.local)
    if args.source:
        text, own = args.source, source_of(installed.locked)
        if exact_version(text) and isinstance(own, NpmSource | RegistrySource):
            text = f"{own.identity}@{text}"
        source = parse_source(text, workspace.config.cwd, args.subdir)
        release: Release | None = workspace.supply(installed.scope).resolve(source)
    else:
        history = read_history(workspace.config.home, installed.scope)
        prospect = look_ahead(workspace, installed, history)
        release = prospect.update or prospect.newest
    if release is None:
        console.emit(Diff(installed.name, installed.locked.label, None))
        console.note(f"{installed.name} has no pending update. Name a source to compare it with.")
        return 0
    diff = _compare(workspace, installed, release)
    console.emit(diff)
    _show(diff)
    return 0


def _compare(workspace: Workspace, installed: Installed, release: Release) -> Diff:
    locked = installed.locked
    old_tree = workspace.store.load(locked.digest)
    if old_tree is None:
        raise PipkgError(
            f"the files of {installed.name} are missing or damaged",
            f"Run `pipkg sync{installed.scope.flag}`.",
        )
    new = successor(workspace, installed, release)
    if not new.tree.whole:
        hint = "Give it to `pipkg check`, which names the limit that it passes."
        raise PipkgError(f"{release.pin.source} is too large to compare", hint)
    lock_dependencies(workspace, new)
    before, after = traits(locked, workspace.store.report(old_tree)), traits(new.locked, new.report)
    moved = [
        Trait(trait.kind, trait.name, f"{before[key].where} → {trait.where}")
        for key, trait in after.items()
        if trait.kind == "dependency" and key in before and before[key].where != trait.where
    ]
    return Diff(
        installed.name,
        locked.label,
        new.locked.label,
        gained=difference(after, before),
        lost=difference(before, after),
        moved=moved,
        violations=unwaived(new.report, new.allow),
        files=list(diff_trees(old_tree, new.tree)),
    )


def _show(diff: Diff) -> None:
    heading: list[Span] = [(diff.name, "bold"), f" {diff.old} → {diff.new} "]
    if not diff.gained:
        console.out(*heading, "gains no capability, registration or dependency.", indent=2)
        heading = ["It "]
    broken: list[Row] = [(v.rule, [f"{v.path}: {v.message}"]) for v in diff.violations]
    for verb, rows in (
        ("gains", list(map(trait_row, diff.gained))),
        ("loses", list(map(trait_row, diff.lost))),
        ("moves", list(map(trait_row, diff.moved))),
        ("breaks", broken),
    ):
        if rows:
            console.out(*heading, f"{verb}:")
            show_rows(console.out, rows)
            heading = ["It "]
    if not diff.files:
        console.out("The files are the same.")
    for file in diff.files:
        console.out()
        console.out(
            ("--- " + ("/dev/null" if file.change == "added" else f"a/{file.path}"), "bold")
        )
        console.out(
            ("+++ " + ("/dev/null" if file.change == "removed" else f"b/{file.path}"), "bold")
        )
        for line in file.lines:
            console.out((line.expandtabs(4), _LINE_STYLES.get(line[:1], "")))
