"""Runs pipkg, and stops it just before its Nth change to the file system.

    interrupt.py kill|ctrl-c|full-disk N ARGUMENTS...

Python's audit events announce every such change, so a new one cannot be missed. If the command
makes fewer than N, it finishes, and says so on its last line.
"""

import errno
import os
import signal
import sys

from pipkg.cli import main

CHANGES = {
    "os.mkdir",
    "os.rename",
    "os.remove",
    "os.rmdir",
    "os.symlink",
    "os.link",
    "os.chmod",
    "os.utime",
}
NEEDS_SPACE = {"os.mkdir", "os.symlink", "open"}
how, remaining = sys.argv[1], int(sys.argv[2])


def stop_in_time(event, args):
    global remaining
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if (event not in CHANGES and not writes) or (event == "os.mkdir" and os.path.isdir(args[0])):
        return
    if how == "full-disk" and (
        event not in NEEDS_SPACE or os.path.exists(args[0 if event != "os.symlink" else 1])
    ):
        return
    remaining -= 1
    if remaining == 0 and how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if remaining == 0 and how == "ctrl-c":
        raise KeyboardInterrupt
    # A disk that is full stays full.
    if remaining <= 0 and how == "full-disk":
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), args[0])


def run():
    sys.dont_write_bytecode = True
    sys.addaudithook(stop_in_time)
    status = main.dispatch(sys.argv[3:])
    print("finished" if remaining > 0 else "")
    return status


main.run_program(run)
