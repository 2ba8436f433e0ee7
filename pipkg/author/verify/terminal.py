"""Level 5: real Pi starts in a pseudo-terminal, and offers the package's commands and themes."""

import os
import re
import select
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from pipkg.author.verify.evidence import Tui
from pipkg.author.verify.rpc import PiStopped
from pipkg.author.verify.stage import Stage
from pipkg.base.errors import PipkgError
from pipkg.base.files import load_record
from pipkg.base.text import plural

_ROWS, _COLUMNS = 50, 200
_KEPT_BYTES = 256 * 1024
_DISMISS_SECONDS = 2
_CONTROLS = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]_P][^\x07\x1b]*(?:\x07|\x1b\\))")
_HOOK_ERROR = re.compile(r'Extension "[^"]*" error: \S+(?: \S+)*')


class Entry(Struct):
    name: str
    path: str
    offered: bool


class Menus(Struct):
    commands: list[Entry]
    themes: list[Entry]


def check_terminal(stage: Stage) -> Tui:
    menus, screen = _start(stage)
    commands = [entry for entry in menus.commands if stage.own_path(entry.path)]
    themes = {stage.own_path(entry.path): entry.name for entry in menus.themes if entry.offered}
    level = Tui(
        verdict="passed",
        reason="Pi starts in a terminal",
        commands=[entry.name for entry in commands if entry.offered],
        themes=[name for path, name in themes.items() if path],
    )
    level.details = [
        *dict.fromkeys(_HOOK_ERROR.findall(screen)),
        *(f"/{e.name} is not in the menu: Pi may use that name" for e in commands if not e.offered),
        *(f"Pi drops the theme {path}" for path in stage.resources.themes if path not in themes),
    ]
    counts = {"command": len(level.commands), "theme": len(level.themes)}
    if level.details:
        level.verdict = "failed"
        level.reason += ", but not all of the package works there"
    elif offered := [plural(count, noun) for noun, count in counts.items() if count]:
        level.reason += f" and offers {' and '.join(offered)}"
    return level


def _start(stage: Stage) -> tuple[Menus, str]:
    if sys.platform == "win32":
        raise PipkgError("Windows has no pseudo-terminal to try it in", "Run this under WSL.")
    import termios

    answer = stage.scratch / "menus.json"
    ours, theirs = os.openpty()
    try:
        termios.tcsetwinsize(theirs, (_ROWS, _COLUMNS))
        os.set_blocking(ours, False)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        with stage.pi.start("menus", stage.package, str(answer), [], **streams) as process:
            return _watch(process, ours, answer, stage.pi.seconds)
    finally:
        os.close(ours)
        os.close(theirs)


def _watch(
    process: subprocess.Popen[bytes], terminal: int, answer: Path, seconds: float
) -> tuple[Menus, str]:
    screen = b""
    started = dismissed = time.monotonic()
    while (now := time.monotonic()) < started + seconds:
        status, menus = process.poll(), load_record(answer, Menus)
        drawing = select.select([terminal], [], [], 0.02)[0]
        if drawing:
            screen = (screen + os.read(terminal, 65536))[-_KEPT_BYTES:]
        if status is not None and not drawing:
            raise PiStopped.exited(status, _plain(screen).splitlines())
        if menus and status is None:
            return menus, _plain(screen)
        # Escape closes a dialog that the package opens at the start, and agrees to nothing.
        if now > dismissed + _DISMISS_SECONDS:
            dismissed = now
            with suppress(BlockingIOError):
                os.write(terminal, b"\x1b")
    raise PiStopped.late(seconds)


def _plain(screen: bytes) -> str:
    return _CONTROLS.sub("", screen.decode(errors="replace")).replace("\r", "\n")
