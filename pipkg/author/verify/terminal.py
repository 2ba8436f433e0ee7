"""Level 5: real Pi starts in a pseudo-terminal, offers the package's commands, and runs them."""

import os
import re
import select
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from pipkg.author.verify.evidence import Trial, Tui
from pipkg.author.verify.rpc import PROBE_COMMAND, PiStopped
from pipkg.author.verify.runtime import OUTPUT_LENGTH, executed, unrunnable
from pipkg.author.verify.stage import Stage
from pipkg.base.errors import PipkgError
from pipkg.base.files import load_record
from pipkg.base.text import plural

_ROWS, _COLUMNS = 50, 200
_KEPT_BYTES = 256 * 1024
_LOCAL_MODES = 3
_DISMISS_SECONDS = 1.5
# A component need not close on Escape, so waiting for one must be brief.
_RUN_SECONDS = 10
_CONTROLS = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]_P][^\x07\x1b]*(?:\x07|\x1b\\))")
_HOOK_ERROR = re.compile(r'Extension "[^"]*" error: \S+(?: \S+)*')


class Entry(Struct):
    name: str
    path: str
    offered: bool
    kind: str = ""


class Menus(Struct):
    """Only the first step fills them in."""

    commands: list[Entry] = []
    themes: list[Entry] = []


class Terminal:
    """What Pi draws, read while waiting for the probe to write the file of a step."""

    def __init__(self, process: subprocess.Popen[bytes], descriptor: int, steps: Path) -> None:
        self.process, self._descriptor, self._steps = process, descriptor, steps
        self._drawn = b""

    def wait(self, step: int, seconds: float) -> tuple[Menus, list[str]]:
        """The menus at that step, and the errors that were drawn since the last."""
        self._drawn, answer = b"", self._steps / str(step)
        started = dismissed = time.monotonic()
        while (now := time.monotonic()) < started + seconds:
            status, menus = self.process.poll(), load_record(answer, Menus)
            drawing = select.select([self._descriptor], [], [], 0.02)[0]
            if drawing:
                self._drawn = (self._drawn + os.read(self._descriptor, 65536))[-_KEPT_BYTES:]
            if status is not None and not drawing:
                raise PiStopped.exited(status, self._text().splitlines())
            if menus and status is None:
                answer.unlink()
                return menus, list(dict.fromkeys(_HOOK_ERROR.findall(self._text())))
            # Escape closes a dialog that the package opens, and agrees to nothing.
            if now > dismissed + _DISMISS_SECONDS:
                dismissed = now
                with suppress(BlockingIOError):
                    os.write(self._descriptor, b"\x1b")
        raise PiStopped.late(seconds)

    def _text(self) -> str:
        return _CONTROLS.sub("", self._drawn.decode(errors="replace")).replace("\r", "\n")


def check_terminal(stage: Stage) -> Tui:
    with _started(stage) as terminal:
        menus, errors = terminal.wait(0, stage.pi.seconds)
        commands = [entry for entry in menus.commands if stage.own_path(entry.path)]
        runs = list(_run_each(stage, terminal, commands, set(errors)))

    themes = {stage.own_path(entry.path): entry.name for entry in menus.themes if entry.offered}
    level = Tui(
        verdict="passed",
        reason="Pi starts in a terminal",
        commands=[entry.name for entry in commands if entry.offered],
        themes=[name for path, name in themes.items() if path],
        runs=runs,
    )
    faults = [
        *errors,
        *(f"/{e.name} is not in the menu: Pi may use that name" for e in commands if not e.offered),
        *(f"Pi drops the theme {path}" for path in stage.resources.themes if path not in themes),
    ]
    level.details = faults + [f"/{run.name}: {run.output}" for run in runs if run.output]
    counts = {"command": len(level.commands), "theme": len(level.themes)}
    verdict, outcome = executed([run for run in runs if run.verdict != "unknown"])
    if faults or verdict == "failed":
        level.verdict = "failed"
        fault = outcome if verdict == "failed" else "not all of the package works"
        level.reason += f", but {fault} there"
        return level
    if offered := [plural(count, noun) for noun, count in counts.items() if count]:
        level.reason += f" and offers {' and '.join(offered)}"
    if verdict == "passed":
        level.reason += f"; {outcome}"
    elif not runs and any(entry.kind == "extension" for entry in commands):
        level.reason += "; none was run"
    return level


def _run_each(
    stage: Stage, terminal: Terminal, commands: list[Entry], seen: set[str]
) -> Iterator[Trial]:
    """`seen` are the errors on the screen so far, which Pi may draw again."""
    kinds, is_stuck = {entry.name: entry.kind for entry in commands}, False
    seconds = min(stage.pi.seconds, _RUN_SECONDS)
    for step, text in enumerate(stage.request.runs, 1):
        trial = Trial(
            name=text, verdict="unknown", output="an earlier command kept it from running"
        )
        if not is_stuck:
            try:
                _, drawn = terminal.wait(step, seconds)
            except PiStopped as error:
                is_stuck, trial = True, _cut_short(text, error, terminal.process.poll(), seconds)
            else:
                own = f'Extension "command:{text.split()[0]}"'
                errors = [each for each in drawn if each not in seen or each.startswith(own)]
                seen.update(errors)
                output = " ".join(errors)[:OUTPUT_LENGTH]
                trial = Trial(name=text, verdict="failed" if errors else "passed", output=output)
        yield unrunnable(text, kinds) or trial


def _cut_short(text: str, error: PiStopped, status: int | None, seconds: float) -> Trial:
    if status is None:
        output = f"it had not ended after {seconds:g} seconds, though Escape was pressed"
        return Trial(name=text, verdict="unknown", output=output)
    if status == 0:
        return Trial(name=text, verdict="passed", output="it made Pi quit")
    output = f"{error.message}: {' '.join(error.details)}" if error.details else error.message
    return Trial(name=text, verdict="failed", output=output[:OUTPUT_LENGTH])


@contextmanager
def _started(stage: Stage) -> Iterator[Terminal]:
    if sys.platform == "win32":
        raise PipkgError("Windows has no pseudo-terminal to try it in", "Run this under WSL.")
    import termios

    steps = stage.scratch / "steps"
    steps.mkdir()
    # Pi takes each argument as a message, and waits for one to end before the next.
    messages = [f"/{PROBE_COMMAND} 0"]
    for step, text in enumerate(stage.request.runs, 1):
        messages += [f"/{text}", f"/{PROBE_COMMAND} {step}"]
    ours, theirs = os.openpty()
    try:
        termios.tcsetwinsize(theirs, (_ROWS, _COLUMNS))
        # An Escape that is pressed before Pi takes over would come back as `^[` in its errors.
        modes = termios.tcgetattr(theirs)
        modes[_LOCAL_MODES] &= ~termios.ECHO
        termios.tcsetattr(theirs, termios.TCSANOW, modes)
        os.set_blocking(ours, False)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        with stage.pi.start("menus", stage.package, str(steps), messages, **streams) as process:
            yield Terminal(process, ours, steps)
    finally:
        os.close(ours)
        os.close(theirs)
