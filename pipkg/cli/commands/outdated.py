import time
from typing import Literal

from msgspec import Struct

from pipkg.base.concurrency import attempt_each
from pipkg.base.errors import PipkgError
from pipkg.base.text import duration
from pipkg.cli.console import Span, console
from pipkg.cli.notes import note_left_to_pi
from pipkg.cli.options import Args, Parser, age, open_workspace
from pipkg.manage.outdated import Prospect, Status, Withdrawal, look_ahead
from pipkg.manage.workspace import Installed, Workspace


class Standing(Struct, frozen=True):
    """`allowed` is the newest release that the source text admits; `latest` the newest of all.

    `update` is what that command would take now. `withdrawn` is about the current release.
    """

    name: str
    scope: Literal["global", "project"]
    status: Status
    current: str
    allowed: str | None
    latest: str | None
    remark: str | None
    update: str | None = None
    withdrawn: Withdrawal | None = None


SHAPE = list[Standing]
EXAMPLES = """
pipkg outdated
pipkg outdated -l --json
"""
_STYLES = {"outdated": "green", "unknown": "red", "yanked": "red", "current": "dim"}
_HEADER = ("Name", "Scope", "Current", "Update", "Allowed", "Latest", "Status")
_SENTENCE_ENDS = tuple(".!?…。！？．")


def configure(parser: Parser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--min-age", type=age, metavar="AGE", help="the cool-down, such as 3d")
    parser.shared("local")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    packages = workspace.select(args.names, args.local)
    prospects = survey(workspace, packages)
    standings = list(map(_standing, packages, prospects))
    console.emit(standings)
    shown = [each for each in standings if console.verbose or each.status != "current"]
    if shown:
        console.table(_HEADER, list(map(_row, shown)))
    elif packages:
        console.note("Everything is up to date.")
    if not args.names and not note_left_to_pi(workspace, args.local) and not packages:
        console.note("No packages are installed.")
    for each in standings:
        if each.remark and each.status != "unknown":
            console.note(f"{each.name}: {each.remark}")
    failures = [each for each in prospects if isinstance(each, PipkgError)]
    for failure in failures:
        console.error(failure)
    return 1 if failures else 0


def survey(workspace: Workspace, packages: list[Installed]) -> list[Prospect | PipkgError]:
    histories = workspace.histories(packages)
    return attempt_each(lambda each: look_ahead(workspace, each, histories[each.scope]), packages)


def remark_on(prospect: Prospect) -> str | None:
    """Why the package stays behind something newer, and how to move it."""
    installed, remarks = prospect.installed, []
    locked, install = installed.locked, installed.install_command
    if notice := (prospect.notice or "").rstrip():
        ended = notice.rstrip("\"')”’）」』").endswith(_SENTENCE_ENDS)
        remarks.append(f"{locked.label} {notice}{'' if ended else '.'}")
    if prospect.withdrawal == "yanked" and not prospect.newest and not prospect.beyond:
        remarks.append(installed.way_off_release(any_left=prospect.latest is not None))
    if prospect.update and prospect.update != prospect.newest:
        remarks.append(f"`update` takes {prospect.update.pin.version}.")
    if prospect.rolled_back:
        remarks.append(f"{prospect.allowed} was rolled back; {install(locked.source)} takes it.")
    elif prospect.clears_at:
        remarks.append(f"{prospect.allowed} is too new. {clearing(prospect.clears_at)}")
    if prospect.beyond:
        pin = f"{prospect.latest} lies outside its pin"
        remarks.append(f"{pin}; {install(prospect.beyond)} moves it.")
    return " ".join(remarks) or None


def clearing(moment: float) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
    wait = duration(moment - time.time())
    return f"The cool-down clears in {wait} ({when}); `--min-age 0` takes it now."


def _standing(installed: Installed, prospect: Prospect | PipkgError) -> Standing:
    name, scope, current = installed.name, installed.scope.kind, installed.locked.label
    if isinstance(prospect, PipkgError):
        return Standing(name, scope, "unknown", current, None, None, prospect.message)
    update = prospect.update
    return Standing(
        name,
        scope,
        prospect.status,
        current,
        prospect.allowed,
        prospect.latest,
        remark_on(prospect),
        update=(update.pin.version or prospect.allowed) if update else None,
        withdrawn=prospect.withdrawal,
    )


def _row(standing: Standing) -> list[Span]:
    status = standing.withdrawn or standing.status
    none = "?" if status == "unknown" else "-"
    return [
        (standing.name, "bold"),
        standing.scope if standing.scope == "project" else "",
        standing.current,
        *(version or none for version in (standing.update, standing.allowed, standing.latest)),
        (status, _STYLES.get(status, "yellow")),
    ]
