"""Whether what Pi will load is what the lockfile says. It reads no package file."""

from collections.abc import Iterator

from msgspec import Struct

from pipkg.base.files import children, link_target
from pipkg.manage.targets import target_of
from pipkg.manage.workspace import Workspace
from pipkg.scope.recent import undone_edits
from pipkg.scope.scope import Scope, name_of_link
from pipkg.scope.state import State

UNDONE = "a `pi` command that ran at the same time undid pipkg's change to settings.json"
ABSENT = "not installed on this machine"


class Drift(Struct, frozen=True):
    name: str
    message: str
    # Bytes in the store are wrong, which is for `audit` to mend.
    damaged: bool = False

    def remedy(self, scope: Scope) -> str:
        return "`pipkg audit --fix`" if self.damaged else f"`pipkg sync{scope.flag}`"


def find_drift(workspace: Workspace, state: State) -> Iterator[Drift]:
    undone = undone_edits(workspace.config.home, state)
    yield from (Drift(name, UNDONE) for name in sorted(undone))
    for name, locked in state.packages.items():
        if name in undone:
            continue
        link = state.scope.link(name)
        target = link_target(link)
        if not link.exists():
            yield Drift(name, ABSENT)
        elif all(target != target_of(workspace.store, locked, view) for view in (False, True)):
            yield Drift(name, "linked to another version than the lockfile names")
        elif name not in state.named:
            yield Drift(name, "in the lockfile, but not in settings.json")
    for name in sorted(state.named.keys() - state.packages.keys() - undone.keys()):
        yield Drift(name, "in settings.json, but not in the lockfile")


def stray_links(state: State) -> list[str]:
    """Links that neither file names any more."""
    names = (name_of_link(path.name) for path in children(state.scope.links) if link_target(path))
    return [
        name for name in names if name and name not in state.packages and name not in state.named
    ]
