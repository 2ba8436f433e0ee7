"""Deciding the pull request that a workflow was started for, and telling GitHub."""

import base64
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from pipkg.author.publish.credentials import api_url
from pipkg.base.errors import PipkgError, Unavailable, UsageError, explain
from pipkg.base.formats import convert, parse_json, read_text
from pipkg.registry.changes import is_open_to_all
from pipkg.registry.entry import ENTRY_FOLDER
from pipkg.sources.git import GitClient
from registry_ci.checkout import Checkout, require_entry_file
from registry_ci.github import report
from registry_ci.github.api import MAX_LISTED_FILES, ChangedFile, Pull, PullRequestApi
from registry_ci.validation import Proposal, validate
from registry_ci.verdict import Problem, Verdict

_IN_A_WORKFLOW = (
    "Run it in a `pull_request_target` workflow, such as `registry-ci init` writes. "
    "Anywhere else, use `registry-ci validate`."
)


class Repository(Struct, frozen=True):
    full_name: str
    private: bool = False


class Event(Struct, frozen=True):
    pull_request: Pull
    repository: Repository


class Superseded(Unavailable):
    """The run for the newer commit owns the comment now."""


class Job:
    def __init__(self) -> None:
        payload = read_text(Path(_required("GITHUB_EVENT_PATH"))) or "{}"
        try:
            event = convert(parse_json(payload, "the event"), Event, "the event")
        except PipkgError as error:
            raise UsageError(error.message, _IN_A_WORKFLOW) from None
        self._pull, self._repository = event.pull_request, event.repository
        self._base = Checkout(Path(os.environ.get("GITHUB_WORKSPACE") or "."))
        self._api = PullRequestApi(
            api_url(),
            _required("GITHUB_TOKEN", "GH_TOKEN"),
            self._repository.full_name,
            self._pull.number,
        )

    def decide(self, git: GitClient | None) -> Verdict:
        """Any failure is raised, once an earlier verdict has been taken off the pull request."""
        try:
            return self._validate(git)
        except (PipkgError, OSError) as failure:
            if not isinstance(failure, Superseded):
                with suppress(Unavailable):
                    self._publish(report.undecided(explain(failure), self._pull.head.sha))
            raise

    def announce(self, verdict: Verdict) -> None:
        self._publish(report.markdown(verdict, self._pull.head.sha))

    def _publish(self, text: str) -> None:
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with open(summary, "a", encoding="utf-8") as file:
                file.write(text)
        self._api.keep_comment(report.MARKER, text)

    def _validate(self, git: GitClient | None) -> Verdict:
        files = {file.filename: file for file in self._api.files()}
        # The list is of the branch as it is now, which has to be the commit that we vouch for.
        now = self._api.pull()
        if now.head != self._pull.head:
            raise Superseded("the pull request has a newer commit", "See that commit's run.")
        if now.changed_files > MAX_LISTED_FILES:
            message = f"GitHub lists at most {MAX_LISTED_FILES:,} changed files; split this up"
            return Verdict(False, [], [Problem(ENTRY_FOLDER, message)], [], [], [])
        if len(files) != now.changed_files:
            message = f"GitHub listed {len(files):,} of the {now.changed_files:,} changed files"
            raise Unavailable(message, "Run the job again.")
        renamed = {file.previous_filename for file in files.values() if file.status == "renamed"}
        proposal = Proposal(
            author=self._pull.user.login,
            paths=sorted({*files, *filter(None, renamed)}),
            read=lambda path: self._read(files.get(path)),
            is_member=cache(self._is_member),
        )
        self._require_base()
        return validate(self._base, proposal, git)

    def _require_base(self) -> None:
        """Judged against itself, a change could name its own owners and rules."""
        if not self._base.is_clone:
            return
        commit = self._base.git("cat-file", "commit", "HEAD")
        head = self._base.git("rev-parse", "HEAD")
        sha = self._pull.head.sha.encode()
        if head.strip() == sha or b"\nparent " + sha in commit:
            raise UsageError("the checkout holds the pull request, not its base", _IN_A_WORKFLOW)

    def _read(self, file: ChangedFile | None) -> bytes | None:
        if file is None or file.status == "removed":
            return None
        found = self._api.content(file.filename, self._pull.head.sha)
        # For a link, GitHub answers with the file that it leads to.
        require_entry_file(found.type == "file" and found.sha == file.sha, found.size)
        return base64.b64decode(found.content)

    def _is_member(self, organisation: str) -> bool:
        if is_open_to_all(organisation, self._repository.full_name, self._repository.private):
            return True
        return self._api.is_public_member(organisation, self._pull.user.login)


def _required(*names: str) -> str:
    for name in names:
        if value := os.environ.get(name, "").strip():
            return value
    raise UsageError(f"{names[0]} is not set", _IN_A_WORKFLOW)
