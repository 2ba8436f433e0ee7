"""Runs a function in a copy of this process. macOS's libraries can crash in such a copy."""

import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

assert sys.platform == "linux"

T = TypeVar("T")
U = TypeVar("U")


def can_fork() -> bool:
    """It takes a core to spare, and a copy can hang on a lock that another thread held."""
    return threading.active_count() == 1 and len(os.sched_getaffinity(0)) > 1


def side_by_side(first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
    """If the copy fails in any way, `second` is run here, and raises its error here."""
    reading, writing = os.pipe()
    with open(reading, "rb") as inlet, open(writing, "wb") as outlet:
        try:
            copy = os.fork()
        except OSError:
            return first(), second()
        if not copy:
            try:
                inlet.close()
                with outlet:
                    pickle.dump(second(), outlet)
            finally:
                os._exit(0)
        try:
            outlet.close()
            _move_apart(copy)
            result, answer = first(), inlet.read()
        except BaseException:
            import signal

            os.kill(copy, signal.SIGKILL)
            raise
        finally:
            # If whoever started pipkg ignores SIGCHLD, there is no child left to wait for.
            with suppress(ChildProcessError):
                os.waitpid(copy, 0)
    try:
        return result, pickle.loads(answer)
    except (EOFError, pickle.UnpicklingError):
        return result, second()


def _move_apart(copy: int) -> None:
    """Linux can leave a new process on its parent's core for longer than the work takes."""
    cores = sorted(os.sched_getaffinity(0))
    with suppress(OSError):
        for process, share in ((copy, cores[1::2]), (0, cores[::2]), (0, cores), (copy, cores)):
            os.sched_setaffinity(process, share)
