"""Bringing a locked package into the store. The lockfile may be a stranger's."""

import re
from functools import partial

from msgspec.structs import replace

from pipkg.base.concurrency import attempt_each
from pipkg.base.errors import PipkgError
from pipkg.base.files import link_target
from pipkg.manage.candidate import Candidate, check_reach, enforce_rules, store_candidate, successor
from pipkg.manage.foreign import foreign_packages, identities_of
from pipkg.manage.plan import Drop, Plan, Put, Remask, Step, Switch
from pipkg.manage.status import stray_links
from pipkg.manage.sync import needs_remask
from pipkg.manage.update import plan_replacements
from pipkg.manage.workspace import Installed, Workspace
from pipkg.package.tree import Tree, escape_reason
from pipkg.scope.history import History, all_histories, is_same_content, read_history
from pipkg.scope.lockfile import RESTORE_HINT
from pipkg.scope.recent import Edit, undone_edits
from pipkg.scope.scope import Scope
from pipkg.scope.state import State
from pipkg.sources.fetcher import DigestMismatch
from pipkg.sources.model import LocalSource, RegistrySource, Release, Source
from pipkg.sources.parse import source_of


def restore_each(
    workspace: Workspace, wanted: list[Installed], dry_run: bool = False
) -> list[Candidate | PipkgError]:
    """Bring locked packages into the store, checking their digests and the rules again."""

    def admit(pair: tuple[Installed, Release | PipkgError]) -> Candidate:
        installed, release = pair
        if isinstance(release, PipkgError):
            raise release
        return _admit(workspace, installed, release, dry_run)

    releases = attempt_each(partial(_obtain, workspace), wanted, "Restoring", workspace.progress)
    workspace.store.inspect_ahead(r.tree for r in releases if isinstance(r, Release) and r.tree)
    return attempt_each(admit, zip(wanted, releases, strict=True))


def _obtain(workspace: Workspace, installed: Installed) -> Release:
    source, locked = _checked_source(installed), installed.locked
    release = Release(locked.pin, digest=locked.digest)
    try:
        return replace(release, tree=workspace.supply(installed.scope).obtain(release))
    except DigestMismatch as error:
        if isinstance(source, LocalSource):
            error.hint = f"If the change is meant, lock it: {installed.command('update')}."
        raise


def _admit(
    workspace: Workspace, installed: Installed, release: Release, dry_run: bool
) -> Candidate:
    scope, name, locked = installed.scope, installed.name, installed.locked
    candidate = successor(workspace, installed, release)
    candidate.dependencies = locked.dependencies
    candidate.previous = workspace.nearby(scope).packages.get(name)
    enforce_rules(workspace, candidate)
    if isinstance(source_of(locked), RegistrySource):
        _tell_if_withdrawn(workspace, installed)
    if not dry_run:
        store_candidate(workspace, candidate)
    return candidate


def fetch_again(workspace: Workspace, installed: Installed) -> Tree:
    """The locked files from their source, whatever the store holds."""
    _checked_source(installed)
    release = Release(installed.locked.pin, digest=installed.locked.digest)
    tree = workspace.supply(installed.scope).fetcher.fetch(release)
    if not tree.whole:
        raise PipkgError(f"{installed.locked.source} has grown past all limits", "Remove it.")
    return tree


def waivers_new_here(
    workspace: Workspace, restored: list[Installed]
) -> list[tuple[str, list[str]]]:
    waived = [each for each in restored if each.locked.allow]
    histories = all_histories(workspace.config.home).values() if waived else []
    seen = {
        (name, version.locked.source, rule)
        for history in histories
        for name, versions in history.versions.items()
        for version in versions
        for rule in version.locked.allow
    }
    new = (
        (
            each.name,
            [r for r in each.locked.allow if (each.name, each.locked.source, r) not in seen],
        )
        for each in waived
    )
    return [(name, rules) for name, rules in new if rules]


def plan_sync(
    workspace: Workspace, scopes: list[Scope], restored: list[Candidate], frozen: bool
) -> tuple[list[Plan], list[PipkgError]]:
    """Link what was restored, and settle what the two files and the links disagree on."""
    puts: list[tuple[Scope, Put]] = []
    tidying: list[tuple[Scope, Step]] = []
    for state in map(workspace.state, scopes):
        redo = _to_redo(workspace, state)
        history = read_history(workspace.config.home, state.scope)
        for candidate in (each for each in restored if each.scope == state.scope):
            taken = redo[candidate.name].swapped if candidate.name in redo else []
            put = replace(candidate.put(workspace, "restore"), takes_over=taken)
            puts.append((state.scope, _with_past(put, state.scope, history)))
        tidying += [(state.scope, step) for step in _tidying_steps(workspace, state, redo)]
    return plan_replacements(workspace, puts, tidying, frozen)


def _with_past(put: Put, scope: Scope, history: History) -> Put:
    had = history.last_linked(put.name)
    if had is None:
        return replace(put, first=link_target(scope.link(put.name)) is None)
    unchanged = had.label == put.locked.label and is_same_content(had, put.locked)
    return put if unchanged else replace(put, displaces=had)


def _to_redo(workspace: Workspace, state: State) -> dict[str, Edit]:
    """The edits that Pi undid. If it has installed that very package meanwhile, its copy stays."""
    undone = undone_edits(workspace.config.home, state)
    for name in undone.keys() & state.packages.keys():
        edit, identities = undone[name], identities_of(state.packages[name])
        copies = {each.text for each in foreign_packages(state) if each.identity in identities}
        if not copies.issubset(edit.swapped):
            undone[name] = replace(edit, enabled=False, swapped=[])
    return undone


def _tidying_steps(workspace: Workspace, state: State, redo: dict[str, Edit]) -> list[Step]:
    """settings.json decides what is on, so a package that it dropped comes back switched off."""
    steps: list[Step] = [Drop(name, None) for name in stray_links(state)]
    for name, edit in sorted(redo.items()):
        leaving = next(iter(edit.swapped), None)
        steps += [Drop(name, None, leaving) if edit.enabled is None else Switch(name, edit.enabled)]
    if state.scope.settings.exists():
        unlisted = state.packages.keys() - state.named.keys() - redo.keys()
        steps += [Switch(name, False) for name in sorted(unlisted)]
    return [*steps, Remask()] if needs_remask(workspace, state) else steps


def _checked_source(installed: Installed) -> Source:
    """Raises unless the pin is complete, and within the scope's reach."""
    locked = installed.locked
    kind = locked.source.partition(":")[0]
    hashed = re.fullmatch(r"sha(1|256|384|512)-[A-Za-z0-9+/]+=*", locked.integrity or "")
    complete = {
        "npm": hashed and re.fullmatch(r"[0-9][0-9A-Za-z.+-]*", locked.version or ""),
        "git": locked.commit,
        "registry": locked.commit and locked.repository and not locked.dependencies,
        "http": hashed,
        "https": hashed,
    }.get(kind, not re.match(r"[a-z]{3,}:", locked.source))
    unallowed = locked.dependencies and "dependencies" not in locked.allow
    elsewhere = locked.registry and not locked.registry.startswith(("https://", "http://"))
    if not complete or unallowed or elsewhere or (locked.subdir and escape_reason(locked.subdir)):
        raise PipkgError(
            f"{installed.scope.lockfile} has no valid pin for {installed.name}", RESTORE_HINT
        )
    source = source_of(locked)
    check_reach(installed.scope, source)
    return source


def _tell_if_withdrawn(workspace: Workspace, installed: Installed) -> None:
    from pipkg.manage.audit import upstream_findings

    try:
        for finding in upstream_findings(workspace, installed):
            workspace.progress.warn(finding.message, finding.fix)
    except PipkgError as error:
        workspace.progress.detail(
            f"could not ask whether {installed.name} was yanked: {error.message}"
        )
