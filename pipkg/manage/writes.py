"""The writes that carry out one plan, in an order that leaves Pi able to start after each."""

from __future__ import annotations

import os
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pipkg.base.files import link_target, point_link, remove, write_atomic
from pipkg.manage.plan import Drop, Plan, Put, Unlink
from pipkg.manage.twins import covered_by
from pipkg.manage.workspace import Workspace
from pipkg.scope.history import history_path, read_history, save_history
from pipkg.scope.lockfile import format_lockfile
from pipkg.scope.recent import remember_edits
from pipkg.scope.settings import edit_entries
from pipkg.scope.state import State

if TYPE_CHECKING:
    from pipkg.manage.masks import Mask


def write_plan(workspace: Workspace, plan: Plan, undo: ExitStack) -> None:
    """Each write puts its reverse on `undo`."""
    scope = plan.scope
    before = workspace.state(scope)
    after = plan.outcome(before)

    _record(workspace, plan, after, undo)
    if after.packages != before.packages:
        _write_lockfile(after, undo)
    if not (scope.links / ".gitignore").is_file():
        write_atomic(scope.links / ".gitignore", b"*\n")
    _unlink(plan, Unlink, undo)
    mask = _widen_masks(workspace, plan, after, undo)

    # A package that is being switched off changes its code only once it is off.
    puts = [step for step in plan.steps if isinstance(step, Put)]
    late = {name for name in before.named if before.is_enabled(name) and not after.is_enabled(name)}
    _link(after, [put for put in puts if put.name not in late], undo)
    if after.entries != before.entries:
        _write_settings(workspace, plan, before, after, undo)
    _link(after, [put for put in puts if put.name in late], undo)
    _unlink(plan, Drop, undo)
    if mask:
        mask.narrow()


def _record(workspace: Workspace, plan: Plan, after: State, undo: ExitStack) -> None:
    """Tell `gc` of the scope before it links to anything, and start old versions' grace periods."""
    scope, home = plan.scope, workspace.config.home
    recorded = read_history(home, scope)
    history = replace(recorded, versions=dict(recorded.versions), skipped=dict(recorded.skipped))
    plan.remember(history, time.time())
    history.missing_since = None
    if scope.is_project:
        history.masks = sorted(covered_by(after))
    if history != recorded or not history_path(home, scope).exists():
        _keep_for_undo(history_path(home, scope), undo)
        save_history(home, history)
    for step in plan.steps:
        if isinstance(step, Put | Drop) and (old := link_target(scope.link(step.name))):
            workspace.store.trees.mark_used(old.name)
            workspace.store.views.mark_used(old.name)


def _write_lockfile(after: State, undo: ExitStack) -> None:
    lockfile = Path(os.path.realpath(after.scope.lockfile))
    _keep_for_undo(lockfile, undo)
    if after.packages or link_target(after.scope.lockfile):
        write_atomic(lockfile, format_lockfile(after.packages, after.scope), durable=True)
    else:
        lockfile.unlink(missing_ok=True)


def _write_settings(
    workspace: Workspace, plan: Plan, before: State, after: State, undo: ExitStack
) -> None:
    def reverse() -> None:
        edit_entries(after.scope.settings, lambda e: before.entries if e == after.entries else e)
        remember_edits(workspace.config.home, after, before, {})

    edit_entries(after.scope.settings, plan.edit)
    undo.callback(reverse)
    swapped = {s.name: s.takes_over for s in plan.steps if isinstance(s, Put)}
    swapped |= {s.name: [s.leaving] for s in plan.steps if isinstance(s, Drop) and s.leaving}
    remember_edits(workspace.config.home, before, after, swapped)


def _widen_masks(workspace: Workspace, plan: Plan, after: State, undo: ExitStack) -> Mask | None:
    """Returns a project's own mask, which is to be narrowed once the change is complete."""
    moves = [s for s in plan.steps if isinstance(s, Put) or (isinstance(s, Drop) and s.leaving)]
    if not after.scope.is_project and not moves:
        return None
    from pipkg.manage import masks

    if not after.scope.is_project:
        masks.widen_masks(workspace, moves)
        return None
    masks.make_room(after.scope)
    _keep_for_undo(masks.mask_path(after.scope), undo)
    mask = masks.Mask(workspace, after)
    mask.widen()
    return mask


def _link(state: State, puts: list[Put], undo: ExitStack) -> None:
    for put in puts:
        _relink(state.scope.link(put.name), Path(put.target), undo)


def _unlink(plan: Plan, kind: type[Drop | Unlink], undo: ExitStack) -> None:
    for step in plan.steps:
        if isinstance(step, kind):
            _relink(plan.scope.link(step.name), None, undo)


def _relink(link: Path, target: Path | None, undo: ExitStack) -> None:
    def point(to: Path | None) -> None:
        point_link(link, to) if to else remove(link)

    old = link_target(link)
    point(target)
    undo.callback(point, old)


def _keep_for_undo(path: Path, undo: ExitStack) -> None:
    old = path.read_bytes() if path.is_file() else None

    def restore() -> None:
        if old is None:
            path.unlink(missing_ok=True)
        elif not path.is_file() or path.read_bytes() != old:
            write_atomic(path, old)

    undo.callback(restore)
