"""The one function that changes scopes: all of a plan, or none of it.

The journal is written first. A failure undoes what was done; after a kill, the next command takes
the same steps again. At every point in between, Pi finds a state that it can start from.
"""

import errno
import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pipkg.base.errors import PipkgError, explain
from pipkg.base.files import load_record, remove_temporaries, save_record
from pipkg.base.locks import file_lock
from pipkg.manage.clashes import vet
from pipkg.manage.plan import Plan
from pipkg.manage.workspace import Workspace
from pipkg.manage.writes import write_plan
from pipkg.scope.settings import is_writable


def apply(
    workspace: Workspace, planner: Callable[[], list[Plan]], dry_run: bool = False
) -> list[Plan]:
    """Call `planner` on the scopes as they are under the lock, and carry out what it returns."""

    def planned() -> list[Plan]:
        plans, clashes = vet(workspace, [plan for plan in planner() if plan.steps])
        if clashes:
            raise clashes[0].error()
        return plans

    if dry_run:
        return planned()
    with exclusive(workspace):
        plans = planned()
        for plan in plans:
            _check(workspace, plan)
        if plans:
            save_record(workspace.journal, plans)
            _carry_out(workspace, plans, once_undone=workspace.journal.unlink)
        return plans


def finish_interrupted(workspace: Workspace) -> None:
    """On a full disk it has to wait, so that commands which only read or free space still run."""
    with workspace.store.lock(), scopes_lock(workspace):
        try:
            _recover(workspace)
        except OSError as error:
            _warn_unfinished(workspace, error, explain(error).hint)


def interrupted_plans(workspace: Workspace) -> list[Plan]:
    return load_record(workspace.journal, list[Plan]) or []


@contextmanager
def scopes_lock(workspace: Workspace) -> Iterator[None]:
    """One lock serves all scopes, since a change to the global one reaches into projects."""
    with file_lock(workspace.config.home / "scopes" / "lock", on_wait=workspace.note_waiting):
        workspace.forget()
        yield


@contextmanager
def exclusive(workspace: Workspace) -> Iterator[None]:
    """The right to change scopes, with no earlier change left half done."""
    with scopes_lock(workspace):
        _recover(workspace)
        yield


def _recover(workspace: Workspace) -> None:
    if not workspace.journal.exists():
        return
    plans = [plan for plan in interrupted_plans(workspace) if plan.scope.base.parent.is_dir()]
    try:
        remove_temporaries(workspace.journal.parent)
        for plan in plans:
            scope = plan.scope
            for folder in (scope.base, scope.links, Path(os.path.realpath(scope.settings)).parent):
                remove_temporaries(folder)
            _check(workspace, plan)
        _carry_out(workspace, plans)
    except (PipkgError, OSError) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        workspace.journal.unlink(missing_ok=True)
        _warn_unfinished(workspace, error, "Mend that, then run `pipkg sync` there.")
    else:
        workspace.progress.note("Finished an interrupted command.")


def _warn_unfinished(workspace: Workspace, error: PipkgError | OSError, hint: str) -> None:
    message = f"could not finish an interrupted command: {explain(error).message}"
    workspace.progress.warn(message, hint)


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


def _carry_out(
    workspace: Workspace, plans: list[Plan], once_undone: Callable[[], None] = lambda: None
) -> None:
    undo = ExitStack()
    try:
        for plan in plans:
            write_plan(workspace, plan, undo)
            workspace.forget()
    except Exception:
        with suppress(OSError, PipkgError):
            undo.close()
            once_undone()
        raise
    finally:
        workspace.forget()
    workspace.journal.unlink()
