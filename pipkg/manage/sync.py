"""Where the store, the links and the mask differ from what a scope's two files say."""

from pipkg.base.errors import PipkgError
from pipkg.base.files import link_target
from pipkg.manage.status import UNDONE, Drift, find_drift, stray_links
from pipkg.manage.workspace import Installed, Workspace
from pipkg.scope.entries import with_mask
from pipkg.scope.history import read_history
from pipkg.scope.recent import undone_edits
from pipkg.scope.state import State


def find_faults(workspace: Workspace, state: State) -> list[Drift]:
    """Drift, and what only a look at the store and the mask shows."""
    faults = {drift.name: drift for drift in find_drift(workspace, state)}
    for name, locked in state.packages.items():
        if name not in faults and (fault := _fault_in_store(workspace, state, name, locked.digest)):
            faults[name] = fault
    for name in stray_links(state):
        faults[name] = Drift(name, "still linked, though neither file names it")
    if not faults and needs_remask(workspace, state):
        faults[""] = Drift("the mask", "does not hide this machine's global packages as it should")
    return list(faults.values())


def _fault_in_store(workspace: Workspace, state: State, name: str, digest: str) -> Drift | None:
    store, message = workspace.store, "changed files in the store"
    if not store.load(digest):
        return Drift(name, message, damaged=True)
    target = link_target(state.scope.link(name))
    if not target or target.parent != store.views.folder or store.views.untouched(target.name):
        return None
    from pipkg.manage.repair import changed_files

    # `audit` goes by the bytes, so a view in which only times changed is left to `sync`.
    return Drift(name, message, damaged=bool(changed_files(workspace, store.views, target.name)))


def needs_remask(workspace: Workspace, state: State) -> bool:
    if not state.scope.is_project or len(state.foreign) == len(state.entries):
        return False
    from pipkg.manage.masks import Mask

    return _lacks_mask_entry(state) or not Mask(workspace, state).is_current()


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
    history = read_history(workspace.config.home, state.scope)
    faulty = {fault.name for fault in faults}
    if not state.scope.lockfile.exists():
        # It was deleted, and this machine still knows what it held.
        known = {name: history.last_linked(name) for name in state.named}
        return [Installed(state.scope, name, locked) for name, locked in known.items() if locked]
    return [
        Installed(state.scope, name, locked)
        for name, locked in state.packages.items()
        if name in faulty
        or history.last_linked(name) != locked
        or (locked.allow and not workspace.config.waivers)
    ]


def check_files_agree(workspace: Workspace, state: State) -> None:
    for name in undone_edits(workspace.config.home, state):
        raise PipkgError(f"{name}: {UNDONE}", "Run `pipkg sync` without --frozen.")
    if state.named and not state.scope.lockfile.exists():
        raise _missing_lockfile(state)
    only = [f"{n} is only in pipkg.lock" for n in sorted(state.packages.keys() - state.named)]
    only += [f"{n} is only in settings.json" for n in sorted(state.named.keys() - state.packages)]
    hint = "Run `pipkg sync` without --frozen, and commit both files."
    if only:
        message = f"the two files in {state.scope.base} do not name the same packages"
        raise PipkgError(message, hint, only)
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


def _missing_lockfile(state: State) -> PipkgError:
    message = f"{state.scope.lockfile} is missing, though settings.json names pipkg's packages"
    return PipkgError(message, "Restore it, or have whoever installed them commit it.")
