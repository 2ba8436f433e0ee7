from itertools import groupby

from msgspec import Struct

from pipkg.base.text import some
from pipkg.cli.console import console
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.manage.doctor import Ailment, examine, owner_of
from pipkg.manage.update import recently_updated
from pipkg.manage.workspace import Installed
from pipkg.package.installed_pi import pi_version


class Diagnosis(Struct, frozen=True):
    """With a PATH, `package` is the name of its owner, and nothing else is examined."""

    ok: bool
    pi_version: str | None
    problems: list[Ailment]
    package: str | None = None


SHAPE = Diagnosis
EXAMPLES = """
pipkg doctor
pipkg doctor ~/.pi/agent/pipkg/pi-aliases/src/index.ts
"""


def configure(parser: Parser) -> None:
    parser.add_argument("path", nargs="?", metavar="PATH", help="a path from one of Pi's errors")
    parser.shared("local")


def run(args: Args) -> int:
    workspace, version = open_workspace(args), pi_version()
    if args.path:
        owner = owner_of(workspace, args.path)
        console.emit(Diagnosis(True, version, [], owner.name))
        _show_owner(owner)
        return 0
    problems = [
        a for scope in workspace.scopes(args.local) for a in examine(workspace, scope, version)
    ]
    console.emit(Diagnosis(not problems, version, problems))
    for (kind, fix), alike in groupby(problems, key=lambda problem: (problem.kind, problem.fix)):
        for problem in alike:
            console.out((kind, "red"), "  ", problem.message, indent=2)
        console.out("  ", (f"fix: {fix}", "dim"), indent=7)
    if version is None:
        console.warn("`pi` is not on PATH, so no package was checked against its version")
    if not problems:
        console.note(f"Found nothing wrong in the set-up{f' for Pi {version}' * bool(version)}.")
        if updated := recently_updated(workspace, args.local):
            console.note(
                "This runs no extension. If Pi says that one failed, run `pipkg doctor PATH`."
                f" Last updated: {some(updated, 3)}."
            )
    return 1 if problems else 0


def _show_owner(owner: Installed) -> None:
    target = f"{owner.scope.flag} {owner.name}"
    console.out((owner.name, "bold"), f" {owner.locked.label}, in the {owner.scope.kind} scope")
    console.note(
        f"Go back with `pipkg rollback{target}`, or switch it off with `pipkg disable{target}`."
    )
