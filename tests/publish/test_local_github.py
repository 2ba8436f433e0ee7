"""The local GitHub behaves as the tests that lean on it assume."""

import httpx
import pytest

from tests.support.github import BOT

REGISTRY = "/repos/acme/registry"


@pytest.fixture
def upstream(github):
    return github.repository("acme/registry", {"README.md": "Hello\n", "old.txt": "Old\n"})


def call(github, method, path, token=None, **options):
    headers = options.pop("headers", {}) | ({"Authorization": f"Bearer {token}"} if token else {})
    return httpx.request(method, github.url + path, headers=headers, **options)


def test_a_pull_request_is_read_in_pages_and_merged(github, upstream):
    files = {f"file {n}.txt": str(n) for n in range(120)} | {"old.txt": None, "new.txt": "Old\n"}
    pull = github.open_pull("acme/registry", "Alice", files)
    shown = call(github, "GET", f"{REGISTRY}/pulls/1").json()
    assert (shown["changed_files"], shown["head"]["repo"]["full_name"]) == (121, "Alice/registry")
    first = call(github, "GET", f"{REGISTRY}/pulls/1/files?per_page=500")
    rest = httpx.get(first.links["next"]["url"])
    assert (len(first.json()), len(rest.json()), rest.links) == (100, 21, {})
    assert rest.json()[-1]["previous_filename"] == "old.txt"
    address = f"{REGISTRY}/contents/file%207.txt?ref={pull.head_sha}"
    raw = call(github, "GET", address, headers={"Accept": "application/vnd.github.raw+json"})
    assert raw.text == "7"
    assert call(github, "GET", address).json()["content"] == "Nw==\n"
    upstream.change({"README.md": "Moved on\n"})
    github.merge(pull)
    assert (upstream.read("file 7.txt"), upstream.read("README.md")) == (b"7", b"Moved on\n")


def test_a_job_comments_as_the_bot(github, upstream):
    pull = github.open_pull("acme/registry", "alice", {"a.txt": "a"})
    job = github.actions(pull)
    assert job.event["pull_request"]["head"]["sha"] == pull.head_sha
    assert not (job.workspace / "a.txt").exists()
    token, comments = job.env["GITHUB_TOKEN"], f"{REGISTRY}/issues/1/comments"
    made = call(github, "POST", comments, token, json={"body": "One"}).json()
    call(github, "PATCH", f"{REGISTRY}/issues/comments/{made['id']}", token, json={"body": "Two"})
    listed = call(github, "GET", comments).json()
    assert [(each["user"]["login"], each["body"]) for each in listed] == [(BOT, "Two")]


def test_only_public_members_are_seen(github):
    github.organisation("acme", public=["Alice"], private=["bob"])
    answers = [call(github, "GET", f"/orgs/acme/public_members/{who}") for who in ("alice", "bob")]
    assert [answer.status_code for answer in answers] == [204, 404]


def test_a_stale_fork_branches_only_once_synced(github, upstream):
    github.fork("acme/registry", "alice", as_name="mine")
    token, ref = github.user("alice"), {"ref": "refs/heads/b", "sha": upstream.change({"a": "a"})}
    mine = "/repos/" + call(github, "POST", f"{REGISTRY}/forks", token).json()["full_name"]
    assert call(github, "POST", f"{mine}/git/refs", token, json=ref).status_code == 404
    call(github, "POST", f"{mine}/merge-upstream", token, json={"branch": "main"})
    assert call(github, "POST", f"{mine}/git/refs", token, json=ref).status_code == 201
    assert call(github, "POST", f"{mine}/git/refs", token, json=ref).status_code == 422


@pytest.mark.parametrize("after", [False, True])
def test_a_call_fails_before_or_after_its_effect(github, after):
    github.fail(1, after=after)
    reply = call(github, "POST", "/user/repos", github.user("alice"), json={"name": "new"})
    assert (reply.status_code, bool(github.find("alice/new"))) == (502, after)


def test_departures_from_the_description_are_caught(github, upstream):
    upstream.description = 5
    call(github, "GET", f"{REGISTRY}?colour=red")
    call(github, "POST", "/user/repos", github.user("alice"), json={"name": "a", "privat": True})
    call(github, "GET", "/nowhere")
    caught, github.departures = github.departures, []
    assert caught == [
        "repos/get: no query parameter is called colour",
        "repos/get: $.description: 5 is not of type 'string', 'null'",
        "repos/create-for-authenticated-user: no key is called privat",
        "GET /nowhere is not served",
    ]
