"""The one function that changes scopes: all of a plan, or none of it.

The journal is written first. A failure undoes what was done; after a kill, the next command takes
the same steps again. At every point in between, Pi finds a state that it can start from.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pipkg.base.errors import PipkgError, explain
from pipkg.base.files import (
    load_record,
    remove_temporaries,
    save_record,
)
from pipkg.base.locks import file_lock
from pipkg.manage.clashes import new_clashes
from pipkg.manage.plan import Plan
from pipkg.manage.workspace import Workspace
from pipkg.manage.writes import write_plan
from pipkg.scope.settings import is_writable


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
    with file_lock(workspace.config.home / "scopes" / "lock", on_wait=workspace.note_waiting):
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
            write_plan(workspace, plan, undo)
            workspace.forget()
    except Exception:
        with suppress(OSError, PipkgError):
            undo.close()
            workspace.journal.unlink()
        raise
    finally:
        workspace.forget()
    workspace.journal.unlink()
