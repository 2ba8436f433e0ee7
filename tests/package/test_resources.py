"""Discovery is compared with real Pi's, on written layouts, random ones and Pi's own examples."""

import json
import random
from pathlib import Path

import pytest

from pipkg.package.manifest import read_manifest
from pipkg.package.resources import Finder, discover
from pipkg.package.tree import File, Tree
from scripts import toolchain
from tests.support.builders import extension, write_files

PI = toolchain.pi_package()
FILES = """
index.ts index.js a.ts README.md SKILL.md .hidden/x.ts src/index.ts src/a.ts src/a.test.ts src/b.mjs
src/deep/index.js src/deep/er/index.ts extensions/a.ts extensions/B.js extensions/c.mjs
extensions/.d.js extensions/sub/index.ts extensions/sub/other.ts extensions/two/index.js
extensions/none/a.ts extensions/node_modules/index.ts skills/top.md skills/a/SKILL.md
skills/a/inner/SKILL.md skills/g/b/SKILL.md skills/g/loose.md skills/.x/SKILL.md prompts/p.md
prompts/n/q.md prompts/n/Draft.md prompts/r.txt themes/t.json themes/d/u.json
""".split()  # noqa: SIM905
ENTRIES = """
. ./ index.ts ./a.ts src src/ ./src/deep src/b.mjs .hidden/x.ts .hidden .hidden/*.ts missing.ts *.ts
src/*.ts src/**/*.ts src/*/index.?s {a,index}.ts {src,extensions}/*.ts extensions extensions/*
extensions/*/ ./skills skills/* skills/** skills/a prompts prompts/*.md themes themes/**/*.json
!*.test.ts !src/** !a.ts !./a.ts !skills/a !b !**/n/* +src/a.test.ts -index.ts -./src/a.ts -skills/a
""".split()  # noqa: SIM905
IGNORES = [
    "a.ts",
    "b.js",
    "sub/",
    "/sub",
    "*.md",
    "!p.md",
    "n/",
    "!n/q.md",
    "draft.md",
    "*",
    "!*/",
    "# a",
    "g/**",
    "SKILL.md",
    "*/q.md",
]
KINDS = ("extensions", "skills", "prompts", "themes")


def with_pi(box, folders):
    script = Path(__file__).with_name("resolve_with_pi.mjs")
    return box.run("node", script, PI, *folders, cwd=box.tmp).json


def with_pipkg(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    tree = Tree({p.relative_to(folder).as_posix(): File.of(p.read_bytes()) for p in paths})
    resources, pi_finds = discover(Finder(tree), read_manifest(tree))
    return resources.by_kind(), pi_finds


def random_layout(chance):
    files = dict.fromkeys(chance.sample(FILES, chance.randint(8, len(FILES))), "")
    if chance.random() < 0.7:
        kinds = chance.sample(KINDS, chance.randint(1, 4))
        pi = {kind: chance.sample(ENTRIES, chance.randint(0, 5)) for kind in kinds}
        files["package.json"] = json.dumps({"pi": pi})
    if chance.random() < 0.3:
        files["extensions/sub/package.json"] = '{"pi": {"extensions": ["./other.ts", "gone.ts"]}}'
    for folder in chance.sample(
        ["", "extensions/", "skills/", "skills/g/", "prompts/", "prompts/n/"], 2
    ):
        name = chance.choice([".gitignore", ".ignore", ".fdignore"])
        files[folder + name] = "\r\n".join(chance.sample(IGNORES, 3))
    return files


def test_random_layouts_agree_with_pi(box):
    layouts = [random_layout(random.Random(seed)) for seed in range(400)]
    folders = [write_files(box.root / f"layout-{n}", files) for n, files in enumerate(layouts)]
    compared = 0
    for folder, files, theirs in zip(folders, layouts, with_pi(box, folders), strict=True):
        ours, pi_finds = with_pipkg(folder)
        if pi_finds in ("always", "today"):
            assert ours == theirs, {path: text for path, text in files.items() if text}
            compared += 1
    assert compared > 350


def test_pi_s_examples_agree_with_pi(box):
    examples = PI / "examples" / "extensions"
    # As one package whose manifest lists the folder, and each example with a manifest alone.
    copies = {
        p.relative_to(examples.parent).as_posix(): p.read_bytes()
        for p in examples.rglob("*")
        if p.is_file()
    }
    folders = [
        write_files(box.root / "all", copies),
        *(p.parent for p in examples.glob("*/package.json")),
    ]
    found = with_pi(box, folders)
    assert len(found[0]["extensions"]) > 60
    assert [with_pipkg(folder)[0] for folder in folders] == found


@pytest.mark.parametrize(
    "present",
    [
        ["index.js", "index.ts", "lib/main.js"],
        ["index.mjs", "index.ts"],
        ["index.ts", "lib/main.js"],
        ["lib/main.js"],
    ],
)
def test_a_folder_as_a_module_is_the_file_that_pi_runs(box, present):
    files = {
        path: "export default"
        + extension({"from": path}).partition("default")[2].replace(": ExtensionAPI", "")
        for path in present
    }
    folder = write_files(box.root / "module", files | {"package.json": '{"main": "./lib/main"}'})
    assert with_pipkg(folder)[0]["extensions"] == [box.pi("-e", folder).commands["from"]]
