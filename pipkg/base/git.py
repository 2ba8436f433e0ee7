"""Running git with the user's set-up, but never a hook, an endless wait or endless output."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from pipkg.base.errors import PipkgError, TooLarge, Unavailable
from pipkg.base.text import byte_size, without_credentials

TIMEOUT_SECONDS = 300
MAX_OUTPUT_BYTES = 96 * 1024**2

_SAFE_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "30",
}
# Inside a git hook these name the user's repository, which is not the one meant.
_REPOSITORY_VARIABLES = {
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_SHALLOW_FILE",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
}


class GitError(PipkgError):
    """git ran and failed; `details` holds its last words."""


def run_git(
    *args: str,
    cwd: Path,
    bare: bool = False,
    settings: Mapping[str, str] = {},
    stdin: bytes = b"",
    limit: int = MAX_OUTPUT_BYTES,
    interactive: bool = False,
    watch: Callable[[], PipkgError | None] = lambda: None,
) -> bytes:
    """git's output. `watch` is polled while git runs, and stops it by returning an error.

    `settings` travel in the environment, so a credential in one reaches no file or process list.
    """
    try:
        process = subprocess.Popen(
            ["git", *["--git-dir=."] * bare, *args],
            cwd=cwd,
            env=_environment({**_SAFE_SETTINGS, **settings}, interactive),
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # With no controlling terminal ssh cannot prompt, whichever command starts it.
            start_new_session=not interactive,
        )
    except FileNotFoundError:
        raise PipkgError("git is not installed", "Install git, or use an npm source.") from None
    assert process.stdout
    complaints: list[bytes] = []
    with _supervised(process, stdin, complaints, watch) as stopped:
        output = process.stdout.read(limit + 1)
        if len(output) > limit:
            raise TooLarge(f"git {args[0]} gave more than {byte_size(limit)}", "Check the source.")
        process.wait()
    if stopped:
        raise stopped[0]
    if process.returncode:
        said = without_credentials(b"".join(complaints).decode(errors="replace"))
        raise GitError(f"git {args[0]} failed", details=said.strip().splitlines()[-6:])
    return output


@contextmanager
def _supervised(
    process: subprocess.Popen[bytes],
    stdin: bytes,
    complaints: list[bytes],
    watch: Callable[[], PipkgError | None],
) -> Iterator[list[PipkgError]]:
    stopped: list[PipkgError] = []
    finished = threading.Event()
    deadline = time.monotonic() + TIMEOUT_SECONDS

    def feed(pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            pipe.write(stdin)

    def listen(pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(2000):
                complaints[:] = [*complaints[-20:], line]

    def supervise() -> None:
        while not finished.wait(0.05):
            late = Unavailable(f"git took over {TIMEOUT_SECONDS} seconds", "Try again later.")
            if reason := late if time.monotonic() > deadline else watch():
                stopped.append(reason)
                _kill(process)
                return

    listener = threading.Thread(target=listen, args=[process.stderr], daemon=True)
    listener.start()
    threading.Thread(target=supervise, daemon=True).start()
    if process.stdin:
        threading.Thread(target=feed, args=[process.stdin], daemon=True).start()
    try:
        yield stopped
    finally:
        finished.set()
        if process.poll() is None:
            _kill(process)
        # An ssh control master can keep the pipe open long after git has gone.
        listener.join(1 if process.wait() else 0)
        if process.stdout:
            process.stdout.close()


def _kill(process: subprocess.Popen[bytes]) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()


def _environment(settings: Mapping[str, str], interactive: bool) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    given = env.get("GIT_CONFIG_COUNT", "")
    first = int(given) if given.isdecimal() else 0
    for position, (key, value) in enumerate(settings.items(), first):
        env[f"GIT_CONFIG_KEY_{position}"] = key
        env[f"GIT_CONFIG_VALUE_{position}"] = value
    env |= {"GIT_CONFIG_COUNT": str(first + len(settings)), "LC_ALL": "C", "LANGUAGE": "C"}
    env.setdefault("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file")
    if not interactive:
        env |= {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
    return env
