import os

import pytest

from tests.support.builders import Executable, Link, extension, package, write_files
from tests.support.scenes import listed, locked


@pytest.fixture
def repository(git):
    return git.repository("acme/demo")


def test_every_kind_of_ref_resolves_to_a_full_commit(box, repository):
    first = repository.commit(package("demo", "1.0.0"))
    repository.tag("light")
    repository.tag("v1", annotated=True)
    side = repository.commit(package("demo", "1.5.0"), branch="feature/x")
    head = repository.commit(package("demo", "2.0.0"))
    refs = {
        "": (head, "HEAD"),
        "@v1": (first, None),
        "#light": (first, None),
        "@feature/x": (side, "feature/x"),
    }
    refs |= {f"@{first}": (first, None), f"@{side[:8]}": (side, None)}
    # The second round asks for refs alone, as the files are then stored.
    for ref, (commit, branch) in [*refs.items()] * 2:
        box.pipkg("install", repository.url + ref)
        assert (locked(box)["demo"]["commit"], locked(box)["demo"].get("branch")) == (
            commit,
            branch,
        )
    for ref in ("@nope", "@" + "1" * 40):
        assert "no branch, tag or commit" in box.pipkg("install", repository.url + ref, code=1).err
    assert list((box.pipkg_home / "tmp").iterdir()) == []


def test_a_subdirectory_is_judged_and_fetched_alone(box, git, repository):
    inner = {f"packages/[a]/{path}": text for path, text in package("inner").items()}
    noise = {"video.bin": os.urandom(6_000_000), "link": Link("x"), "packages/a/index.ts": ""}
    repository.commit(package("root", dependencies={"x": "1"}) | inner | noise, branch="feature/x")
    sent, respond = [], git.respond
    git.respond = lambda request: sent.append(reply := respond(request)) or reply
    box.pipkg("install", "https://github.com/acme/demo/tree/feature/x/packages/[a]")
    assert sum(len(reply.body) for reply in sent) < 50_000
    assert listed(box, "inner")["source"] == "git:github.com/acme/demo@feature/x"
    assert box.pi().commands == {"inner": "1.0.0"}
    missing = box.pipkg("install", "github:acme/demo@feature/x", "--subdir", "nope", code=1)
    assert "has no `nope`" in missing.err
    box.pipkg("install", "github:acme/demo@feature/x", "--subdir", "../x", code=1)


def test_a_repository_on_this_machine_and_a_single_file_in_it(box, repository):
    repository.commit({"tools/one.ts": extension(["one"]), "README.md": ""})
    box.pipkg("install", f"git:{repository.path}", "--subdir", "tools/one.ts")
    assert list(box.pi().commands) == ["one"]


def test_a_submodule_is_refused(box, repository):
    commit = repository.commit(package("demo"))
    listing = repository.run("ls-tree", "main") + f"\n160000 commit {commit}\tvendor\n"
    tree = repository.run("mktree", input=listing.encode())
    repository.run("update-ref", "refs/heads/main", repository.run("commit-tree", "-m", "x", tree))
    assert "vendor: is a git submodule" in box.pipkg("install", repository.url, code=1).err


def test_missing_credentials_fail_at_once_and_a_helper_supplies_them(box, git):
    private = git.repository("acme/private", auth=("me", "secret"))
    private.commit(package("demo"))
    assert "credential helper" in box.pipkg("install", private.url, code=1).err
    helper = "!f() { echo username=me; echo password=secret; }; f"
    box.run("git", "config", "--global", "credential.helper", helper)
    box.pipkg("install", private.url)


def test_credentials_in_an_address_are_used_and_kept_nowhere(box, git):
    private = git.repository("acme/private", auth=("me", "s3cret"))
    commit = private.commit({f"p/{path}": text for path, text in package("demo").items()})
    address = private.url.replace("://", "://me:s3cret@")
    said = [
        box.pipkg("install", "-l", f"{address}@{ref}", "--subdir=p", code=None)
        for ref in (commit, "main", "x")
    ]
    assert [result.code for result in said] == [0, 0, 1]
    written = [p for f in (box.pipkg_home, box.scope(True)) for p in f.rglob("*") if p.is_file()]
    assert not any(b"s3cret" in path.read_bytes() for path in written)
    assert not any("s3cret" in result.err for result in said)


def test_ssh_goes_through_the_user_s_command(box, git, repository):
    repository.commit(package("demo"))
    script = f'#!/bin/sh\nfor last; do :; done\ncd "{git.root}" && eval "git ${{last#git-}}"\n'
    ssh = write_files(box.root, {"ssh": Executable(script)}) / "ssh"
    box.run("git", "config", "--global", "core.sshCommand", ssh)
    box.pipkg("install", "deploy@127.0.0.1:acme/demo.git")
    assert listed(box, "demo")["source"] == "git:deploy@127.0.0.1:acme/demo.git"


def test_it_works_inside_a_git_hook_and_runs_none(box, repository):
    repository.commit(package("demo"))
    hook = Executable(f"#!/bin/sh\ntouch {box.root}/ran\n")
    hooks = write_files(box.root / "hooks", {"reference-transaction": hook, "post-checkout": hook})
    box.run("git", "config", "--global", "core.hooksPath", hooks)
    box.pipkg("install", f"{repository.url}@main", env={"GIT_DIR": box.project / ".git"})
    assert not (box.root / "ran").exists()
    assert not (box.project / ".git" / "FETCH_HEAD").exists()
