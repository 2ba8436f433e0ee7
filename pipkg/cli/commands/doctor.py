from msgspec import Struct

from pipkg.base.errors import NotFound
from pipkg.base.text import some
from pipkg.cli.console import console
from pipkg.cli.notes import show_findings
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.manage.doctor import Ailment, examine, owner_of, way_out
from pipkg.manage.status import ABSENT
from pipkg.manage.update import recently_changed
from pipkg.manage.workspace import Installed, Workspace
from pipkg.package.installed_pi import pi_version


class Diagnosis(Struct, frozen=True):
    """With a PATH, `package` is the name of its owner, and nothing else is examined.

    With a NAME, `problems` are those of that package.
    """

    ok: bool
    pi_version: str | None
    problems: list[Ailment]
    package: str | None = None


SHAPE = Diagnosis
EXAMPLES = """
pipkg doctor
pipkg doctor pi-aliases
pipkg doctor ~/.pi/agent/pipkg/pi-aliases/src/index.ts
"""


def configure(parser: Parser) -> None:
    parser.add_argument(
        "target", nargs="?", metavar="NAME|PATH", help="a package, or a path from Pi's error"
    )
    parser.shared("local")


def run(args: Args) -> int:
    workspace, version = open_workspace(args), pi_version()
    if args.target:
        return _examine_one(workspace, args, version)
    # A merge conflict is among the problems.
    workspace.warns_of_conflict = False
    problems = [
        a for scope in workspace.scopes(args.local) for a in examine(workspace, scope, version)
    ]
    console.emit(Diagnosis(not problems, version, problems))
    _show(problems)
    if version is None:
        console.warn("`pi` is not on PATH, so no package was checked against its version")
    if not problems:
        console.note(f"Found nothing wrong in the set-up{f' for Pi {version}' * bool(version)}.")
        changed = recently_changed(workspace, args.local)
        if suspects := [e.name for e in changed if workspace.state(e.scope).is_enabled(e.name)]:
            console.note(
                "This runs no extension. If Pi says that one failed, run `pipkg doctor PATH`."
                f" Last installed or updated: {some(suspects, 3)}."
            )
    return 1 if problems else 0


def _examine_one(workspace: Workspace, args: Args, version: str | None) -> int:
    owner = owner_of(workspace, args.target)
    package = owner or _named(workspace, args)
    found = () if owner else examine(workspace, package.scope, version)
    problems = [each for each in found if each.package == package.name or each.kind == "untrusted"]
    console.emit(Diagnosis(not problems, version, problems, package.name))
    where = f"in the {package.scope.kind} scope"
    console.out((package.name, "bold"), f" {package.locked.label}, {where}")
    _show(problems)
    if owner:
        console.note(way_out(workspace, package))
    elif not workspace.state(package.scope).is_enabled(package.name):
        console.note(f"It is off until you run {package.command('enable')}.")
    elif not problems:
        console.note("Found nothing wrong with it, without running it. If it does stop Pi:")
        console.note(way_out(workspace, package))
    return 1 if problems else 0


def _named(workspace: Workspace, args: Args) -> Installed:
    if found := workspace.look_up(args.target, args.local):
        return found
    stranger = NotFound(
        "that is neither the name nor a path of a package that pipkg installed here",
        "Give the path from Pi's error. `pi list` shows what Pi installed by itself.",
    )
    raise workspace.not_installed(args.target, args.local, otherwise=stranger)


def _show(problems: list[Ailment]) -> None:
    show_findings(
        ("missing" if each.message.endswith(ABSENT) else each.kind, each.message, each.fix)
        for each in problems
    )
