"""Calls to GitHub's REST API: retried where that can help, and explained where it cannot."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

import msgspec

from pipkg import __version__
from pipkg.author.publish.credentials import HOW_TO_SIGN_IN, api_url, find_token
from pipkg.base.errors import PipkgError, Unavailable
from pipkg.base.progress import Progress
from pipkg.base.text import duration, plural

if TYPE_CHECKING:
    from github.Requester import Requester
    from urllib3 import Retry

T = TypeVar("T")

ATTEMPTS = 3
FIRST_BACKOFF_SECONDS = 0.25
# GitHub asks for a minute's pause when it names no other.
MAX_PAUSE_SECONDS = 60
RUN_AGAIN = "run the same command again: it carries on where it stopped."
# PyGithub raises RuntimeError for a redirect to another host, which it never follows.
NO_ANSWER = (OSError, ValueError, RuntimeError, msgspec.ValidationError)
_TIMEOUT_SECONDS = 60


class Refused(PipkgError):
    """GitHub understood a call and said no."""

    def __init__(self, status: int, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.status = status


def connect(url: str, token: str, retry: Retry | None) -> Requester:
    from github import Auth, Github

    return Github(
        auth=Auth.Token(token),
        base_url=url,
        user_agent=f"pipkg/{__version__}",
        timeout=_TIMEOUT_SECONDS,
        verify=os.environ.get("SSL_CERT_FILE") or True,
        retry=retry,
        seconds_between_requests=None,
        seconds_between_writes=None,
    ).requester


class Api:
    """Every call names a path, never an address from a reply, so the token meets one host."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._url = api_url()
        self.token = find_token(self._url)
        # Only classic tokens have scopes.
        self.scopes: set[str] | None = None
        # PyGithub's own retries can sleep for an hour without a word.
        self._requester = connect(self._url, self.token, retry=None)

    def get(self, path: str, shape: type[T], **query: str) -> T:
        return self._call("GET", path, shape, query, None)

    def find(self, path: str, shape: type[T], **query: str) -> T | None:
        """None if it is not there. An empty repository answers 409 for its git data."""
        try:
            return self.get(path, shape, **query)
        except Refused as refusal:
            if refusal.status in (404, 409):
                return None
            raise

    def send(self, method: str, path: str, shape: type[T], **body: object) -> T:
        """It may arrive twice, if the first reply is lost."""
        return self._call(method, path, shape, {}, body)

    def _call(
        self, method: str, path: str, shape: type[T], query: dict[str, str], body: object
    ) -> T:
        from github import GithubException

        call, attempt = f"{method} {path}", 0
        while True:
            self._progress.detail(call)
            pause = FIRST_BACKOFF_SECONDS * 2**attempt
            attempt += 1
            try:
                headers, data = self._requester.requestJsonAndCheck(
                    method, quote(path), query, input=body
                )
                if "x-oauth-scopes" in headers:
                    self.scopes = set(headers["x-oauth-scopes"].replace(",", " ").split())
                return msgspec.convert({} if data is None else data, shape)
            except GithubException as error:
                said = self._words(error.data)
                if (asked := _pause_asked(error.status, error.headers or {}, said)) is not None:
                    self._sit_out(asked, attempt)
                    continue
                if error.status < 500:
                    raise _refusal(call, error.status, said) from None
                cause = f"status {error.status}"
            except NO_ANSWER as error:
                cause = self._words({"message": str(error)})
            if attempt == ATTEMPTS:
                message = f"GitHub at {self._url} gave no usable answer to {call}"
                raise Unavailable(message, f"Check the connection, and {RUN_AGAIN}", [cause])
            time.sleep(pause)

    def _sit_out(self, seconds: int, attempt: int) -> None:
        if seconds > MAX_PAUSE_SECONDS or attempt == ATTEMPTS:
            hint = f"Wait {duration(seconds)}, and {RUN_AGAIN}"
            raise Unavailable("GitHub's rate limit for this token is used up", hint)
        self._progress.note(f"GitHub's rate limit asks for a pause of {plural(seconds, 'second')}.")
        time.sleep(seconds)

    def _words(self, data: Any) -> str:
        """What an error reply says, its `errors` included."""
        errors = data.get("errors") if isinstance(data, dict) else None
        parts = [data, *(errors if isinstance(errors, list) else [])]
        said = (part.get("message") if isinstance(part, dict) else part for part in parts)
        return ": ".join(str(each) for each in said if each).replace(self.token, "***")[:400]


def _pause_asked(status: int, headers: Mapping[str, str], said: str) -> int | None:
    """Seconds to wait, if this is a rate limit."""
    if status not in (403, 429):
        return None
    after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if after.isdecimal():
        return int(after)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - int(time.time()), 0) + 1
    return MAX_PAUSE_SECONDS if status == 429 or "rate limit" in said.lower() else None


def _refusal(call: str, status: int, said: str) -> Refused:
    if status == 401:
        return Refused(status, f"GitHub does not accept the token: {said}", HOW_TO_SIGN_IN)
    if "not accessible by" in said:
        hint = f"Fine-grained and Actions tokens reach only chosen repositories. {HOW_TO_SIGN_IN}"
    elif status in (403, 404):
        hint = f"Check that the token has the repo scope and may write there, and {RUN_AGAIN}"
    else:
        hint = f"Mend that, and {RUN_AGAIN}"
    return Refused(status, f"GitHub refused {call}: {said} ({status})", hint)
