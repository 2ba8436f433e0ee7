"""A stateful GitHub on loopback, over the real repositories of the `git` fixture.

    def test_the_job_accepts_a_new_entry(box, github):
        github.repository("acme/registry", {"README.md": "Hello"})
        pull = github.open_pull("acme/registry", "alice", {"extensions/alice/demo.json": text})
        job = github.actions(pull)
        box.run("registry-ci", "github", cwd=job.workspace, env=job.env)
        assert "alice/demo" in pull.comments[0].body
        github.merge(pull)

The `github` fixture sets GITHUB_API_URL. Every request and reply is held to GitHub's published
description, and one that departs from it fails the test at teardown.

    user(login, scopes=)                      a new token; `scopes=None` makes a fine-grained one
    organisation(login, public=, private=)    its members, who may push to its repositories
    repository(name, files=, private=, ...)   a Hosted, whose `git` is the real repository. One
                                              made through the `git` fixture is served too
    fork(name, login, as_name=)               it goes stale as soon as the parent moves
    checkout(name, ref=)                      a fresh clone's folder
    open_pull(name, author, files)            None deletes a file; returns a Pull
    push(pull, files)  merge(pull)  comment(pull, login, body)
    actions(pull)                             a Job: env, event, workspace (the base), summary
    pulls, repositories, calls                the state, and the id of each operation called

Trouble:

    fork_delay = 3                            a new fork fails its first three reads of git data
    refuse_stale_refs = False                 let a fork branch from commits that it never synced
    fail(5, after=True)                       the fifth call from now takes effect, then gives 502
    fail("pulls/create", status=500, times=2) by operation; `status=None` hangs up
    rate_limit(3, retry_after=1)              likewise; without `retry_after`, the hourly limit
"""

from tests.support.github.server import GitHub
from tests.support.github.state import BOT

__all__ = ["BOT", "GitHub"]
