"""The few calls that the job makes. A call that fails is an outage, and never a verdict."""

from collections.abc import Iterator
from http import HTTPStatus
from itertools import count
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
from github import GithubException, RateLimitExceededException
from msgspec import Struct
from urllib3 import Retry

from pipkg.author.publish.api import NO_ANSWER, connect
from pipkg.base.errors import Unavailable

T = TypeVar("T")

ACTIONS_LOGIN = "github-actions[bot]"
MAX_LISTED_FILES = 3000
_PAGE_SIZE = 100
# A repeated POST could leave a second comment.
_RETRY = Retry(
    total=3,
    backoff_factor=0.25,
    allowed_methods=("GET", "PATCH"),
    status_forcelist=(500, 502, 503, 504),
    respect_retry_after_header=False,
    raise_on_status=False,
)


class User(Struct, frozen=True):
    login: str


class Side(Struct, frozen=True):
    sha: str


class Pull(Struct, frozen=True):
    number: int
    user: User
    head: Side
    changed_files: int = 0


class ChangedFile(Struct, frozen=True):
    filename: str
    status: str
    sha: str | None = None
    previous_filename: str | None = None


class Content(Struct, frozen=True):
    type: str
    sha: str
    size: int
    content: str = ""


class Comment(Struct, frozen=True):
    id: int
    user: User | None = None
    body: str = ""


class Refused(Unavailable):
    """GitHub answered with a status that, for some calls, is an answer in itself."""

    def __init__(self, message: str, hint: str, status: int) -> None:
        super().__init__(message, hint)
        self.status = status


class PullRequestApi:
    def __init__(self, address: str, token: str, repository: str, number: int) -> None:
        self._repository, self._number = f"/repos/{repository}", number
        self._requester = connect(address, token, _RETRY)

    def pull(self) -> Pull:
        return self._call("GET", f"{self._repository}/pulls/{self._number}", Pull)

    def files(self) -> list[ChangedFile]:
        return list(
            self._pages(f"{self._repository}/pulls/{self._number}/files", list[ChangedFile])
        )

    def content(self, path: str, commit: str) -> Content:
        """The base repository holds a pull request's commits too, even once its fork is gone."""
        return self._call("GET", f"{self._repository}/contents/{path}", Content, {"ref": commit})

    def is_public_member(self, organisation: str, login: str) -> bool:
        try:
            self._call("GET", f"/orgs/{organisation}/public_members/{quote(login)}", object)
        except Refused as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
            return False
        return True

    def keep_comment(self, marker: str, text: str) -> None:
        """Anyone can type the marker, so a comment is ours only if we wrote it too."""
        address = f"{self._repository}/issues/{self._number}/comments"
        marked = [c for c in self._pages(address, list[Comment]) if c.body.startswith(marker)]
        ours = User(self._own_login()) if marked else None
        own = next((comment for comment in marked if comment.user == ours), None)
        body = {"body": f"{marker}\n{text}"}
        if own is None:
            self._call("POST", address, object, body=body)
        elif own.body != body["body"]:
            self._call("PATCH", f"{self._repository}/issues/comments/{own.id}", object, body=body)

    def _own_login(self) -> str:
        try:
            return self._call("GET", "/user", User).login
        except Refused as refusal:
            # A workflow's own token may not ask who it is.
            if refusal.status != HTTPStatus.FORBIDDEN:
                raise
            return ACTIONS_LOGIN

    def _pages(self, path: str, model: type[list[T]]) -> Iterator[T]:
        for page in count(1):
            items = self._call("GET", path, model, {"per_page": _PAGE_SIZE, "page": page})
            yield from items
            if len(items) < _PAGE_SIZE:
                return

    def _call(
        self,
        verb: str,
        path: str,
        model: type[T],
        query: dict[str, Any] | None = None,
        body: dict[str, Any] | None = None,
    ) -> T:
        call, again = f"{verb} {path}", "Run the job again in a while."
        try:
            _, reply = self._requester.requestJsonAndCheck(verb, path, query, input=body)
            return msgspec.convert(reply, model)
        except GithubException as error:
            if isinstance(error, RateLimitExceededException) or error.status == 429:
                raise Unavailable(f"GitHub's rate limit stopped {call}", again) from None
            needs = "The job's token needs `contents: read` and `pull-requests: write`."
            hint = again if error.status >= 500 else needs
            raise Refused(
                f"GitHub answered {call} with {error.status}", hint, error.status
            ) from None
        except NO_ANSWER:
            # The library's own words could quote a header, and with it the token.
            raise Unavailable(f"GitHub gave no usable answer to {call}", again) from None
