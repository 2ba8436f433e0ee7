"""Publishing files that have no repository of their own."""

import json

import pytest

from pipkg.author.programs import ESBUILD
from pipkg.author.publish.upload import BATCH_BYTES, BATCH_FILES
from tests.support.builders import Executable, extension, package, skill, tarball, write_files
from tests.support.programs import offer_program

MIRRORED = '{"packages": {"node_modules/a": {"resolved": "https://npm.corp.test/a/-/a-1.tgz"}}}'
BUNDLED = ["THIRD-PARTY-NOTICES.txt", "index.ts", "package.json"]


def test_a_folder_gets_a_repository_and_a_pull_request(world):
    folder = world.folder(description="演示 🎉", keywords=["pi-package"], homepage="https://a.test")
    result = world.publish(folder)
    source = world.github.find("Alice/demo-dist")
    assert result.out == "https://github.com/acme/registry/pull/1\n"
    assert result.err.splitlines()[-2:] == [
        "Opened pull request #1 to publish alice/demo 1.0.0",
        "Once that is merged: `pipkg install registry:alice/demo`.",
    ]
    assert (world.pull.title, world.pull.head.name) == ("Add alice/demo 1.0.0", "Alice/registry")
    assert (source.private, source.topics) == (False, ["pi-package", "pipkg-upload"])
    assert world.registry.read("extensions/alice/demo.json", world.pull.head_sha).decode() == (
        '{\n  "name": "demo",\n  "description": "演示 🎉",\n  "owners": [\n    "alice"\n  ],\n'
        '  "repository": "https://github.com/Alice/demo-dist",\n  "license": "MIT",\n'
        '  "keywords": [\n    "pi-package"\n  ],\n  "homepage": "https://a.test",\n'
        '  "versions": [\n    {\n      "version": "1.0.0",\n'
        f'      "commit": "{source.resolve()}"\n    }}\n  ]\n}}\n'
    )


def test_bytes_and_modes_arrive_unchanged_and_ignored_files_stay_out(world):
    kept = {
        ".gitignore": b"*.log\n.env\n",
        "bom.md": b"\xef\xbb\xbfone\r\ntwo\r\n",
        "empty": b"",
        "latin.txt": b"caf\xe9",
        "图 #1/a.png": b"\x89PNG\0\xff",
    }
    left = {".env": "A=1", "debug.log": "", ".DS_Store": "", "node_modules/x/index.js": ""}
    result = world.publish(world.folder(files=kept | left | {"run": Executable("#!/bin/sh\n")}))
    source = world.github.find("Alice/demo-dist")
    assert set(source.paths()) == {*kept, "run", "index.ts", "package.json"}
    assert {path: source.read(path) for path in kept} == kept
    assert source.git.run("ls-tree", "HEAD", "run").startswith("100755")
    assert all(path in result.err for path in source.paths())


def test_a_single_file_becomes_index_ts(world, box):
    file = write_files(box.project, {"My Tool.ts": extension(["hi"])}) / "My Tool.ts"
    assert "--version" in world.refusal(file)
    assert "--license" in world.refusal(file, "--version", "0.1.0")
    world.publish(file, "--version", "0.1.0", "--license", "MIT")
    assert world.proposed("alice/my-tool")["name"] == "My Tool"
    assert world.github.find("Alice/my-tool-dist").paths() == ["index.ts"]


def test_a_tarball_is_unpacked(world, box):
    write_files(box.project, {"x.tgz": tarball(world.files(name="@scope/pi-demo"))})
    world.publish("x.tgz")
    assert world.proposed("alice/pi-demo")["repository"] == "https://github.com/Alice/pi-demo-dist"


@pytest.mark.parametrize("out", ["out", "out.tgz"])
def test_a_bundle_meets_the_rules_that_its_source_breaks(world, box, npm, out):
    offer_program(npm, ESBUILD)
    npm.publish(package("word", files={"index.js": "module.exports = 'folded in';"}, pi=None))
    code = 'import word from "word";\n' + extension(body="console.log(word);")
    files = {"index.ts": None, "src/main.ts": code}
    folder = world.folder(files=files, pi={"extensions": ["src"]}, dependencies={"word": "1"})
    step = "`pipkg publish ../demo --bundle`"
    assert step in world.refusal(folder)
    assert step in box.pipkg("check", "--publish", folder, code=1).err
    assert f"`pipkg publish ./{out}`" in box.pipkg("pack", folder, "--bundle", "--out", out).err
    world.publish(out)
    assert world.proposed()["repository"] == "https://github.com/Alice/demo-dist"
    assert b"folded in" in world.github.find("Alice/demo-dist").read("index.ts")


def test_a_bundle_is_published_in_one_step_and_without_the_lockfile(world, box, npm):
    offer_program(npm, ESBUILD)
    npm.publish(package("word", files={"index.js": "module.exports = 'folded in';"}, pi=None))
    code = 'import word from "word";\n' + extension(body="console.log(word);")
    files = {"index.ts": code, "package-lock.json": MIRRORED}
    folder = world.checkout(world.files(files=files, dependencies={"word": "1"}))
    packed = box.pipkg("pack", folder, "--bundle", "--out", box.root / "out", "--json").json
    assert (list(packed["files"]), packed["warnings"]) == (BUNDLED, [])

    hidden = world.checkout(name="Alice/hidden", private=True)
    assert "Alice/hidden is not public" in world.refusal(hidden, "--bundle")
    assert "Folded word@1.0.0 into index.ts." in world.publish(folder, "--bundle").err
    source = world.github.find("Alice/demo-dist")
    assert source.paths() == BUNDLED
    assert all(source.read(path) == (box.root / "out" / path).read_bytes() for path in BUNDLED)
    assert "needs a folder" in world.refusal(folder / "index.ts", "--bundle", code=2)


def test_a_mirrors_address_is_pointed_out_before_it_becomes_public(world, box):
    folder, warning = world.folder(files={"package-lock.json": MIRRORED}), "names npm.corp.test"
    assert warning in box.pipkg("pack", folder).err
    assert warning in box.pipkg("check", "--publish", folder).out
    assert warning in world.publish(folder, "--dry-run").err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"license": None}, ["has no licence"]),
        ({"license": None, "version": None}, ["has no version", "has no licence"]),
        ({"name": "工具"}, ["no registry name"]),
        ({"description": "🎉" * 251}, ["over the limit of 500"]),
        ({"private": True}, ['"private": true']),
        ({"files": {".env": "A=1"}}, ["holds credentials"]),
    ],
)
def test_check_warns_of_whatever_would_stop_publish(world, box, options, words):
    folder = world.folder(**options)
    assert words[0] in world.refusal(folder, code=None)
    shown = box.pipkg("check", "--publish", folder).out
    assert all(word in shown for word in words)
    assert shown.endswith("`pipkg publish` would stop at a warning above.\n")


def test_a_new_version_replaces_the_files(world):
    folder = world.folder(files={"old.md": "Old"})
    world.publish(folder)
    world.merge()
    (folder / "old.md").unlink()
    result = world.publish(world.folder("1.1.0"))
    source = world.github.find("Alice/demo-dist")
    assert "removes there   old.md" in result.err
    assert source.paths() == ["index.ts", "package.json"]
    assert (world.pull.number, world.pull.title) == (2, "Release alice/demo 1.1.0")
    assert world.proposed()["versions"] == [
        {"version": "1.1.0", "commit": source.resolve()},
        {"version": "1.0.0", "commit": source.resolve("HEAD~")},
    ]


def test_a_listed_version_is_never_reused(world):
    world.publish(world.folder())
    world.merge()
    said = world.refusal(world.folder(), code=0)
    assert "already in the registry" in said
    assert "pack again" in said
    assert "from other files" in world.refusal(world.folder(files={"new.md": "New"}))


def test_a_repository_made_for_other_ends_is_left_alone(world):
    world.github.repository("Alice/demo-dist", {"thesis.tex": "Years of work"})
    assert "--repo" in world.refusal(world.folder())
    world.publish(world.folder(), "--repo", "other")
    assert world.proposed()["repository"] == "https://github.com/Alice/other"


def test_an_upload_never_overwrites_the_checkout_that_an_entry_names(world):
    world.publish(world.checkout())
    world.merge()
    assert "will not be replaced" in world.refusal(world.folder("1.1.0"))


def test_the_registrys_checks_come_before_any_call(world):
    files = {"index.ts": None, "src/main.ts": extension(["a"])}
    folder = world.folder(files=files, pi={"extensions": ["src"]}, dependencies={"left": "1"})
    said = world.refusal(folder, env={"GITHUB_TOKEN": None})
    assert all(word in said for word in ("registry-entry", "dependencies", "pack --bundle"))
    failure = world.publish(folder, "--json", code=1).json["error"]
    assert [each["rule"] for each in failure["violations"]] == ["dependencies", "registry-entry"]
    assert not world.github.calls


def test_the_index_says_which_kinds_are_taken(world):
    folder = world.folder(files={"index.ts": None, "skills/a/SKILL.md": skill("a")}, pi=None)
    assert "registry-entry" in world.refusal(folder)
    world.describe(repository="acme/registry", accepts="any")
    world.publish(folder)
    assert world.proposed()["name"] == "demo"


@pytest.mark.parametrize(
    ("manifest", "options", "word"),
    [
        ({"description": "🎉" * 251}, [], "over the limit of 500"),
        ({}, ["--version", "1 beta"], "must be a version"),
        ({"private": True}, [], '"private": true'),
    ],
)
def test_a_bad_entry_is_found_before_the_upload(world, manifest, options, word):
    assert word in world.refusal(world.folder(**manifest), *options)


@pytest.mark.parametrize(
    "options",
    [
        ["--owner", "../x"],
        ["--name", "工具"],
        ["--repo", "a/b"],
        ["--fork-of", "bob/tool"],
        ["--offline", "--owner", "alice"],
        ["--offline", "--dry-run"],
    ],
)
def test_misuse(world, options):
    assert "hint:" in world.refusal(world.folder(), *options, code=2)


def test_it_asks_first(world, box):
    folder = world.folder()
    assert "again with -y" in box.pipkg("publish", folder, code=1).err
    screen = box.terminal("publish", "-q", folder, answers=[""], code=1, env={"NO_COLOR": "1"}).out
    assert all(text in screen for text in ("index.ts", "a new public repository", "[y/N]"))
    assert "error:" not in screen
    assert list(world.github.repositories) == ["acme/registry"]
    box.terminal("publish", folder, answers=["y"])
    assert world.proposed()["name"] == "demo"


def test_a_dry_run_gives_what_is_then_submitted(world, box):
    folder, arguments = world.folder(), ("publish", "--dry-run", "--json")
    online = box.pipkg(*arguments, folder).json
    assert {request.method for request in world.github.requests} == {"GET"}
    calls, bare = len(world.github.calls), {"GITHUB_TOKEN": None}
    offline = box.pipkg(*arguments, folder, "--offline", "--owner", "Alice", env=bare).json
    assert len(world.github.calls) == calls
    assert (online["id"], online["files"]) == ("alice/demo", ["index.ts", "package.json"])
    assert json.dumps(offline).lower() == json.dumps(online).lower()
    done = world.publish(folder, "--json").json
    online["entry"]["versions"][0]["commit"] = world.github.find("Alice/demo-dist").resolve()
    assert done["entry"] == online["entry"] == world.proposed()
    assert done["pull_request"] == world.pull.url


def test_an_offline_dry_run_needs_no_index(world, box):
    world.index.unlink()
    shown = box.pipkg("publish", world.folder(), "--dry-run", "--offline", "--owner", "bob")
    assert "bob/demo 1.0.0" in shown.out
    assert "no registry index" in world.refusal(world.folder())


def test_a_dry_run_with_no_token_says_how_to_do_without(world, box):
    env = {"GITHUB_TOKEN": None, "PATH": str(write_files(box.root / "bin", {"none": ""}))}
    assert "--offline --owner LOGIN" in world.refusal(world.folder(), "--dry-run", env=env)
    assert "--offline" not in world.refusal(world.folder(), env=env)


def test_files_are_listed_as_pack_lists_them(world, box):
    folder = world.folder(files={"large.md": "x" * 5000})
    assert box.pipkg("pack", folder).out in world.publish(folder, "--dry-run").out


def test_a_large_upload_builds_its_tree_in_parts(world):
    files = {f"docs/{number}.md": str(number) for number in range(BATCH_FILES)}
    files |= {f"big/{name}.txt": name * (BATCH_BYTES * 2 // 3) for name in "ab"}
    files["big/whole.txt"] = "c" * (BATCH_BYTES + 1)
    world.publish(world.folder(files=files))

    source = world.github.find("Alice/demo-dist")
    assert set(source.paths()) == {*files, "index.ts", "package.json"}
    path = "/repos/Alice/demo-dist/git/trees"
    sent = [request.body for request in world.github.requests if request.path == path]
    assert max(map(len, sent)) < BATCH_BYTES
    assert max(len(json.loads(body)["tree"]) for body in sent) == BATCH_FILES
