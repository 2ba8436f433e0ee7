"""Climbs a ladder of evidence that a package works, from its source to a tool's result.

A level that cannot be tried raises `PipkgError`, and is `unknown`. One whose Pi stops has failed,
provided that the same Pi starts without the package.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pipkg import __version__
from pipkg.author.processes import scratch_folder
from pipkg.author.staging import refuse_violations
from pipkg.author.verify.evidence import (
    LEFT_OUT,
    LEVELS,
    Contract,
    Level,
    RuntimeRpc,
    Security,
    Subject,
    Tui,
)
from pipkg.author.verify.model_path import call_tools
from pipkg.author.verify.registration import record_registrations
from pipkg.author.verify.rpc import PiStopped
from pipkg.author.verify.runtime import check_runtime
from pipkg.author.verify.source_contract import check_source
from pipkg.author.verify.stage import Request, Stage
from pipkg.author.verify.terminal import check_terminal
from pipkg.author.verify.typecheck import check_types
from pipkg.base.errors import PipkgError, explain
from pipkg.manage.candidate import Candidate
from pipkg.manage.workspace import Workspace
from pipkg.package.waivers import WAIVERS

_RUN_ITS_CODE = ("registration", "runtime_rpc", "tui", "model_path")
_TRY_IT = "To see it happen, run `pi -e .` in the package's folder."
_TELL_ITS_AUTHOR = "Do not install it as it is. The contract has the evidence for its author."


def runs_code(candidate: Candidate, request: Request) -> bool:
    tried = any(level in _RUN_ITS_CODE for level in request.levels)
    return tried and bool(candidate.report.resources.extensions)


def refuse_unloadable(candidate: Candidate) -> None:
    refuse_violations(candidate, "Nothing was run. That must be mended first.", WAIVERS)


def verify_package(
    workspace: Workspace,
    candidate: Candidate,
    checkout: Path | None,
    request: Request,
    on_level: Callable[[str, Level], None],
) -> Contract:
    """`on_level` hears of each level that was asked for, in order, as soon as it can."""
    levels: dict[str, Any] = {
        name: kind(verdict="unknown", reason=LEFT_OUT) for name, kind in LEVELS.items()
    }
    with workspace.store.lock(), scratch_folder() as scratch:
        stage = Stage(workspace, candidate, checkout, request, scratch)
        levels |= _climb_all(stage, on_level)
        subject = Subject(
            name=candidate.name,
            version=candidate.locked.version,
            digest=candidate.tree.digest,
            pi_version=_pi_version(stage),
            pipkg_version=__version__,
            dependencies={place: each.version for place, each in candidate.dependencies.items()},
        )
    ok = all(level.verdict != "failed" for level in levels.values())
    return Contract(ok=ok, subject=subject, **levels)


def _climb_all(stage: Stage, on_level: Callable[[str, Level], None]) -> dict[str, Level]:
    untold = list(filter(stage.request.levels.__contains__, LEVELS))
    # Two copies of its code could fight over a port or a file, so those levels take turns.
    has_code = bool(stage.resources.extensions)
    in_turn = [name for name in untold if name in _RUN_ITS_CODE and has_code]
    beside = [name for name in untold if name not in in_turn]
    levels: dict[str, Level] = {}
    telling = threading.Lock()

    def climb(name: str) -> None:
        level = _climb(stage, name)
        with telling:
            levels[name] = level
            while untold and untold[0] in levels:
                told = untold.pop(0)
                on_level(told, levels[told])

    pool = ThreadPoolExecutor(len(LEVELS))
    try:
        pending = [pool.submit(climb, name) for name in beside]
        for name in in_turn:
            climb(name)
        for future in pending:
            future.result()
    finally:
        # After Ctrl-C, a level that is cut short has no verdict to show.
        with telling:
            untold.clear()
        pool.shutdown(wait=False)
    return levels


def _security(stage: Stage) -> Security:
    report, pin = stage.candidate.report, stage.candidate.release.pin
    # A contract may be shared, and a local path means nothing elsewhere.
    pin = replace(pin, source="local") if os.path.isabs(pin.source) else pin
    found = ", ".join(report.scan.capabilities) or "none found"
    partly = " (partly scanned)" if report.scan.gaps else ""
    return Security(
        verdict="unknown",
        reason=f"Pi does not isolate it; capabilities: {found}{partly}",
        capabilities=report.scan.capabilities,
        partly_scanned=bool(report.scan.gaps),
        not_scanned=report.scan.not_covered,
        rules_broken=sorted({violation.rule for violation in report.violations}),
        pin=pin,
    )


_STEPS: dict[str, Callable[[Stage], Level]] = {
    "source_contract": check_source,
    "typecheck": check_types,
    "registration": record_registrations,
    "runtime_rpc": check_runtime,
    "tui": check_terminal,
    "model_path": call_tools,
    "security": _security,
}


def _climb(stage: Stage, name: str) -> Level:
    try:
        level = _attempt(stage, name)
    except (PipkgError, OSError) as error:
        level = LEVELS[name].of("unknown", explain(error))
    level.details = [_without_scratch(stage, line) for line in level.details]
    for trial in level.runs if isinstance(level, Tui) else ():
        trial.output = _without_scratch(stage, trial.output)
    return level


def _attempt(stage: Stage, name: str) -> Level:
    try:
        return _STEPS[name](stage)
    except PiStopped as error:
        stage.pi.check_starts()
        level = LEVELS[name].of("failed", error)
        level.hint = level.hint or (_TRY_IT if stage.checkout else _TELL_ITS_AUTHOR)
        if isinstance(level, RuntimeRpc):
            level.extension_loaded = "failed"
        return level


def _without_scratch(stage: Stage, text: str) -> str:
    text = text.replace(f"{stage.scratch / 'package'}{os.sep}", "")
    return text.replace(str(stage.scratch), "(scratch)").encode(errors="replace").decode()


def _pi_version(stage: Stage) -> str | None:
    try:
        return stage.pi.version
    except (PipkgError, OSError):
        return None
