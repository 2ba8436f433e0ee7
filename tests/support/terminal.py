"""Running a program in a pseudo-terminal and answering its questions."""

import contextlib
import os
import re
import select
import signal
import subprocess
import time

_STYLE = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")
_PROMPT = re.compile(rb"[?:>\])] ?\Z")
_END_OF_INPUT = "\x04"
_INTERRUPT = "\x03"


def converse(command, answers, cwd, env, timeout):
    """Type each answer at a prompt, then end-of-input. Returns the exit code and the screen."""
    import pty
    import termios

    answers, screen = list(answers), b""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 80))
    # A session leader that opens a terminal takes control of it, which Ctrl-C and /dev/tty need.
    wrapper = ["/bin/sh", "-c", 'exec "$@" <>"$0" >&0 2>&0', os.ttyname(theirs)]
    process = subprocess.Popen(
        [*wrapper, *command],
        cwd=cwd,
        env=env,
        stdin=theirs,
        start_new_session=True,
        # A background job inherits an order to ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    deadline, answered_up_to = time.monotonic() + timeout, 0
    with process, contextlib.ExitStack() as cleanup:
        cleanup.callback(process.kill)
        cleanup.callback(os.close, ours)
        cleanup.callback(os.close, theirs)
        while True:
            assert time.monotonic() < deadline, f"still running:\n{screen.decode()}"
            finished = process.poll() is not None
            if select.select([ours], [], [], 0.05)[0]:
                screen += os.read(ours, 65536)
            elif finished:
                break
            elif _PROMPT.search(_STYLE.sub(b"", screen[answered_up_to:])):
                answer = answers.pop(0) if answers else _END_OF_INPUT
                enter = "" if answer in (_END_OF_INPUT, _INTERRUPT) else "\n"
                os.write(ours, (answer + enter).encode())
                answered_up_to = len(screen)
    text = screen.decode().replace("\r\n", "\n")
    assert not answers, f"never asked for {answers}:\n{text}"
    return process.returncode, text
