import json
import os

import pytest

from pipkg.author.mirrors import find_mirrors
from pipkg.package.tree import File, Tree
from scripts import toolchain
from tests.support.builders import Executable, Link, extension, package, skill, write_files

LONG = "docs/" + "很长的名字" * 12 + ".md"
EXTRAS = {"run.sh": Executable("#!/bin/sh\n"), LONG: "long", ".gitignore": ".env\n"}


@pytest.fixture
def demo(box):
    left_out = {".env": "SECRET=1", "node_modules/x/index.js": ""}
    return write_files(box.project / "demo", package("@acme/demo", files=EXTRAS | left_out))


def digest(box, source):
    return box.pipkg("check", source, "--json").json["digest"]


@pytest.mark.parametrize("out", [None, "other.tar.gz", "plain.tar", "deep/folder"])
def test_the_output_is_exactly_the_tree(box, demo, out):
    packed = box.pipkg("pack", "demo", "--json", *(["--out", out] if out else [])).json

    assert packed["path"] == str(box.project / (out or "acme-demo-1.0.0.tgz"))
    assert sorted(packed["files"]) == sorted([*EXTRAS, "index.ts", "package.json"])
    assert digest(box, packed["path"]) == digest(box, demo) == packed["digest"]
    assert os.path.isdir(packed["path"]) == (out == "deep/folder")
    box.pipkg("install", packed["path"])
    assert box.pipkg("list", "--json").json[0]["digest"] == packed["digest"]
    assert list(box.pi().commands) == ["demo"]


def test_publish_takes_the_tarball_as_it_takes_the_folder(box, registry):
    box.pipkg("init", "demo")
    packed = box.pipkg("pack", "demo", "--json").json

    words = ["--dry-run", "--offline", "--owner", "acme", "--json"]
    assert box.pipkg("publish", packed["path"], *words).json["files"] == list(packed["files"])


def test_it_lists_the_files_and_npm_takes_the_tarball(box, demo):
    result = box.pipkg("pack", "demo")
    assert "     10 B  run.sh\n" in result.out
    assert result.err.endswith(f"\n  digest {digest(box, demo)}\n")

    other = write_files(box.root / "user", {"package.json": "{}"})
    tarball = box.project / "acme-demo-1.0.0.tgz"
    box.run(toolchain.npm(), "install", "--offline", "--no-audit", tarball, cwd=other)
    assert (other / "node_modules/@acme/demo" / LONG).read_text() == "long"


def test_the_tarball_does_not_depend_on_times_or_modes(box, demo):
    box.pipkg("pack", "demo", "--out", "first.tgz")
    os.utime(demo / "index.ts", (1, 1))
    (demo / "index.ts").chmod(0o600)
    box.pipkg("pack", "demo", "--out", "second.tgz", env={"TZ": "Asia/Tokyo"})

    assert (box.project / "first.tgz").read_bytes() == (box.project / "second.tgz").read_bytes()


def test_earlier_outputs_are_never_packed(box, demo):
    write_files(demo, {"fixture.tgz": "the author's own"})
    before = digest(box, demo)
    write_files(demo, {"acme-demo-0.9.0.tgz": "from another machine"})

    for words in ([], [], ["--out", "build"], ["--out", "build"], ["--out", "x.tgz"], []):
        assert box.pipkg("pack", "--json", *words, cwd=demo).json["digest"] == before


def test_only_an_untouched_output_folder_is_replaced(box, demo):
    box.pipkg("pack", "demo", "--out", "build")
    (demo / "run.sh").unlink()
    box.pipkg("pack", "demo", "--out", "build")
    assert not (box.project / "build/run.sh").exists()

    write_files(box.project / "build", {".git/HEAD": "mine"})
    for out in ("build", "demo", "demo/docs", "demo/index.ts"):
        assert "did not put there" in box.pipkg("pack", "demo", "--out", out, code=1).err
    assert (box.project / "build/.git/HEAD").read_text() == "mine"
    assert (demo / LONG).exists()


def test_a_package_that_breaks_rules_is_not_written(box):
    files = package("demo", files={"link": Link("index.ts")}, dependencies={"left": "1"})
    write_files(box.project / "demo", files)

    error = box.pipkg("pack", "demo", "--json", code=1).json["error"]
    assert [violation["rule"] for violation in error["violations"]] == ["dependencies", "symlink"]
    assert not list(box.project.glob("*.tgz"))


def test_a_name_or_version_cannot_steer_the_output(box):
    write_files(box.project / "demo", package("../../up", "../1"))
    assert box.pipkg("pack", "demo", "--json").json["path"] == str(box.project / "demo-..-1.tgz")


LOADED = {
    "index.ts": 'import "./lib/a.ts";\n' + extension(["demo"]),
    "lib/a.ts": 'import data from "./deep/data.json";\nconsole.log(data);\n',
    "lib/deep/data.json": "{}",
    "skills/tidy/SKILL.md": skill("tidy"),
}


@pytest.mark.parametrize(
    ("fields", "ignores"),
    [
        ({"files": ["index.ts", "lib/", "./skills"]}, {".npmignore": "lib\n"}),
        ({"files": ["*.ts", "lib/*"]}, {}),
        ({"files": ["**/*.ts", "skills/**"]}, {}),
        ({"files": ["lib", "!lib/deep"], "main": "./index.ts"}, {}),
        ({"files": ["lib", "!*.json"], "main": "index.ts"}, {}),
        ({"files": ["lib"]}, {"lib/.npmignore": "a.ts\n"}),
        ({}, {".npmignore": "*.MD\r\ndeep/\r\n"}),
        ({}, {".npmignore": "*.ts\n!index.ts\n", "lib/.npmignore": "!a.ts\n"}),
        ({}, {".gitignore": "deep\n"}),
        ({}, {".gitignore": "deep\n", ".npmignore": "skills\n"}),
        ({"files": ["lib"]}, {".gitignore": "deep\n", "lib/.gitignore": "a.ts\n"}),
    ],
)
def test_it_warns_of_what_real_npm_would_leave_out(box, fields, ignores):
    pi = {"extensions": ["./index.ts"], "skills": ["./skills"]}
    manifest = json.dumps({"name": "demo", "version": "1.0.0", "pi": pi, **fields})
    files = LOADED | ignores | {"unused.ts": "", "package.json": manifest}
    folder = write_files(box.project / "demo", files)

    box.run("git", "add", "--force", "demo")
    [listing] = json.loads(box.run(toolchain.npm(), "pack", "--dry-run", "--json", cwd=folder).out)
    dropped = LOADED.keys() - {file["path"] for file in listing["files"]}
    warnings = box.pipkg("pack", "demo", "--json").json["warnings"]
    assert {warning["path"] for warning in warnings} == dropped


def test_it_warns_of_a_secret_which_npm_itself_would_not_pack(box, demo):
    token = "aB3" * 10
    write_files(demo, {".npmrc": f"//registry.npmjs.org/:_authToken={token}\n"})

    said = box.pipkg("pack", "demo").err
    assert "warning: .npmrc: line 1 holds what looks like an npm password or token" in said
    assert token not in said


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("package-lock.json", '{"resolved": "%s/@a/b/1.0.0/0f", "url": "https://fund.test/a"}'),
        ("yarn.lock", 'ms@^2:\r\n  resolved "%s/ms/-/ms-2.1.3.tgz#0f"\r\n'),
        ("pnpm-lock.yaml", "resolution: {integrity: sha512-0f, tarball: %s/ms/-/ms-2.1.3.tgz}"),
        ("skills/a/bun.lock", '"ms": ["ms@2.1.3", "%s/ms/-/ms-2.1.3.tgz", {}]'),
        (".npmrc", "@acme:registry = %s/"),
    ],
)
def test_a_file_that_names_a_mirror_gets_a_warning(name, text):
    def warnings(address):
        return list(find_mirrors(Tree({name: File.of((text % address).encode())})))

    assert warnings("https://registry.npmjs.org") == []
    [advice] = warnings("http://me:pw@npm.corp.test:8080")
    assert advice.message.startswith("names npm.corp.test:8080, which is not npm's registry.")
