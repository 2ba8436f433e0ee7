import json
import os
import shutil

import pytest

from pipkg.author.programs import ESBUILD, this_platform
from scripts import toolchain
from tests.support.builders import extension, package, skill, write_files
from tests.support.programs import offer_program


def library(name, code, version="1.0.0", files=None, **fields):
    files = {"index.ts": None, "index.js": code, "LICENSE": f"{name}'s terms"} | (files or {})
    return package(name, version, files, pi=None, license="ISC", **fields)


def describing(name, expression, imports):
    """An extension whose command's description is the value of the expression."""
    options = f"{{ description: {expression}, handler: async () => {{}} }}"
    return f"{imports}\n" + extension(body=f'pi.registerCommand("{name}", {options});')


SHOUT = library("shout", "module.exports = (text) => text.toUpperCase();")
LOUD = describing("demo", 'shout("hi")', 'import shout from "shout";')


@pytest.fixture
def bundle(box, npm):
    offer_program(npm, ESBUILD)

    def run(files, code=0, out="out"):
        write_files(box.project / "demo", files)
        return box.pipkg("pack", "demo", "--bundle", "--out", out, "--json", code=code).json

    return run


def test_a_bundle_keeps_the_rules_and_loads(box, npm, bundle):
    marker = box.root / "script-ran"
    code = (
        'const { Type } = require("typebox"), { sep } = require("path");\n'
        'module.exports = (text) => require("shout")(text) + sep + Type.String().type;'
    )
    npm.publish(SHOUT)
    npm.publish(library("outer", code, dependencies={"shout": "1"}))
    entry = describing("demo", 'outer("hi")', 'import outer from "outer";')
    manifest = {
        "name": "demo",
        "files": ["README.md"],
        "dependencies": {"outer": "^1", "typebox": "*"},
        "scripts": {"prepare": f"touch {marker}", "test": "true"},
    }

    packed = bundle({"index.ts": entry, "package.json": json.dumps(manifest)})

    assert (packed["bundled"], packed["warnings"]) == (["outer@1.0.0", "shout@1.0.0"], [])
    assert not marker.exists()
    assert sorted(os.listdir(box.project / "demo")) == ["index.ts", "package.json"]
    manifest = json.loads((box.project / "out/package.json").read_bytes())
    assert manifest["peerDependencies"] == {"typebox": "*"}
    assert "shout's terms" in (box.project / "out/THIRD-PARTY-NOTICES.txt").read_text()
    check = box.pipkg("check", "./out", "--publish", "--json").json
    assert (check["digest"], check["registers"]["commands"]) == (packed["digest"], ["demo"])
    box.pipkg("install", "./out")
    for version in (toolchain.PI_VERSION, toolchain.OLD_PI_VERSION):
        assert box.pi(version=version).commands == {"demo": "HI/string"}


def test_several_entries_still_find_their_own_files(box, npm, bundle):
    npm.publish(SHOUT)
    reading = 'import { readFileSync as read } from "node:fs"; import shout from "shout";'
    by_url = 'shout(read(new URL("./word.txt", import.meta.url), "utf8"))'
    by_folder = 'read(__dirname + "/word.txt", "utf8") + " import.meta.url"'
    files = {
        "index.ts": None,
        "extensions/a #1/index.ts": describing("a", by_url, reading),
        "extensions/a #1/word.txt": "first",
        "extensions/b.ts": describing("b", by_folder, reading),
        "extensions/c.js": 'module.exports = (pi) => pi.registerCommand("c", { handler() {} });',
        "extensions/word.txt": "second",
        "skills/tidy/SKILL.md": skill("tidy"),
    }
    packed = bundle(package("demo", files=files, pi=None, dependencies={"shout": "1"}), out="b.tgz")

    check = box.pipkg("check", packed["path"], "--publish", "--json").json
    assert check["resources"]["extensions"] == ["index.ts"]
    assert check["registers"]["commands"] == ["a", "b", "c"]
    box.pipkg("install", packed["path"])
    loaded = box.pi()
    assert loaded.commands == {"a": "FIRST", "b": "second import.meta.url", "c": ""}
    assert list(loaded.skills) == ["tidy"]


def test_the_authors_node_modules_is_used_while_it_fits(box, npm, bundle):
    files = package("demo", files={"index.ts": LOUD}, dependencies={"shout": "^1"})
    write_files(box.project / "demo/node_modules/shout", SHOUT)
    from_checkout = bundle(files)
    assert from_checkout["bundled"] == ["shout@1.0.0"]

    npm.publish(SHOUT)
    npm.publish(library("shout", "module.exports = String;", "2.0.0"))
    newer = package("demo", files={"index.ts": LOUD}, dependencies={"shout": "^2"})
    assert bundle(newer)["bundled"] == ["shout@2.0.0"]

    (box.project / "demo/node_modules").rename(box.root / "moved")
    assert bundle(files)["digest"] == from_checkout["digest"]


def test_dependencies_come_from_where_the_folder_s_npmrc_says(box, npm, proxy, bundle):
    npm.publish(library("@acme/shout", "module.exports = String;"))
    own = proxy(npm.url)
    files = {
        "index.ts": LOUD.replace('"shout"', '"@acme/shout"'),
        ".npmrc": f"@acme:registry={own.url}/\n",
    }
    packed = bundle(package("demo", files=files, dependencies={"@acme/shout": "1"}))

    assert packed["bundled"] == ["@acme/shout@1.0.0"]
    assert any("shout" in request.path for request in own.requests)


def test_what_stays_unresolved_is_named(box, npm, bundle):
    code = (
        'exports.data = () => require("fs").readFileSync(__dirname + "/data.bin");\n'
        'exports.faster = () => require("accelerator");\n'
        "exports.plugin = (name) => require(name);\n"
    )
    npm.publish(SHOUT)
    npm.publish(library("odd", code))
    imports = (
        'import odd from "odd"; import { createRequire } from "node:module";\n'
        "const load = createRequire(import.meta.url);\n"
        'export const late = () => [odd, load("shout"), load("./package.json"), "./worker.js"];'
    )
    files = {
        "index.ts": describing("demo", '"fine"', imports),
        "worker.js": 'require("shout");',
        "test.js": 'require("shout");',
    }
    packed = bundle(package("demo", files=files, dependencies={"odd": "1", "shout": "1"}))

    assert {(w["path"], w["line"], w["message"].split(",")[0]) for w in packed["warnings"]} == {
        ("node_modules/odd/index.js", None, "may look for files beside itself"),
        ("node_modules/odd/index.js", 2, "loads `accelerator`"),
        ("node_modules/odd/index.js", 3, "loads a module by a computed name"),
        ("index.ts", 3, "loads `shout`"),
        ("worker.js", None, "runs outside the bundle"),
    }


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (package("demo", files={"index.ts": LOUD}), "index.ts imports `shout`"),
        (package("demo", files={"index.ts": "export default ("}), "index.ts:1:16"),
        (package("demo", scripts={"postinstall": "make"}), "install-script"),
        ({"skills/tidy/SKILL.md": skill("tidy")}, "no extension to bundle"),
    ],
)
def test_a_bundle_that_would_not_work_is_not_written(box, bundle, files, said):
    assert said in json.dumps(bundle(files, code=1)["error"])
    assert not (box.project / "out").exists()


@pytest.mark.parametrize("place", ["./token.json", "../token.json"])
def test_a_file_that_is_no_part_of_the_package_is_never_folded_in(box, bundle, place):
    write_files(box.project / "demo", {place: '"secret"', "node_modules/.keep": ""})
    entry = describing("demo", "token", f'import token from "{place}";')
    files = package("demo", files={"index.ts": entry, ".gitignore": "token.json\n"})

    assert bundle(files, code=1)["error"]["message"].endswith(place.removeprefix("./"))


def test_a_real_package_with_several_entries_loads_the_same(box, corpus):
    record = corpus["@aliou/pi-processes"]
    source = f"npm:{record['name']}@{record['version']}"
    box.pipkg("install", source, "--allow", "dependencies,install-script", "--no-enable")
    [installed] = box.pipkg("list", "--json").json
    ignore = shutil.ignore_patterns("node_modules")
    shutil.copytree(installed["path"], box.root / "checkout", ignore=ignore)

    box.pipkg("pack", box.root / "checkout", "--bundle", "--out", "out")

    loaded = box.pi("-e", "./out")
    skills = [f"skill:{name}" for name in loaded.skills]
    assert sorted([*loaded.commands, *skills]) == record["pi"]["commands"]
    assert list(loaded.tools) == record["pi"]["tools"]


def test_esbuild_is_fetched_once(box, bundle):
    bundle(package("demo"))
    assert "Fetching" not in box.pipkg("pack", "demo", "--bundle", "--offline").err


def test_an_esbuild_with_another_hash_is_not_run(box, npm):
    npm.publish(package(ESBUILD.prefix + this_platform(), ESBUILD.version))
    write_files(box.project / "demo", package("demo"))

    assert "integrity" in box.pipkg("pack", "demo", "--bundle", code=1).err
