"""Running other programs with none of the user's secrets, and leaving nothing of them behind."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pipkg.base.errors import Unavailable
from pipkg.base.files import remove

TOOL_SECONDS = 300
_INHERITED = ("PATH", "LANG", "SYSTEMROOT", "COMSPEC", "PATHEXT")
# Each running process, with the folder that it works in.
_running: dict[subprocess.Popen[bytes], Path] = {}


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Outside the home directory, where Node would find a stray node_modules above it."""
    folder = Path(tempfile.mkdtemp(prefix="pipkg-")).resolve()
    try:
        yield folder
    finally:
        # Ctrl-C unwinds only the main thread, and another may have started a process here.
        for process, cwd in _running.copy().items():
            if cwd.is_relative_to(folder):
                _end(process)
        with suppress(OSError):
            remove(folder)


def bare_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in _INHERITED if name in os.environ}


@contextmanager
def process_group(
    command: Sequence[str | Path], cwd: Path, env: Mapping[str, str], **streams: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """A process that is killed, with all in its group, when the block ends."""
    process = subprocess.Popen(command, cwd=cwd, env=env, start_new_session=True, **streams)
    try:
        _running[process] = cwd
        yield process
    finally:
        _running.pop(process, None)
        _end(process)


def _end(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        # macOS refuses to signal a group that holds only finished processes.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run_tool(command: Sequence[str | Path], cwd: Path, stdin: str = "") -> tuple[int, str]:
    """A compiler's exit status, and all that it printed."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with process_group(command, cwd, bare_environment(), **streams) as process:
        try:
            said, _ = process.communicate(stdin.encode(), timeout=TOOL_SECONDS)
        except subprocess.TimeoutExpired:
            message = f"{Path(command[0]).stem} took over {TOOL_SECONDS} seconds"
            raise Unavailable(message, "Try again when the machine is less busy.") from None
    return process.returncode, said.decode(errors="replace")
