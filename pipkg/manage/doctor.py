"""Finding what keeps Pi from loading exactly what was asked for."""

import os
import shlex
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from pipkg.base.errors import PipkgError, explain
from pipkg.base.files import children
from pipkg.base.versions import is_range, satisfies
from pipkg.manage.clashes import present_clashes
from pipkg.manage.foreign import foreign_packages, identities_of
from pipkg.manage.sync import find_faults
from pipkg.manage.targets import view_name
from pipkg.manage.update import revertible
from pipkg.manage.workspace import Installed, Workspace
from pipkg.package.findings import Report
from pipkg.package.waivers import LOAD_RULES
from pipkg.scope import entries
from pipkg.scope.scope import Scope
from pipkg.scope.settings import STALE_SECONDS, lock_path
from pipkg.scope.state import State


class Ailment(Struct, frozen=True):
    kind: str
    scope: str
    message: str
    fix: str
    # The package that it concerns, if it is one of pipkg's.
    package: str | None = None


def examine(workspace: Workspace, scope: Scope, pi_version: str | None) -> Iterator[Ailment]:
    def ailment(kind: str, message: str, fix: str, package: str | None = None) -> Ailment:
        return Ailment(kind, scope.kind, message, fix, package)

    lock = lock_path(scope.settings)
    if os.path.lexists(lock) and _is_stale(lock):
        fix = f"If no Pi is running: `rm -r {shlex.quote(str(lock))}`"
        yield ailment(
            "stale-lock", f"{lock} was left behind, and can make Pi ignore its settings", fix
        )
    try:
        state = workspace.state(scope)
    except (PipkgError, OSError) as error:
        yield ailment("unreadable", explain(error).message, explain(error).hint)
        return
    for fault in find_faults(workspace, state):
        yield ailment("drift", f"{fault.name}: {fault.message}", fault.remedy(scope), fault.name)
    if scope.is_project and state.entries and not workspace.trusted:
        message = "Pi does not trust this project, and so ignores its packages"
        yield ailment("untrusted", message, "Start `pi` here, and choose Trust.")
    duplicates = list(_duplicates(workspace, state))
    for name, message, fix in duplicates:
        yield ailment("duplicate", message, fix, name)
    enabled = {n: workspace.report(p) for n, p in state.packages.items() if state.is_enabled(n)}
    reports = {name: report for name, report in enabled.items() if report}
    for clash in present_clashes(workspace):
        # A duplicate clashes with itself, and has its own remedy.
        if clash.later.scope == scope and not any(
            m.endswith(f" as {clash.earlier.owner}") for _, m, _ in duplicates
        ):
            yield ailment("clash", clash.message, f"`{clash.later.way_out}`", clash.later.owner)
    for name, locked in state.packages.items():
        if yank := workspace.yanks.of(locked):
            fix = Installed(scope, name, locked).way_off_release(yank.any_left)
            yield ailment("yanked", f"{name} {locked.label} was yanked: {yank.reason}", fix, name)
    for name, report in reports.items():
        if flaw := _why_it_may_not_load(report):
            installed = Installed(scope, name, state.packages[name])
            message = f"{name} {installed.locked.label} {flaw}, so Pi may not start"
            yield ailment("broken", message, way_out(workspace, installed), name)
        wanted = report.pi_range
        if (
            pi_version
            and wanted
            and is_range(wanted)
            and not satisfies(pi_version.partition("-")[0], wanted)
        ):
            fix = f"`pipkg update{scope.flag} {name}`, or `pi update` if Pi is the older one"
            yield ailment(
                "pi-version", f"{name} wants Pi {wanted}, and this is Pi {pi_version}", fix, name
            )


def way_out(workspace: Workspace, installed: Installed) -> str:
    """What to do about a package that stops Pi."""
    disable = installed.command("disable")
    if revertible(workspace, [installed]):
        return f"Go back with {installed.command('rollback')}, or switch it off with {disable}."
    return f"Switch it off with {disable}, or drop it with {installed.command('remove')}."


def owner_of(workspace: Workspace, text: str) -> Installed | None:
    """The package behind a path, or behind a line of Pi's that quotes one."""
    text = text.replace("\\", "/") + "/"
    states = map(workspace.nearby, workspace.scopes())
    packages = [Installed(s.scope, *item) for s in states for item in s.packages.items()]
    for each in packages:
        link = each.scope.link(each.name)
        places = (link, link.parent.resolve() / link.name)
        if any(f"{place.as_posix()}{end}" in text for place in places for end in '/"'):
            return each
    # Pi obeys a project first.
    for each in reversed(packages):
        relative = f"pipkg/{each.scope.link(each.name).name}/"
        if any(mark in text for mark in (each.locked.digest, view_name(each.locked), relative)):
            return each
    return None


def _why_it_may_not_load(report: Report) -> str | None:
    for gap in report.scan.parse_errors:
        return f"seems to have a syntax error at {gap.path}:{gap.line or 1}"
    for violation in report.violations:
        if violation.rule in LOAD_RULES:
            return f"breaks the rule {violation.rule} in {violation.path}"
    return None


def _is_stale(lock: Path) -> bool:
    old = time.time() - lock.lstat().st_mtime > STALE_SECONDS
    return old or not lock.is_dir() or bool(children(lock))


def _duplicates(workspace: Workspace, state: State) -> Iterator[tuple[str, str, str]]:
    """Each with its name, its message and its fix."""
    scope = state.scope
    for name, count in Counter(map(entries.name_of, state.entries)).items():
        if name and count > 1:
            yield name, f"{name} is listed {count} times", f"Keep one of them in {scope.settings}."
    own = {i: name for name, locked in state.packages.items() for i in identities_of(locked)}
    user = workspace.nearby(workspace.user)
    on = (n for n in user.packages if scope.is_project and user.is_enabled(n))
    above = {i: n for n in on if n not in state.hidden for i in identities_of(user.packages[n])}
    for foreign in foreign_packages(state):
        if name := own.get(foreign.identity):
            fix = f"`{foreign.removal}`"
            yield name, f"Pi loads {name} twice: from pipkg, and as {foreign.text}", fix
        elif name := above.get(foreign.identity):
            message = f"Pi loads {name} twice: globally, and as {foreign.text}"
            yield name, message, "`pipkg import -l`"
