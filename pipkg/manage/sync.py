"""Making the store and the links match the lockfile, which may be a stranger's."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from pipkg.base.errors import PipkgError
from pipkg.base.files import link_target
from pipkg.manage.plan import Drop, Remask, Step, Switch
from pipkg.manage.status import Drift, find_drift, stray_links
from pipkg.manage.workspace import Installed, Workspace
from pipkg.package.tree import Tree, escape_reason
from pipkg.scope.entries import with_mask
from pipkg.scope.history import all_histories, read_history
from pipkg.scope.lockfile import RESTORE_HINT
from pipkg.scope.state import State
from pipkg.sources.model import LocalSource, Release

if TYPE_CHECKING:
    from pipkg.manage.candidate import Candidate


def find_faults(workspace: Workspace, state: State) -> list[Drift]:
    """Drift, and what only a look at the store and the mask shows."""
    faults = {drift.name: drift for drift in find_drift(workspace, state)}
    store = workspace.store
    for name, locked in state.packages.items():
        if name not in faults:
            target = link_target(state.scope.link(name)) or store.path(locked.digest)
            view_is_whole = target.parent != store.views.folder or store.views.untouched(
                target.name
            )
            if not view_is_whole or not store.load(locked.digest):
                faults[name] = Drift(name, "changed files in the store")
    for name in stray_links(state):
        faults[name] = Drift(name, "still linked, though neither file names it")
    if not faults and needs_remask(workspace, state):
        faults[""] = Drift("the mask", "does not hide this machine's global packages as it should")
    return list(faults.values())


def needs_remask(workspace: Workspace, state: State) -> bool:
    if not state.scope.is_project or len(state.foreign) == len(state.entries):
        return False
    from pipkg.manage.masks import is_current

    return _lacks_mask_entry(state) or not is_current(workspace, state)


def _lacks_mask_entry(state: State) -> bool:
    return state.scope.is_project and with_mask(state.entries, state.hidden) != state.entries


def clashing(workspace: Workspace, state: State) -> list[Drift]:
    """A pull can switch a package on, or unmask a global one, without changing any link."""
    if not state.scope.is_project or not state.packages:
        return []
    from pipkg.manage.clashes import present_clashes

    clashes = present_clashes(workspace, own_only=True)
    return [Drift(c.later.owner, c.message) for c in clashes if c.later.scope == state.scope]


def to_restore(workspace: Workspace, state: State, faults: list[Drift]) -> list[Installed]:
    """All but the packages that this machine has already admitted to this scope, as they are."""
    versions = read_history(workspace.config.home, state.scope).versions
    faulty = {fault.name for fault in faults}
    if not state.scope.lockfile.exists():
        # It was deleted, and this machine still knows what it held.
        known = (name for name in state.named if versions.get(name))
        return [Installed(state.scope, name, versions[name][-1].locked) for name in known]
    return [
        Installed(state.scope, name, locked)
        for name, locked in state.packages.items()
        if name in faulty
        or [version.locked for version in versions.get(name, [])[-1:]] != [locked]
        or (locked.allow and not workspace.config.waivers)
    ]


def check_files_agree(state: State) -> None:
    if state.named and not state.scope.lockfile.exists():
        raise _missing_lockfile(state)
    only = [f"{n} is only in pipkg.lock" for n in sorted(state.packages.keys() - state.named)]
    only += [f"{n} is only in settings.json" for n in sorted(state.named.keys() - state.packages)]
    hint = "Run `pipkg sync` without --frozen, and commit both files."
    if only:
        raise PipkgError(
            f"the two files in {state.scope.base} do not name the same packages",
            hint,
            only,
        )
    if _lacks_mask_entry(state):
        raise PipkgError(f"{state.scope.settings} lacks pipkg's mask after its packages", hint)


def unlocked(state: State, besides: set[str]) -> list[PipkgError]:
    """Entries that nothing can be restored for. They stay, as they may hold filters."""
    if state.named.keys() - besides and not state.scope.lockfile.exists():
        return [_missing_lockfile(state)]
    return [
        PipkgError(
            f"{name} is in {state.scope.settings}, but not in the lockfile",
            f"Restore the lockfile, install it, or run `pipkg remove{state.scope.flag} {name}`.",
        )
        for name in sorted(state.named.keys() - state.packages.keys() - besides)
    ]


def tidying_steps(workspace: Workspace, state: State) -> list[Step]:
    """settings.json decides what is on, so a package that it dropped comes back switched off."""
    steps: list[Step] = [Drop(name, None) for name in stray_links(state)]
    if state.scope.settings.exists():
        steps += [Switch(name, False) for name in state.packages if name not in state.named]
    return [*steps, Remask()] if needs_remask(workspace, state) else steps


def restore(workspace: Workspace, installed: Installed, dry_run: bool = False) -> Candidate:
    """Bring a locked package into the store, checking its digest and the rules again."""
    from pipkg.manage.candidate import enforce_rules, store_candidate, successor
    from pipkg.sources.fetcher import DigestMismatch
    from pipkg.sources.parse import source_of

    scope, name, locked = installed.scope, installed.name, installed.locked
    _check_pin(installed)
    source = source_of(locked)
    try:
        candidate = successor(workspace, installed, Release(locked.pin, digest=locked.digest))
    except DigestMismatch as error:
        if isinstance(source, LocalSource):
            error.hint = f"If the change is meant, lock it: `pipkg update{scope.flag} {name}`."
        raise
    candidate.dependencies = locked.dependencies
    candidate.previous = workspace.nearby(scope).packages.get(name)
    enforce_rules(workspace, candidate)
    if locked.source.startswith("registry:"):
        _tell_if_withdrawn(workspace, installed)
    if not dry_run:
        store_candidate(workspace, candidate)
    return candidate


def fetch_again(workspace: Workspace, installed: Installed) -> Tree:
    """The locked files from their source, whatever the store holds."""
    _check_pin(installed)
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


def _missing_lockfile(state: State) -> PipkgError:
    message = f"{state.scope.lockfile} is missing, though settings.json names pipkg's packages"
    return PipkgError(message, "Restore it, or have whoever installed them commit it.")


def _check_pin(installed: Installed) -> None:
    from pipkg.manage.candidate import check_reach
    from pipkg.sources.parse import source_of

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
    check_reach(installed.scope, source_of(locked))


def _tell_if_withdrawn(workspace: Workspace, installed: Installed) -> None:
    from pipkg.manage.audit import upstream_findings

    try:
        for finding in upstream_findings(workspace, installed):
            workspace.progress.warn(finding.message, finding.fix)
    except PipkgError as error:
        workspace.progress.detail(
            f"could not ask whether {installed.name} was yanked: {error.message}"
        )
