"""Locks between pipkg processes. The system frees them when their holder dies."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pipkg.base.errors import PipkgError

WAIT_SECONDS = 300
_WINDOWS_READERS = 256


@contextmanager
def file_lock(
    path: Path, *, shared: bool = False, on_wait: Callable[[], None] = lambda: None
) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666)
    try:
        started, announced = time.monotonic(), False
        while not _try_lock(descriptor, shared):
            waited = time.monotonic() - started
            if waited > WAIT_SECONDS:
                raise PipkgError(f"another pipkg holds {path}", "Let it finish, and try again.")
            if waited > 1 and not announced:
                announced = True
                on_wait()
            time.sleep(0.005)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, shared: bool) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            # Windows has no shared mode here: a reader takes one byte, a writer all of them.
            os.lseek(descriptor, os.urandom(1)[0] if shared else 0, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1 if shared else _WINDOWS_READERS)
        else:
            import fcntl

            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
