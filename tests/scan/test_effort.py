"""Skipping modules and parsing in parts change no result, and no input overwhelms the scan."""

import os
import random
import re
import subprocess
import sys

import pytest

from bench import workloads
from bench.scan_accuracy import example_trees
from pipkg.base.concurrency import each
from pipkg.package.inspection import inspect_tree
from pipkg.package.scan import analysis, budget, modules, skim, source, values, words
from pipkg.package.tree import File, Tree

FACTORY = 'export default function (pi) { pi.registerCommand("a", {}) }\n'
STATEMENTS = [
    "// We process what we require from others, on import",
    "export const a = process /* */ .env.A",
    "export const b = process as any; b.env.B",
    "const c = fetch\nc('https://a.test')",
    'import { rm } from /* */ "fs"; rm("/a")',
    'import { rm as unused } from "fs"',
    'require ("child_process").exec("ls")',
    'const load = require; load("net").connect(1, "a.test")',
    'export const d = () => import("./m" + name)',
    'import "\\x61bsent"',
    'const e = "taken from \\"there\\""',
    'export function f(pi) { pi.on("a", f) }',
    'export function g(host) { host.exec("ls") }',
    "export const h = (c) => c.ui.setTitle('a')",
    "export const i = `\nexport const j = ${process.env.J}`",
    "/* a / b\nexport const k = process.env.K */",
    "export const l = () => fetch(URL_L)",
    'export const URL_L = "https://l.test"',
    "export function fetch() {}",
    "export const m = (async () => {}).constructor, n = import.meta.env.N",
    'export const o = (bag) => bag.host.exec("ls", [])',
    *["export const plain = [1, 2].map((n) => n + 1)"] * 12,
]
IMPORTS = [
    'import "./m#"',
    'import "./m#"\n;[1].map(f)',
    "import{g as g#}from'./m#.js'; export const use# = (x: ExtensionAPI) => g#(x)",
    'import { T# } from "./m#"; let t#: T#',
    '// import "./m#"',
    'export * from\n"./m#"',
    "export const lazy# = () => import(`./m#`)",
    'export const later# = () => import("./m#")',
    'require("./m#")',
]


def generated(seed):
    chance = random.Random(seed)

    def module():
        imports = [chance.choice(IMPORTS).replace("#", str(n)) for n in chance.sample(range(12), 2)]
        return ";\n".join([*imports, *chance.sample(STATEMENTS, 3)]) + ";\n"

    return {f"m{n}.ts": module() for n in range(12)} | {"index.ts": module() + FACTORY}


def test_the_first_pass_loses_nothing(inspect, monkeypatch):
    def reports(parse_all_bytes):
        monkeypatch.setattr(modules, "PARSE_ALL_BYTES", parse_all_bytes)
        packages = [*map(generated, range(150)), workloads.typical()]
        return [*map(inspect_tree, example_trees().values()), *map(inspect, packages)]

    skipping = reports(0)
    # Take every word for code and follow every real import, with no text search at all.
    monkeypatch.setattr(words, "_as_code", re.compile)
    monkeypatch.setattr(words, "plain_specifiers", lambda data, found: None)
    assert skipping == reports(10**9)


def test_modules_that_cannot_matter_are_not_parsed(inspect, monkeypatch):
    parsed, parts = [], source.Source.parts
    monkeypatch.setattr(
        source.Source, "parts", lambda self, to: parsed.append(self.path) or parts(self, to)
    )
    plain = "// We process what we require here.\n" + "export const a = 1;\n" * 200
    files = {f"m{n}.ts": f'import "./m{n + 1}";\n{plain}' for n in range(20)} | {"m20.ts": ""}
    inspect(files | {"index.ts": 'import "./m0";\n' + FACTORY})
    assert parsed == ["index.ts"]


def test_a_module_is_parsed_only_as_far_as_it_matters():
    head = 'import { rm } from "fs"\nexport const a = () => rm("/a")\n'
    files = {"index.ts": 'import "./a";' + FACTORY, "a.ts": head + "export let b = 1\n" * 2000}
    tree = Tree({path: File.of(text.encode()) for path, text in files.items()})
    done = analysis.Analysis(tree, ["index.ts"], [])
    assert [use.target for use in done.found.uses] == ["/a"]
    assert done.modules.sources["a.ts"].parsed_bytes == len(head)


def test_parsing_in_parts_changes_nothing(monkeypatch):
    trees = list(example_trees().values())
    whole = list(map(inspect_tree, trees))
    monkeypatch.setattr(source, "PART_BYTES", 700)
    monkeypatch.setattr(skim, "BLOCK_BYTES", 700)
    monkeypatch.setattr(budget, "KEPT_NODES", 500)
    monkeypatch.setattr(values, "_SMALL_MODULE_BYTES", 10**9)
    assert each(inspect_tree, trees, workers=4) == whole


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux uses a second process")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_second_process_changes_nothing(inspect, warnings, monkeypatch):
    monkeypatch.setattr(modules, "PARSE_ALL_BYTES", 0)
    packages = [*map(generated, range(60)), workloads.typical()]

    def results(may_fork):
        monkeypatch.setattr("pipkg.base.forking.can_fork", lambda: may_fork)
        return [*map(inspect, packages), *map(warnings, packages[-10:])]

    alone, forks, fork = results(False), [], os.fork
    monkeypatch.setattr(os, "fork", lambda: forks.append(1) or fork())
    monkeypatch.setattr(analysis, "TRACE_APART_BYTES", 1)
    assert results(True) == alone
    assert len(forks) > len(packages) // 2


def test_a_package_without_code_needs_no_parser():
    code = (
        "import sys; from pipkg.package.inspection import inspect_tree;"
        "from pipkg.package.tree import File, Tree;"
        "inspect_tree(Tree({'prompts/a.md': File.of(b'a')})); print('tree_sitter' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


PATHOLOGICAL = {
    "nested": "(" * 20_000 + "process.env.A" + ")" * 20_000,
    "unclosed": "[({" * 300_000,
    "ambiguous": "a<" * 400_000,
    "one statement": "x = [" + "1," * 2_000_000 + "]",
    "imports": "".join(f'import "./m{n}";\n' for n in range(30_000)),
    "noise": random.Random(1).randbytes(500_000).decode("latin-1"),
}


@pytest.mark.parametrize("kind", PATHOLOGICAL)
def test_a_pathological_module_is_a_gap(inspect, kind):
    report = inspect(
        {"index.ts": 'import "./a";\n' + FACTORY, "a.ts": PATHOLOGICAL[kind] + "\neval(a)"}
    )
    assert {gap.path for gap in report.scan.gaps} == {"a.ts"}
    assert report.scan.names("command") == ["a"]


def test_a_module_that_hides_the_way_to_a_finding_is_a_gap(inspect):
    between = PATHOLOGICAL["one statement"] + '\nimport "./b"'
    report = inspect({"index.ts": 'import "./a";\n' + FACTORY, "a.ts": between, "b.ts": "eval(a)"})
    assert [gap.path for gap in report.scan.gaps] == ["a.ts"]


def test_damaged_code_never_crashes_the_scan(warnings):
    chance = random.Random(1)
    texts = [tree.read(path) for tree in example_trees().values() for path in tree.files]
    texts = [text for text in texts if len(text) < 5000] + [generated(1)["index.ts"].encode()] * 20
    for _ in range(400):
        text = chance.choice(texts)
        for _ in range(3):
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice([b"", b"(", b"}", b"`", b"\xff"]) + text[at + 9 :]
        assert all(advice.path == "index.ts" for advice in warnings(text))
