"""Tokens, scopes and rate limits, and secrets among the files."""

import base64
import os
import random
import string

import pytest

from pipkg.author.leaks import find_leaks
from pipkg.package.tree import File, Tree
from tests.support.builders import Executable, as_bytes, write_files
from tests.support.server import Reply


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def leaks(files):
    tree = Tree({path: File.of(as_bytes(content)) for path, content in files.items()})
    return [(leak.path, leak.message) for leak in find_leaks(tree)]


@pytest.mark.parametrize(
    ("token", "word"),
    [(None, "there is no GitHub token"), ("stale", "Bad credentials"), ("one\ntwo", "odd")],
)
def test_an_unusable_token(world, box, token, word):
    # A gh that is signed in nowhere, in case this machine has a real one.
    programs = write_files(box.root / "bin", {"gh": Executable("#!/bin/sh\nexit 1\n")})
    env = {"GITHUB_TOKEN": token, "PATH": f"{programs}{os.pathsep}{box.env['PATH']}"}
    said = world.refusal(world.folder(), env=env)
    assert word in said
    assert "gh auth login" in said
    assert not token or token not in said


def test_the_token_may_come_from_gh_for_that_host_alone(world, box):
    host = world.github.url.removeprefix("http://")
    script = f'#!/bin/sh\n[ "$*" = "auth token --hostname {host}" ] && echo {world.token}\n'
    programs = write_files(box.root / "bin", {"gh": Executable(script)})
    path = f"{programs}{os.pathsep}{box.env['PATH']}"
    world.publish(world.folder(), env={"GITHUB_TOKEN": None, "PATH": path})
    world.publish(world.folder(), env={"GITHUB_TOKEN": " ", "GH_TOKEN": world.token + "\r\n"})
    assert len(world.github.pulls) == 1


def test_missing_scopes_are_named_before_any_write(world):
    folder = world.folder(files={".github/workflows/ci.yml": "on: push\n"})
    world.sign_in("Alice", scopes=[])
    assert "lacks the public_repo scope" in world.refusal(folder)
    world.sign_in("Alice")
    assert "lacks the workflow scope" in world.refusal(folder)
    world.sign_in("Alice", scopes=["repo", "workflow"])
    world.publish(folder)


def test_a_fine_grained_token_is_explained(world):
    world.sign_in("Alice", scopes=None)
    assert "classic token" in world.publish(world.checkout(), code=1).err


@pytest.mark.parametrize("status", [403, 429])
def test_rate_limits(world, status):
    world.github.rate_limit("repos/create-fork", status=status)
    said = world.publish(world.folder(), code=1).err
    assert "rate limit" in said
    assert "Wait 30 minutes" in said
    world.github.rate_limit("pulls/create", retry_after=1, status=status)
    assert "pause of 1 second" in world.publish(world.folder()).err
    assert len(world.github.pulls) == 1


def test_the_token_reaches_only_the_api(world, box, server, git):
    index = server.reply("/index.json", world.index.read_text())
    trace = {"PIPKG_REGISTRY": index, "GIT_TRACE": box.root / "git.log"}
    results = [world.publish(world.checkout(), "-v", "--json", env=trace)]
    results.append(world.publish(world.folder(), "--name", "other", "-v", env=trace))
    assert all(world.token in r.headers["Authorization"] for r in world.github.requests)
    seen = [str(result).encode() for result in results]
    seen += [f"{r.target}{r.headers}".encode() + r.body for r in server.requests + git.requests]
    seen += [path.read_bytes() for path in box.root.rglob("*") if path.is_file()]
    assert not any(world.token.encode() in each or b"Authorization:" in each for each in seen)


@pytest.mark.parametrize("status", [301, 302, 307])
def test_the_token_follows_no_redirect_to_another_host(world, server, status):
    elsewhere = world.github.url.replace("127.0.0.1", "localhost") + "/user"
    server.reply("/user", Reply(status=status, headers={"Location": elsewhere}))
    assert "no usable answer" in world.refusal(world.folder(), env={"GITHUB_API_URL": server.url})
    assert not world.github.requests


def test_a_reply_that_quotes_the_token_is_not_repeated(world, server):
    server.reply("/user", Reply({"message": f"No such token: {world.token}"}, 401))
    assert world.token not in world.refusal(world.folder(), env={"GITHUB_API_URL": server.url})


def test_a_secret_stops_it_and_is_not_shown(world):
    key = "ghp_" + noise(36)
    folder = world.folder(files={".env": "A=1", "a.md": f"\n{key}", "b.md": world.token})
    said = world.refusal(folder)
    assert all(text in said for text in (".env:", "a.md: line 2", "b.md: line 1 holds your GitHub"))
    assert key not in said
    assert world.token not in said
    (folder / ".env").unlink()
    (folder / "b.md").unlink()
    world.publish(folder, "--allow-secret", "./a.md")


@pytest.mark.parametrize(
    "text",
    [
        "-----BEGIN RSA PRIVATE " + "KEY-----\r\n" + noise(64),
        '"-----BEGIN PRIVATE ' + "KEY-----\\n" + noise(64),
        "github_pat_" + noise(82),
        "//npm.test/:_authToken=" + noise(40) + "\r\n",
        "AKIA" + noise(16, string.ascii_uppercase),
        "AIza" + noise(35),
        "key = 'sk-ant-api03-" + noise(90),
        "sk-" + noise(32, "0123456789abcdef"),
        "postgres://admin:" + noise(20) + "@db.test/app",
        '{"apiKey": "' + noise(40) + '"}',
    ],
    ids=lambda text: text[:12],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_likely_secrets(text, encoding):
    assert [path for path, _ in leaks({"a.txt": text.encode(encoding)})] == ["a.txt"]


def test_ordinary_files_are_no_secrets():
    files = {
        ".env.example": "OPENAI_API_KEY=sk-" + "x" * 48,
        ".env.d.ts": "",
        ".npmrc": "//npm.test/:_authToken=${NPM_TOKEN}\n",
        "id_rsa.pub": "ssh-rsa " + noise(300),
        "a.ts": 'const key = process.env.API_KEY; text.includes("-----BEGIN PRIVATE KEY-----");',
        "a.md": "https://user:password@host, task-" + noise(40) + ", AKIAIOSFODNN7EXAMPLE",
        "blob.js": base64.b64encode(random.Random(0).randbytes(1_000_000)),
    }
    assert leaks(files) == []
