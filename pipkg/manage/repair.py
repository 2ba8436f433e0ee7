"""Rehashing the whole store, and restoring what was damaged."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from pipkg.base.concurrency import attempt_each, sift
from pipkg.base.errors import PipkgError
from pipkg.base.files import link_target
from pipkg.manage.restore import fetch_again, restore_each
from pipkg.manage.targets import view_name
from pipkg.manage.workspace import Installed, Workspace
from pipkg.package.manifest import read_package_json
from pipkg.scope.history import all_histories
from pipkg.store.shelf import Shelf


class Damage(Struct):
    shelf: Shelf
    name: str
    files: list[str]
    # Every version, in any scope of this machine, that is made of this directory.
    users: list[Installed]

    @property
    def path(self) -> Path:
        return self.shelf.folder / self.name

    @property
    def is_linked(self) -> bool:
        """Whether a scope leads Pi to it, or to a view that is made of it."""
        for user in self.users:
            target = link_target(user.scope.link(user.name))
            if target and target.name in (self.name, view_name(user.locked)):
                return True
        return False

    @property
    def label(self) -> str:
        if self.users:
            return self.users[0].name
        return read_package_json(self.path).text("name") or self.name[:19]


def find_damage(workspace: Workspace) -> list[Damage]:
    store, users = workspace.store, _users(workspace)
    suspects = [(store.trees, name) for name in store.trees.names() if not store.rehash(name)]
    found = [Damage(s, n, changed_files(workspace, s, n), users.get(n, [])) for s, n in suspects]
    for name in store.views.names():
        if files := changed_files(workspace, store.views, name):
            found.append(Damage(store.views, name, files, users.get(name, [])))
    for name, its_users in users.items():
        shelf = store.trees if name == its_users[0].locked.digest else store.views
        missing = Damage(shelf, name, ["(all are missing)"], its_users)
        if not missing.path.exists() and missing.is_linked:
            found.append(missing)
    return found


def repair(workspace: Workspace, damage: list[Damage]) -> list[PipkgError]:
    """A package's own tree is replaced only once a sound copy is at hand."""
    store, failures = workspace.store, list[PipkgError]()
    trees = [each for each in damage if each.shelf is store.trees]
    mended = attempt_each(lambda each: _mend_tree(workspace, each), trees)
    sift(mended, failures)
    sound = set(store.trees.names())
    sound -= {each.name for each, failed in zip(trees, mended, strict=True) if failed}
    users: dict[str, Installed] = {}
    for each in damage:
        users |= {view_name(u.locked): u for u in each.users if u.locked.digest in sound}
        if each.shelf is store.views and each.is_linked:
            store.views.distrust(each.name)  # It stays until its replacement is ready.
        elif each.shelf is store.views:
            store.views.discard(each.name)
    sift(restore_each(workspace, list(users.values())), failures)
    return failures


def _mend_tree(workspace: Workspace, damage: Damage) -> None:
    store = workspace.store
    try:
        sound = store.salvage(damage.name)
        if sound or damage.users:
            return store.add(sound or fetch_again(workspace, damage.users[0]), over=True)
    except PipkgError:
        if damage.is_linked:
            raise
    # An earlier version that is gone for good, or a dependency, which its users fetch again.
    return store.trees.discard(damage.name)


def _users(workspace: Workspace) -> dict[str, list[Installed]]:
    users: dict[str, list[Installed]] = {}
    for each in _every_version(workspace):
        for name in (each.locked.digest, view_name(each.locked)):
            users.setdefault(name, []).append(each)
    return users


def _every_version(workspace: Workspace) -> Iterator[Installed]:
    for history in all_histories(workspace.config.home).values():
        for name, versions in history.versions.items():
            yield from (Installed(history.scope, name, version.locked) for version in versions)
    yield from workspace.installed()


def changed_files(workspace: Workspace, shelf: Shelf, name: str) -> list[str]:
    inventory = shelf.inventory(name)
    try:
        found = workspace.store.survey(shelf.folder / name, inventory)
    except OSError as error:
        return [f"(cannot be read: {error.strerror})"]
    if inventory is None:
        return ["(its inventory is missing)"]
    paths = found.keys() | inventory.items.keys()
    return sorted(path for path in paths if found.get(path) != inventory.items.get(path))
