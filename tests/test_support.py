"""The harness itself, judged by real Pi, npm and git with no pipkg involved."""

import os
import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest

from scripts import toolchain
from tests.support import terminal
from tests.support.builders import (
    Executable,
    Link,
    extension,
    integrity,
    package,
    skill,
    write_files,
)
from tests.support.server import Reply


def test_pi_installs_from_npm_and_the_probe_sees_every_kind_of_resource(box, npm):
    files = {
        "more.ts": extension(tools=["lookup"], flags=["loud"]),
        "skills/tidy/SKILL.md": skill("tidy"),
        "prompts/review.md": "Review this.\n",
    }
    manifest = {"extensions": ["index.ts", "more.ts"], "skills": ["skills"], "prompts": ["prompts"]}
    box.run("pi", "install", npm.publish(package("@acme/demo", "1.2.3", files, pi=manifest)))
    for version in (toolchain.PI_VERSION, toolchain.OLD_PI_VERSION):
        loaded = box.pi(version=version)
        assert loaded.commands == {"demo": "1.2.3"}
        assert [*loaded.tools, *loaded.skills, *loaded.prompts] == ["lookup", "tidy", "review"]


def test_pi_installs_a_tag_from_github_into_a_project(box, git):
    repository = git.repository("acme/demo")
    repository.tag("v1", repository.commit(package("demo")), annotated=True)
    repository.commit(package("demo", "2.0.0"))
    box.run("pi", "install", "-l", "git:github.com/acme/demo@v1")
    assert box.pi(approve=False).commands == {}
    box.trust()
    assert box.pi(approve=False).commands == {"demo": "1.0.0"}


@pytest.mark.parametrize("origin", ["npm", "git", "local"], indirect=True)
def test_publishing_again_moves_the_same_source(box, origin):
    source = origin.publish(package("demo"))
    assert origin.publish(package("demo", "1.1.0")) == source
    box.run("pi", "install", source)
    assert box.pi().commands == {"demo": "1.1.0"}


@pytest.mark.parametrize("origin", ["registry"], indirect=True)
def test_the_registry_origin_lists_its_newest_release_first(origin, registry):
    origin.publish(package("demo"))
    assert origin.publish(package("demo", "1.1.0")) == "registry:acme/demo"
    versions = registry.entries["acme/demo"]["versions"]
    assert [each["version"] for each in versions] == ["1.1.0", "1.0.0"]


def test_the_probe_fails_when_pi_does_not_start(box):
    write_files(box.agent, {"extensions/broken.ts": 'import "missing";'})
    with pytest.raises(AssertionError, match="Failed to load extension"):
        box.pi()


def test_npm_keeps_dates_tags_and_deprecations(npm):
    npm.publish(package("demo"))
    npm.publish(package("demo", "2.0.0"), tag="next", age=None)
    npm.deprecate("demo", "1.0.0", "Use 2")
    packument = httpx.get(f"{npm.url}/demo").json()
    old, new = (datetime.fromisoformat(packument["time"][v]) for v in ("1.0.0", "2.0.0"))
    assert (datetime.now(UTC) - old).days == 30
    assert datetime.now(UTC) - new < timedelta(hours=1)
    assert packument["dist-tags"] == {"latest": "1.0.0", "next": "2.0.0"}
    assert packument["versions"]["1.0.0"]["deprecated"] == "Use 2"


def test_npm_starts_each_test_empty_and_can_be_searched(npm):
    npm.publish(package("demo-two", keywords=["pi-package"]))
    found = httpx.get(f"{npm.url}/-/v1/search?text=demo").json()["objects"]
    assert [each["package"]["name"] for each in found] == ["demo-two"]


def test_private_packages_need_the_token(box, npm):
    npm.publish(package("@private/demo"))
    assert "E401" in box.run("npm", "view", "@private/demo", code=1).err
    (box.home / ".npmrc").write_text(npm.npmrc)
    assert box.run("npm", "view", "@private/demo", "version").out == "1.0.0\n"


def test_tarballs_come_through_the_proxy(npm, proxy):
    npm.publish(package("demo"))
    front = proxy(npm.url)
    dist = httpx.get(f"{front.url}/demo").json()["versions"]["1.0.0"]["dist"]
    assert integrity(httpx.get(dist["tarball"]).content) == dist["integrity"]
    assert front.paths == ["/demo", "/demo/-/demo-1.0.0.tgz"]


def test_git_serves_old_commits_with_filters(box, git):
    repository = git.repository()
    old = repository.commit({"run": Executable("#!/bin/sh"), "dir/é link": Link("../run")})
    repository.commit({"new": ""})
    box.run("git", "fetch", "--depth=1", "--filter=blob:none", repository.url, old)
    listing = box.run("git", "ls-tree", "-r", "--format=%(objectmode)", old).out
    assert listing.split() == ["120000", "100755"]
    assert box.run("git", "rev-list", "--objects", "--missing=print", old).out.count("?") == 2


def test_git_takes_a_large_push_with_a_password(box, git):
    repository = git.repository(auth=("me", "secret"))
    write_files(box.project, {"chunked": random.Random(0).randbytes(2_000_000)})
    box.run("git", "add", ".")
    box.run("git", "commit", "-m", "Add")
    box.run("git", "push", repository.url, "main", code=128, env={"GIT_TERMINAL_PROMPT": 0})
    box.run("git", "push", repository.url.replace("//", "//me:secret@"), "main")
    assert repository.run("ls-tree", "--name-only", "main") == "chunked"


def test_the_index_revalidates_until_it_changes(box, registry):
    commit = registry.publish("acme/demo", package("demo"), subdir="ext")
    first = httpx.get(os.environ["PIPKG_REGISTRY"])
    [entry] = first.json()["extensions"]
    assert commit in box.run("git", "ls-remote", entry["repository"]).out
    known = {"If-None-Match": first.headers["ETag"]}
    assert httpx.get(registry.index_url, headers=known).status_code == 304
    registry.yank("acme/demo", "1.0.0")
    assert "yanked" in httpx.get(registry.index_url, headers=known).text


def test_scripted_replies_come_in_turn_and_can_be_cut_short(server):
    url = server.reply("/x", Reply(status=503), {"ok": True})
    assert [httpx.get(url).status_code for _ in range(3)] == [503, 200, 200]
    cut = server.reply("/cut", Reply(iter([b"half"]), headers={"Content-Length": 8}))
    with pytest.raises(httpx.RemoteProtocolError):
        httpx.get(cut)


def test_this_process_lives_in_the_sandbox(box):
    assert (Path.home(), Path.cwd()) == (box.home, box.project)
    for name in ("PIPKG_REGISTRY", "GITHUB_API_URL", "npm_config_registry"):
        assert os.environ[name].startswith("http://127.0.0.1:")
        with pytest.raises(httpx.ConnectError):
            httpx.get(os.environ[name])


def test_another_machine_gets_only_what_git_would_carry(box):
    box.write_settings({"theme": "dark"})
    write_files(box.scope(local=True), {"kept": "1", "links/.gitignore": "*", "links/x": Link("y")})
    assert box.snapshot()["project/.pi/links/x"] == "y"
    assert box.other_machine().snapshot() == {"project/.pi/kept": b"1"}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no pseudo-terminals")
@pytest.mark.parametrize(("answer", "shown"), [("y", "True Y"), ("\x03", "KeyboardInterrupt")])
def test_the_terminal_answers_prompts(box, answer, shown):
    command = [sys.executable, "-c", "import os; print(os.isatty(2), input('Go? [y/N] ').upper())"]
    _, screen = terminal.converse(command, [answer], box.project, box.env, timeout=60)
    assert shown in screen


def test_the_corpus_is_what_was_recorded(corpus):
    mirror = os.environ["npm_config_registry"]  # noqa: SIM112
    for name, record in corpus.items():
        versions = httpx.get(mirror + name, timeout=120).json()["versions"]
        data = httpx.get(versions[record["version"]]["dist"]["tarball"], timeout=120).content
        assert integrity(data) == record["integrity"]
