"""The one function that changes scopes: all of a plan, or none of it.

The journal is written first. A failure undoes what was done; after a kill, the next command takes
the same steps again. At every point in between, Pi finds a state that it can start from.
"""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from pipkg.base.errors import PipkgError, explain
from pipkg.base.files import (
    link_target,
    load_record,
    point_link,
    remove,
    remove_temporaries,
    save_record,
    write_atomic,
)
from pipkg.base.locks import file_lock
from pipkg.manage.clashes import new_clashes
from pipkg.manage.plan import Drop, Plan, Put
from pipkg.manage.workspace import Workspace
from pipkg.scope.history import history_path, read_history, save_history
from pipkg.scope.lockfile import format_lockfile
from pipkg.scope.settings import edit_entries, is_writable
from pipkg.scope.state import State


def apply(
    workspace: Workspace, planner: Callable[[], list[Plan]], dry_run: bool = False
) -> list[Plan]:
    """Call `planner` on the scopes as they are under the lock, and carry out what it returns."""

    def planned() -> list[Plan]:
        plans = [plan for plan in planner() if plan.steps]
        for clash in new_clashes(workspace, plans):
            raise clash.error()
        return plans

    if dry_run:
        return planned()
    with exclusive(workspace):
        plans = planned()
        for plan in plans:
            _check(workspace, plan)
        if plans:
            save_record(workspace.journal, plans)
            _carry_out(workspace, plans)
        return plans


def finish_interrupted(workspace: Workspace) -> None:
    with workspace.store.lock(), exclusive(workspace):
        pass


@contextmanager
def exclusive(workspace: Workspace) -> Iterator[None]:
    """One lock serves all scopes, since a change to the global one reaches into projects."""

    def waiting() -> None:
        workspace.progress.note("Waiting for another pipkg to finish.")

    with file_lock(workspace.config.home / "scopes" / "lock", on_wait=waiting):
        workspace.forget()
        if workspace.journal.exists():
            _recover(workspace)
        yield


def _recover(workspace: Workspace) -> None:
    journal = load_record(workspace.journal, list[Plan]) or []
    plans = [plan for plan in journal if plan.scope.base.parent.is_dir()]
    try:
        for plan in plans:
            scope = plan.scope
            for folder in (scope.base, scope.links, Path(os.path.realpath(scope.settings)).parent):
                remove_temporaries(folder)
            _check(workspace, plan)
        _carry_out(workspace, plans)
    except (PipkgError, OSError) as error:
        workspace.journal.unlink(missing_ok=True)
        message = f"could not finish an interrupted command: {explain(error).message}"
        workspace.progress.warn(message, "Mend that, then run `pipkg sync` there.")
    else:
        workspace.progress.note("Finished an interrupted command.")


def _check(workspace: Workspace, plan: Plan) -> None:
    scope = plan.scope
    if scope.is_project:
        scope.check_links(workspace.config.agent_dir)
    before = workspace.state(scope)
    after = plan.outcome(before)
    if after.entries != before.entries and not is_writable(scope.settings):
        new = [entry for entry in after.entries if entry not in before.entries]
        gone = [entry for entry in before.entries if entry not in after.entries]
        edits = [f"remove from `packages`: {json.dumps(entry)}" for entry in gone]
        edits += [f"add to `packages`: {json.dumps(entry)}" for entry in new]
        hint = "Make it writable, or make that edit yourself; then run this again."
        raise PipkgError(f"{scope.settings} is read-only", hint, edits)
    if after.packages != before.packages and not is_writable(scope.lockfile):
        raise PipkgError(f"{scope.lockfile} is read-only", "Make it writable, and try again.")


def _carry_out(workspace: Workspace, plans: list[Plan]) -> None:
    undo = ExitStack()
    try:
        for plan in plans:
            _take_steps(workspace, plan, undo)
            workspace.forget()
    except Exception:
        with suppress(OSError, PipkgError):
            undo.close()
            workspace.journal.unlink()
        raise
    finally:
        workspace.forget()
    workspace.journal.unlink()


def _take_steps(workspace: Workspace, plan: Plan, undo: ExitStack) -> None:
    scope, home = plan.scope, workspace.config.home
    before = workspace.state(scope)
    after = plan.outcome(before)
    puts = [step for step in plan.steps if isinstance(step, Put)]

    # A scope is recorded before it links to anything, so that `gc` knows of it.
    recorded = read_history(home, scope)
    history = replace(recorded, versions=dict(recorded.versions), skipped=dict(recorded.skipped))
    plan.remember(history, time.time())
    history.missing_since = None
    if scope.is_project:
        from pipkg.manage.masks import covered_by

        history.masks = covered_by(after)
    if history != recorded or not history_path(home, scope).exists():
        _keep_for_undo(history_path(home, scope), undo)
        save_history(home, history)

    if after.packages != before.packages:
        lockfile = Path(os.path.realpath(scope.lockfile))
        _keep_for_undo(lockfile, undo)
        if after.packages or lockfile != scope.lockfile:
            write_atomic(lockfile, format_lockfile(after.packages, scope), durable=True)
        else:
            lockfile.unlink(missing_ok=True)

    # From now the old version's grace period runs.
    for step in plan.steps:
        if isinstance(step, Put | Drop) and (old := link_target(scope.link(step.name))):
            workspace.store.trees.mark_used(old.name)
            workspace.store.views.mark_used(old.name)

    ignore = scope.links / ".gitignore"
    if not ignore.is_file():
        write_atomic(ignore, b"*\n")
    _refresh_masks(workspace, plan, after, undo)

    # A package that is being switched off changes its code only once it is off.
    late = [put for put in puts if before.is_enabled(put.name) and not after.is_enabled(put.name)]
    _link(after, [put for put in puts if put not in late], undo)
    if after.entries != before.entries:
        edit_entries(scope.settings, plan.edit)
        undo.callback(
            edit_entries,
            scope.settings,
            lambda now: before.entries if now == after.entries else now,
        )
    _link(after, late, undo)
    for step in plan.steps:
        if isinstance(step, Drop):
            _relink(scope.link(step.name), None, undo)


def _refresh_masks(workspace: Workspace, plan: Plan, after: State, undo: ExitStack) -> None:
    moves = [s for s in plan.steps if isinstance(s, Put) or (isinstance(s, Drop) and s.leaving)]
    if not after.scope.is_project and not moves:
        return
    from pipkg.manage import masks

    if after.scope.is_project:
        masks.make_room(after.scope)
        _keep_for_undo(masks.mask_path(after.scope), undo)
        masks.write_mask(workspace, after)
    else:
        masks.widen_masks(workspace, moves)


def _link(state: State, puts: list[Put], undo: ExitStack) -> None:
    for put in puts:
        _relink(state.scope.link(put.name), Path(put.target), undo)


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
