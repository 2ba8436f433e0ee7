import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pipkg.base.errors import PipkgError
from pipkg.cli.console import console
from pipkg.cli.failures import show_violations
from pipkg.cli.findings import (
    LABEL_WIDTH,
    Row,
    content_rows,
    release_age,
    scan_rows,
    show_rows,
    show_scan_caveat,
    waiver_rows,
)
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.deps.model import for_this_machine
from pipkg.manage.workspace import Installed, Workspace
from pipkg.package.findings import Capability, Compatibility, Report
from pipkg.package.tree import DIGEST_PREFIX
from pipkg.package.waivers import unwaived
from pipkg.scope.history import read_history
from pipkg.scope.lockfile import Locked
from pipkg.sources.fetcher import Fetcher
from pipkg.sources.model import Pin, RegistrySource, Release
from pipkg.sources.parse import BadSource, parse_source, source_of


class Past(Struct, frozen=True):
    version: str
    digest: str
    installed: str


class Info(Struct):
    """`scope` is null for a source that is not installed. `history` ends with the newest."""

    name: str
    version: str | None
    description: str | None
    pin: Pin
    capabilities: list[Capability]
    compatibility: Compatibility
    report: Report
    scope: Literal["global", "project"] | None = None
    enabled: bool = False
    path: str | None = None
    allow: list[str] = []
    dependencies: int = 0
    history: list[Past] = []
    rolled_back: list[str] = []
    # The reason, if the installed release was yanked when this machine last read its registry.
    yanked: str | None = None


SHAPE = Info
EXAMPLES = """
pipkg info pi-aliases
pipkg info npm:pi-system-theme
"""


def configure(parser: Parser) -> None:
    parser.add_argument("target", metavar="NAME|SOURCE", help="an installed name, or any source")
    parser.add_argument("--subdir", metavar="PATH", help="show this folder of the source")
    parser.shared("local", "offline")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    installed = workspace.look_up(args.target, args.local)
    try:
        source = parse_source(args.target, workspace.config.cwd, args.subdir)
    except BadSource as error:
        if not installed:
            raise _unknown(workspace, args, error) from None
        source = None
    # Another version of an installed package is asked about as a source.
    named = installed and args.target.lower() == installed.name.lower()
    if installed and (
        named or source is None or (source.text == installed.locked.source and not args.subdir)
    ):
        info, release = _installed(workspace, installed), None
    else:
        from pipkg.manage.candidate import default_name

        assert source
        supply = workspace.supply(workspace.scope(args.local))
        release = supply.resolve(source)
        report = workspace.store.report(supply.obtain(release))
        info = _info(default_name(source, report), release.pin, report, supply.fetcher)
    console.emit(info)
    _show(info, release)
    if installed and info.yanked and (yank := workspace.yanks.of(installed.locked)):
        console.note(installed.way_off_release(yank.any_left))
    return 0


def _unknown(workspace: Workspace, args: Args, as_source: BadSource) -> PipkgError:
    from pipkg.registry.index import ID_PATTERN

    error = workspace.not_installed(args.target, args.local, otherwise=as_source)
    if error is not as_source and re.fullmatch(ID_PATTERN, args.target):
        error.hint += f" For the registry's package, run `pipkg info registry:{args.target}`."
    return error


def _info(name: str, pin: Pin, report: Report, fetcher: Fetcher) -> Info:
    return Info(
        name=name,
        version=pin.version or report.version,
        description=_listed_description(pin, fetcher) or report.description,
        pin=pin,
        capabilities=report.scan.capabilities,
        compatibility=report.scan.compatibility if report.digest else "unverified",
        report=report,
    )


def _listed_description(pin: Pin, fetcher: Fetcher) -> str | None:
    """A registry package need have no package.json: its entry describes it."""
    if isinstance(source := source_of(pin), RegistrySource):
        with suppress(PipkgError):
            return fetcher.registry.index(source.index).find(source.id).description
    return None


def _installed(workspace: Workspace, installed: Installed) -> Info:
    scope, name, locked = installed.scope, installed.name, installed.locked
    report = workspace.report(locked)
    if report is None:
        raise PipkgError(
            f"{name} is not installed on this machine", f"Run `pipkg sync{scope.flag}`."
        )
    history = read_history(workspace.config.home, scope)
    # Asking about an installed package waits for no server.
    info = _info(name, locked.pin, report, Fetcher(replace(workspace.config, offline=True)))
    info.scope, info.enabled = scope.kind, workspace.state(scope).is_enabled(name)
    info.path, info.allow = str(workspace.store.path(locked.digest)), locked.allow
    info.dependencies = len(for_this_machine(locked.dependencies))
    # A pull can bring back what was rolled back here.
    current = (locked.mark, locked.digest)
    info.rolled_back = [mark for mark in history.skipped.get(name, []) if mark not in current]
    info.yanked = yank.reason if (yank := workspace.yanks.of(locked)) else None
    info.history = [_past(each.locked, each.installed) for each in history.versions.get(name, [])]
    return info


def _past(locked: Locked, moment: float) -> Past:
    return Past(
        locked.label, locked.digest, time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
    )


def _show(info: Info, release: Release | None) -> None:
    report = info.report
    console.out((info.name, "bold"), f" {info.version or ''}")
    if info.description:
        console.out("  ", " ".join(info.description[:500].split()), indent=2)
    show_rows(
        console.out,
        [*_rows(info, release), *content_rows(report), *scan_rows(report, True, console.verbose)],
    )
    show_scan_caveat(console.out, report)
    if violations := unwaived(report, info.allow):
        show_violations(violations)


def _rows(info: Info, release: Release | None) -> Iterator[Row]:
    for field in Pin.__struct_fields__:
        if field != "version" and (value := getattr(info.pin, field)):
            yield field, [console.fitted(value, LABEL_WIDTH + 2) if field == "integrity" else value]
    yield (
        "digest",
        [console.fitted(info.report.digest or "none: too large to read", LABEL_WIDTH + 2)],
    )
    if release:
        yield "released", [release_age(release)]
        if release.notice:
            yield "notice", [(f"It {release.notice}", "yellow")]
    if info.scope:
        yield "installed", [f"{info.scope} scope, {'enabled' if info.enabled else 'disabled'}"]
    if info.yanked:
        yield "yanked", [(info.yanked, "red")]
    if info.path and console.verbose:
        yield "path", [info.path]
    yield from waiver_rows(info.allow, info.dependencies)
    for past in reversed(info.history):
        yield "history", [past.version, (f" installed {past.installed}", "dim")]
    releases = [mark for mark in info.rolled_back if not mark.startswith(DIGEST_PREFIX)]
    for mark in releases or info.rolled_back:
        yield "rolled back", [mark[:19], (", which `update` skips", "dim")]
