import json
import os
from pathlib import Path

import pytest

from scripts import toolchain
from tests.support.builders import Executable, Link, extension, package, skill, tarball, write_files
from tests.support.scenes import MASK, OFF, install, listed, locked, stored_trees, tooled


@pytest.mark.parametrize("local", [False, True], ids=["global", "project"])
def test_a_package_is_installed_switched_and_removed(box, origin, local):
    flag = ["-l"] * local
    name = install(box, origin, package("demo"), *flag)
    link = "./pipkg/" + name.replace("/", "+")
    assert box.settings(local)["packages"] == [link, *[MASK] * local]
    assert box.pi().commands == {"demo": "1.0.0"}
    shown = listed(box, name)
    assert (shown["version"], shown["enabled"], shown["allow"]) == ("1.0.0", True, [])
    assert shown["scope"] == ("project" if local else "global")
    assert sorted(os.listdir(shown["path"])) == ["index.ts", "package.json"]
    assert locked(box, local)[name]["digest"] == shown["digest"]

    box.pipkg("disable", name)
    assert box.pi().commands == {}
    box.pipkg("enable", shown["source"])
    assert box.settings(local)["packages"][0] == link
    box.pipkg("remove", name)
    assert box.settings(local)["packages"] == []
    assert locked(box, local) == {}
    assert not (box.scope(local) / link).is_symlink()


def test_the_same_files_give_one_digest_from_every_source(box, npm, git, registry, server):
    files = package("demo", files={"bin/run": Executable("#!/bin/sh\n"), "文档/é.md": "a\r\nb\n"})
    files[".gitattributes"] = "* text eol=lf ident\n*.md export-ignore\n"
    git.repository("acme/demo").commit(files)
    registry.publish("acme/listed", files, subdir="packages/demo")
    (box.root / "demo.tgz").write_bytes(tarball(files))
    sources = [
        npm.publish(files),
        "github:acme/demo",
        "registry:acme/listed",
        write_files(box.root / "folder", files),
        box.root / "demo.tgz",
        server.reply("/files/demo.tgz", tarball(files)),
    ]
    assert len({box.pipkg("check", source, "--json").json["digest"] for source in sources}) == 1


def test_stored_files_are_read_only_and_keep_the_executable_bit(box, origin):
    name = install(box, origin, package("demo", files={"bin/run": Executable("#!/bin/sh\n")}))
    folder = Path(listed(box, name)["path"])
    modes = {p: (folder / p).stat().st_mode & 0o777 for p in (".", "bin", "bin/run", "index.ts")}
    assert modes == {".": 0o555, "bin": 0o555, "bin/run": 0o555, "index.ts": 0o444}


def test_a_refusal_lists_everything_and_changes_nothing(box, origin):
    marker = box.root / "ran"
    files = package(
        "demo",
        files={"link.md": Link("index.ts")},
        dependencies={"left-pad": "1"},
        scripts={"postinstall": f"touch {marker}", "prepare": "tsc", "test": "vitest"},
    )
    refusal = box.pipkg("install", origin.publish(files), "-y", "--json", code=1)
    [problem] = refusal.json["problems"]
    rules = [violation["rule"] for violation in problem["violations"]]
    assert rules == ["dependencies", "install-script", "install-script", "symlink"]
    assert refusal.err.count("fix: ") == 3
    offered = "--allow dependencies,install-script,symlink" in refusal.err
    assert offered == (origin.kind != "registry")
    assert (box.snapshot(), stored_trees(box), marker.exists()) == ({}, [], False)


def test_one_bad_source_stops_the_whole_command(box, npm):
    box.pipkg("install", npm.publish(package("good")), "npm:missing", code=1)
    assert box.snapshot() == {}


def test_a_dry_run_prints_the_plan_and_changes_nothing(box, origin):
    files = package("demo")
    source, name = origin.publish(files), origin.name(files)
    plan = box.pipkg("install", source, "--dry-run", "-l")
    assert plan.out.startswith(f"Would install {name} 1.0.0")
    assert (box.snapshot(), stored_trees(box)) == ({}, [])
    box.pipkg("install", source)
    before = box.snapshot()
    for command in ("disable", "remove"):
        assert box.pipkg(command, name, "--dry-run").out.startswith(f"Would {command} {name}")
    assert box.snapshot() == before


def test_offline_installs_only_what_was_installed_before(box, remote_origin):
    source = remote_origin.publish(package("demo"))
    assert "--offline" in box.pipkg("install", source, "--offline", code=1).err
    box.pipkg("install", source)
    remote_origin.publish(package("demo", "2.0.0"))
    box.pipkg("install", source, "-l", "--offline")
    assert [each["version"] for each in locked(box, local=True).values()] == ["1.0.0"]


def test_installing_again_changes_no_file(box, origin):
    source = origin.publish(package("demo"))
    box.pipkg("install", source, "-l")
    files = [box.settings_path(True), box.scope(True) / "pipkg.lock"]
    before = [(path.stat().st_ino, path.stat().st_mtime_ns) for path in files]
    box.pipkg("install", source, "-l")
    assert [(path.stat().st_ino, path.stat().st_mtime_ns) for path in files] == before


def test_committed_files_hold_nothing_of_this_machine(box, origin):
    install(box, origin, package("demo"), "-l")
    status = box.run("git", "status", "--porcelain", "--untracked-files=all", ".pi").out
    assert status.split() == ["??", ".pi/pipkg.lock", "??", ".pi/settings.json"]
    text = (box.scope(True) / "pipkg.lock").read_text() + box.settings_path(True).read_text()
    assert str(box.root) not in text
    assert ("127.0.0.1" in text) == (origin.kind == "registry")


def test_no_enable_stages_a_package(box, npm):
    staged = box.pipkg("install", npm.publish(package("demo")), "--no-enable")
    assert "pipkg enable demo" in staged.err
    assert box.settings()["packages"] == [{"source": "./pipkg/demo", **OFF}]
    assert box.pi().commands == {}


def test_a_terminal_is_asked_first(box, npm):
    source = npm.publish(package("demo"))
    assert "/demo" in box.terminal("install", source, answers=["n"], code=1).out
    assert box.snapshot() == {}
    box.terminal("install", source, answers=[""])
    box.terminal("install", source, "-l", "-y")
    assert len(box.pipkg("list", "--json").json) == 2


def test_another_source_cannot_claim_an_installed_name(box, npm, git):
    box.pipkg("install", npm.publish(package("demo")))
    for repository, name in (("acme/one", "demo"), ("acme/two", "DEMO")):
        git.repository(repository).commit(package(name, "2.0.0"))
        assert "--name" in box.pipkg("install", f"github:{repository}", code=1).err
    box.pipkg("install", "github:acme/one", "--name", "other")
    assert {n: p["version"] for n, p in listed(box).items()} == {"demo": "1.0.0", "other": "2.0.0"}
    box.pipkg("remove", "git@github.com:acme/one.git")
    assert list(listed(box)) == ["demo"]


@pytest.mark.parametrize("name", ["../up", ".mask", "a/b/c", "con", "a+b", "a b"])
def test_a_name_that_is_no_plain_link_is_refused(box, name):
    write_files(box.project / "p", package("demo"))
    box.pipkg("install", "./p", f"--name={name}", code=1)
    assert box.snapshot() == {}


def test_a_project_takes_local_sources_from_its_own_repository_only(box):
    outside = write_files(box.root / "outside", package("demo"))
    (box.project / "way-out").symlink_to(outside)
    for source in (outside, "./way-out"):
        assert "outside this project" in box.pipkg("install", "-l", source, code=1).err


BARE = {
    "index": {"index.ts": extension(["demo"]), "helper.ts": "export const x = 1;\n"},
    "main": {
        "package.json": '{"main": "dist/main.js"}',
        "dist/main.js": "module.exports = (pi) => "
        "pi.registerCommand('demo', {description: 'demo', handler() {}});",
    },
    "metadata-only": {
        "package.json": '{"pi": {"image": "a.png"}}',
        "extensions/a.ts": extension(["demo"]),
    },
    "declarations": {"extensions/a.ts": extension(["demo"]), "extensions/a.d.ts": "export {};\n"},
    "byte-order-mark": {
        "package.json": '\ufeff{"pi": {"extensions": ["src/m.ts"]}}',
        "src/m.ts": extension(["demo"]),
    },
    "globstar": {
        "package.json": '{"pi": {"extensions": ["**/*.ext.ts"]}}',
        "a/b.ext.ts": extension(["demo"]),
    },
}


@pytest.mark.parametrize("layout", BARE)
def test_a_package_that_pi_would_miss_gets_a_manifest_in_a_view(box, git, layout):
    git.repository("acme/bare").commit(BARE[layout])
    box.write_settings({"packages": [{"source": "git:github.com/acme/bare", "note": 1}]})
    box.pipkg("install", "github:acme/bare")
    for version in (toolchain.PI_VERSION, toolchain.OLD_PI_VERSION):
        assert box.pi(version=version).commands == {"demo": "demo"}
    stored = Path(listed(box, "bare")["path"])
    files = {p.relative_to(stored).as_posix(): p for p in stored.rglob("*") if p.is_file()}
    assert {name: path.read_text() for name, path in files.items()} == BARE[layout]
    code = next(name for name in files if name != "package.json")
    assert files[code].samefile(box.agent / "pipkg/bare" / code)


def test_single_files_and_skill_folders_load_and_can_be_switched_off(box, git):
    write_files(box.project, {"my tool.ts": extension(["demo"])})
    git.repository("acme/skills").commit(
        {"a/SKILL.md": skill("a"), "b/c/SKILL.md": skill("c"), "README.md": "#"}
    )
    box.pipkg("install", "my tool.ts", "github:acme/skills")
    loaded = box.pi()
    assert (list(loaded.commands), sorted(loaded.skills)) == (["demo"], ["a", "c"])
    box.pipkg("disable", "my-tool", "skills")
    loaded = box.pi()
    assert (loaded.commands, loaded.skills) == ({}, {})


def test_an_untrusted_project_is_pointed_out(box, npm):
    source = npm.publish(package("demo"))
    assert "does not trust" in box.pipkg("install", "-l", source).err
    assert box.pi(approve=False).commands == {}
    box.trust(box.root)
    assert "trust" not in box.pipkg("install", "-l", source).err
    assert box.pi(approve=False).commands == {"demo": "1.0.0"}


def test_npm_needs_neither_node_nor_git(box, npm):
    only_pipkg = box.env["PATH"].split(os.pathsep)[0]
    box.pipkg("install", "-l", npm.publish(tooled("demo")), env={"PATH": only_pipkg})
    assert json.loads(box.settings_path(True).read_text())["packages"][0] == "./pipkg/demo"


def test_filters_cannot_bring_in_code_that_the_manifest_leaves_out(box, npm):
    files = {"s/SKILL.md": skill("s"), "extensions/x.ts": extension(["unscanned"])}
    box.pipkg("install", npm.publish(package("demo", files=files, pi={"skills": ["s"]})))
    for filters in ({"themes": []}, {"extensions": ["*.ts"]}):
        box.write_settings({"packages": [{"source": "./pipkg/demo", **filters}]})
        loaded = box.pi()
        assert (loaded.commands, list(loaded.skills)) == ({}, ["s"])


def test_a_repository_is_not_installed_again_beside_its_registry_entry(box, registry):
    registry.publish("acme/demo", package("demo"))
    box.pipkg("install", "registry:acme/demo")
    assert "already installed as acme/demo" in box.pipkg("install", "github:acme/demo", code=1).err
