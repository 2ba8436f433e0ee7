"""Routing calls, holding them to the description, and making them fail on request."""

import json
import threading
import time
import traceback
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl

from tests.support.github import description, objects, pulls, repositories  # noqa: F401
from tests.support.github.call import HANDLERS, Call
from tests.support.github.state import BOT, Refusal, State
from tests.support.server import Reply, Server


@dataclass
class Fault:
    when: int | str
    reply: Reply | None
    after: bool
    times: int

    def strikes(self, calls):
        due = len(calls) >= self.when if isinstance(self.when, int) else calls[-1] == self.when
        return due and self.times > 0


@dataclass
class Job:
    """What a `pull_request_target` workflow has once it has checked out the base."""

    env: dict[str, str]
    event: dict
    workspace: Path
    summary: Path


class GitHub(State, Server):
    def __init__(self, git, folder):
        self.calls, self.faults, self.departures = [], [], []
        self._operations, self._event = description.load(tuple(sorted(HANDLERS)))
        self._lock = threading.Lock()
        State.__init__(self, git, folder)
        Server.__init__(self)

    def fail(self, when, status=502, after=False, times=1):
        """`when` is an operation's id, or counts calls from now."""
        self._add_fault(when, status and Reply({"message": "Server Error"}, status), after, times)

    def rate_limit(self, when=1, retry_after=None, status=403, times=1):
        if retry_after is None:
            message = "API rate limit exceeded for user."
            headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 1800}
        else:
            message = "You have exceeded a secondary rate limit. Please wait a few minutes."
            headers = {"Retry-After": retry_after}
        self._add_fault(when, Reply({"message": message}, status, headers), False, times)

    def _add_fault(self, when, reply, after, times):
        assert isinstance(when, int) or when in HANDLERS, f"{when} is not served"
        when = when + len(self.calls) if isinstance(when, int) else when
        self.faults.append(Fault(when, reply, after, times))

    def actions(self, pull):
        call = Call(self, None)
        event = {
            "action": "opened",
            "number": pull.number,
            "pull_request": call.show_pull(pull),
            "repository": call.show_repository(pull.base),
            "sender": call.show_account(pull.author),
        }
        event = description.complete(self._event, event)
        self.departures += [f"event: {each}" for each in description.departures(self._event, event)]
        pull.base.writers.add(BOT)
        workspace = self.checkout(pull.base.name, pull.base_sha)
        payload, summary = workspace.with_suffix(".json"), workspace.with_suffix(".md")
        payload.write_text(json.dumps(event))
        summary.touch()
        env = {
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTOR": pull.author.login,
            "GITHUB_API_URL": self.url,
            "GITHUB_BASE_REF": pull.base_branch,
            "GITHUB_EVENT_NAME": "pull_request_target",
            "GITHUB_EVENT_PATH": str(payload),
            "GITHUB_HEAD_REF": pull.branch,
            "GITHUB_REPOSITORY": pull.base.name,
            "GITHUB_SERVER_URL": "https://github.com",
            "GITHUB_SHA": pull.base_sha,
            "GITHUB_STEP_SUMMARY": str(summary),
            "GITHUB_TOKEN": self.user(BOT, scopes=None),
            "GITHUB_WORKSPACE": str(workspace),
        }
        return Job(env, event, workspace, summary)

    def respond(self, request):
        with self._lock:
            for operation in self._operations:
                if (arguments := operation.match(request)) is not None:
                    return self._perform(operation, request, arguments)
            self.departures.append(f"{request.method} {request.path} is not served")
            return Reply(Refusal(404).body, 404)

    def _perform(self, operation, request, arguments):
        self.calls.append(operation.id)
        fault = next((each for each in self.faults if each.strikes(self.calls)), None)
        if not fault:
            return self._answer(operation, request, arguments)
        fault.times -= 1
        if fault.after:
            self._answer(operation, request, arguments)
        if not fault.reply:
            raise ConnectionAbortedError
        return fault.reply

    def _answer(self, operation, request, arguments):
        query, body = dict(parse_qsl(request.query)), request.json if request.body else None
        found = list(operation.request_departures(query, body))
        credential = request.headers.get("Authorization", "").partition(" ")[2]
        token = self.tokens.get(credential)
        try:
            if credential and not token:
                raise Refusal(401, "Bad credentials")
            reply = HANDLERS[operation.id](Call(self, request, token, query, body), **arguments)
        except Refusal as refusal:
            reply = Reply(refusal.body, refusal.status)
        except Exception:
            found.append(traceback.format_exc())
            reply = Reply(Refusal(500).body, 500)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        schema = operation.responses.get(str(reply.status))
        if schema and isinstance(reply.body, dict | list):
            reply.body = description.complete(schema, reply.body)
        found += operation.reply_departures(reply.status, reply.body)
        self.departures += [f"{operation.id}: {each}" for each in found]
        if token and token.scopes is not None:
            reply.headers["X-OAuth-Scopes"] = ", ".join(token.scopes)
        return reply
