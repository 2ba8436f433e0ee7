"""A conversation with Pi over its RPC protocol, within a time limit and in bounded memory."""

import json
import queue
import re
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO, Any, TypeVar

import msgspec

from pipkg.base.errors import PipkgError

T = TypeVar("T")
Record = dict[str, Any]

PROBE_COMMAND = "pipkg-probe"
_MAX_RECORD_BYTES = 16 * 1024**2
_KEPT = 20
_LAST_WORDS = 8
_CLOSING_SECONDS = 2
_DIALOGS = ("select", "confirm", "input", "editor")
# Stack frames, what Pi says with any package, and its advice about a home that is not the user's.
_NOISE = re.compile(r"^\s*(at |$)|^Warning: No models available|/docs/\w+\.md$|pi -ne|/bug")


class PiStopped(PipkgError):
    """Pi exited, or ran out of time, before it answered."""

    @classmethod
    def exited(cls, status: int | None, said: Iterable[str]) -> "PiStopped":
        lines = [line.rstrip() for line in said if not _NOISE.search(line.rstrip())]
        return cls(f"Pi exited with status {status}", details=lines[-_LAST_WORDS:])

    @classmethod
    def late(cls, seconds: float) -> "PiStopped":
        hint = "Look for something that never ends, or raise --timeout."
        return cls(f"Pi gave no answer within {seconds:g} seconds", hint)


class Rpc:
    """`errors` and `notices` gather what extensions threw and showed. Dialogs are cancelled."""

    def __init__(self, process: subprocess.Popen[bytes], seconds: float) -> None:
        self.errors: deque[str] = deque(maxlen=_KEPT)
        self.notices: deque[str] = deque(maxlen=_KEPT)
        self.is_open = True
        self._process, self._seconds = process, seconds
        self._deadline = time.monotonic() + seconds
        self._lines: queue.Queue[bytes] = queue.Queue(maxsize=8)
        self._stderr: deque[str] = deque(maxlen=5 * _KEPT)
        self._outbox: queue.Queue[bytes] = queue.Queue(maxsize=1000)
        self._requests = 0
        self._was_asked = False
        self._answer = ""
        # A thread for each pipe, so that a Pi which is stuck cannot outlast the time limit.
        self._listener = _background(self._listen, process.stderr)
        _background(self._read, process.stdout)
        _background(self._write, process.stdin)

    def request(self, kind: str, watch: Callable[[Record], object] = bool, **fields: str) -> Record:
        """Pi's response. `watch` sees each record until then."""
        self._requests += 1
        number = str(self._requests)
        self._send({"id": number, "type": kind, **fields})
        while True:
            record = self.receive()
            watch(record)
            if record.get("type") == "response" and record.get("id") == number:
                return record

    def probe(self, shape: type[T], argument: object = None) -> T:
        """What the probe that was loaded into Pi answers."""
        self._answer = ""
        try:
            self.request("prompt", message=f"/{PROBE_COMMAND} {json.dumps(argument)}")
        except PiStopped as error:
            if self._requests == 1 and self._was_asked:
                error.hint = (
                    "Over RPC, Pi reads no answer until `session_start` has ended: "
                    "do not await a dialog there."
                )
            raise
        try:
            return msgspec.json.decode(self._answer, type=shape)
        except msgspec.DecodeError:
            message = "Pi did not answer pipkg's probe"
            raise PiStopped(message, details=list(self.errors)) from None

    def receive(self) -> Record:
        while True:
            record = None
            # Code that writes to stdout by itself is no part of the protocol.
            with suppress(ValueError, RecursionError):
                record = json.loads(self._next_line())
            if isinstance(record, dict):
                self._note(record)
                return record

    def close(self) -> None:
        """Let Pi shut down in order, which stops the programs that it runs detached."""
        with suppress(queue.Full, subprocess.TimeoutExpired):
            self._outbox.put_nowait(b"")
            self._process.wait(_CLOSING_SECONDS)

    def _next_line(self) -> bytes:
        while time.monotonic() < self._deadline:
            # A child can hold the pipe open after Pi has gone.
            status = self._process.poll()
            with suppress(queue.Empty):
                return self._lines.get(timeout=0.05)
            if status is not None:
                self.is_open = False
                self._listener.join(0.5)
                raise PiStopped.exited(status, self._stderr.copy())
        self.is_open = False
        raise PiStopped.late(self._seconds)

    def _note(self, record: Record) -> None:
        method = record.get("method") if record.get("type") == "extension_ui_request" else None
        if record.get("type") == "extension_error":
            self.errors.append(f"{record.get('event')}: {record.get('error')}"[:1000])
        elif method == "setStatus" and record.get("statusKey") == PROBE_COMMAND:
            self._answer = str(record.get("statusText"))
        elif method == "notify":
            self.notices.append(str(record.get("message"))[:1000])
        elif method in _DIALOGS:
            self._was_asked = True
            self.notices.append(f"(cancelled its {method} dialog)")
            self._send({"type": "extension_ui_response", "id": record.get("id"), "cancelled": True})

    def _send(self, record: Record) -> None:
        with suppress(queue.Full):
            self._outbox.put_nowait(json.dumps(record).encode() + b"\n")

    def _read(self, pipe: IO[bytes]) -> None:
        while line := pipe.readline(_MAX_RECORD_BYTES):
            self._lines.put(line)

    def _listen(self, pipe: IO[bytes]) -> None:
        while line := pipe.readline(1000):
            self._stderr.append(line.decode(errors="replace"))

    def _write(self, pipe: IO[bytes]) -> None:
        while line := self._outbox.get():
            pipe.write(line)
            pipe.flush()


def _background(work: Callable[[IO[bytes]], None], pipe: IO[bytes] | None) -> threading.Thread:
    def run() -> None:
        assert pipe
        with suppress(OSError), pipe:
            work(pipe)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread
