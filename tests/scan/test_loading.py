"""The scan refuses what stops real Pi, and nothing else."""

import json

import pytest

from pipkg.package.waivers import LOAD_RULES
from scripts import toolchain
from tests.support import pi
from tests.support.builders import write_files

FACTORY = "\nexport default function () {}\n"
VALUE = "export const a = 1"
CONFLICT = "<<<<<<< ours\nconst a = 1\n=======\nconst a = 2\n>>>>>>> theirs\n"


def importing(specifier, files=None):
    return {"index.ts": f'import "{specifier}"' + FACTORY} | (files or {})


def manifest(**fields):
    return {"package.json": json.dumps(fields | {"pi": {"extensions": ["index.ts"]}})}


LOADS = [
    {"index.ts": code + FACTORY}
    for code in (
        'import type { A } from "absent"; import { type B } from "absent"',
        'import { A } from "absent"; let a: A; type B = typeof A; const f = (A) => A',
        'import * as A from "absent"; let a: A.B; class C implements A.D {}',
        'export type { A } from "absent"; export { type B } from "absent"',
        'try { require("absent") } catch {}; try { await import("absent") } catch {}',
        'await import("absent").catch(() => {}); if (process.env.NO) require("absent")',
        'const later = () => import("absent"); class A { b = require("absent") }',
        '// import "absent"\nconst a = `import "absent"`',
        'import "node:test"; import "fs/promises"; import "@sinclair/typebox/value"',
    )
] + [
    importing("./a.js", files={"a.ts": VALUE}),
    importing("./a.mjs", files={"a.mts": VALUE}),
    importing("./a", files={"a/index.ts": VALUE}),
    importing("./a", files={"a.json": "{}"}),
    importing("./a", files={"a/package.json": '{"main": "b.js"}', "a/b.js": ""}),
    importing("#x/a", files={"lib/a.ts": VALUE} | manifest(imports={"#x/*": "./lib/*.ts"})),
    importing("me/a", files={"b.ts": VALUE} | manifest(name="me", exports={"./a": "./b.ts"})),
    importing("lib", files={"node_modules/lib/index.js": ""}),
    {"index.ts": 'import { A } from "./a"; let a: A' + FACTORY, "a.ts": 'import "absent"'},
    {"index.ts": 'const f = () => import("./a")' + FACTORY, "a.ts": 'import "absent"'},
    {"index.ts": 'export default () => { if (1) return; require("absent") }'},
    {"index.ts": "const f = () => {}; export { f as default }"},
    {"index.ts": 'export { default } from "./a"', "a.ts": FACTORY},
    {"index.ts": "export\ndefault\nasync function () {}"},
    {"index.ts": "export = () => {}"},
    {"index.js": "module.exports = () => {}"},
    {"index.ts": "module.exports = { __esModule: true, default() {} }"},
    {"index.ts": "exports.__esModule = true; exports.default = () => {}"},
    {"index.js": "module.exports = () => {}; module.exports.a = {}"},
    {"index.js": "module.exports = () => {}; 0 && (module.exports = { a })"},
    {
        "index.js": 'Object.defineProperty(exports, "__esModule", { value: true });'
        "exports.default = () => {}"
    },
    {"index.ts": "const a = { b() {} }; export default a.b"},
    {"index.ts": "let a: any = {}; a = () => {}; export default a"},
    {"index.ts": "var a: any = {}; a = () => {}; export default a"},
    {"index.ts": "const a: any = { b: 1 }; a.b = () => {}; export default a.b"},
    {"index.ts": "const a: any = {}; a.default = () => {}; export default a"},
    {"index.ts": "export default Object.assign(() => {}, { a: 1 })"},
    {"index.ts": "function A() { return () => {} }; export default new A()"},
    {"index.ts": "#!/usr/bin/env node" + FACTORY},
    {"index.ts": "const a = `\n<<<<<<< ours`; export type * from 'absent'" + FACTORY},
    {"index.ts": 'const f = () => import("./a")' + FACTORY, "a.ts": CONFLICT},
    {"index.ts": 'const f = () => import("./a.md")' + FACTORY, "a.md": "# A"},
    {"index.ts": 'require("./a.txt")' + FACTORY, "a.txt": ""},
    importing("data:text/javascript,1"),
]
STOPS = [
    ("unresolved-import", files)
    for files in (
        importing("absent"),
        importing("typebox/type"),
        importing("./a.jsx", files={"a.jsx": VALUE}),
        importing("./a.ts", files={"a.js": ""}),
        importing("./a", files={"a.ts": '\nexport * from "./absent"'}),
        importing("absent", files=manifest(optionalDependencies={"absent": "1"})),
        {"index.js": 'import { a } from "absent"' + FACTORY},
        {"index.ts": 'import { a } from "absent"; const f = () => ({ a })' + FACTORY},
        {"index.ts": 'const { a } = require("absent")' + FACTORY},
        {"index.ts": 'export default async function () { await import("absent") }'},
    )
] + [
    ("unresolved-import", importing("./a.css", files={"a.css": "a { color: red }"})),
    (
        "unresolved-import",
        {"index.ts": 'import "./a.md" with { type: "text" }' + FACTORY, "a.md": "# A"},
    ),
    ("broken-module", {"index.ts": FACTORY.encode("utf-16")}),
    ("broken-module", {"index.ts": "\ufeff#!/usr/bin/env node" + FACTORY}),
    ("broken-module", importing("./a", files={"a.ts": CONFLICT})),
    ("no-factory", {"index.ts": "export default { activate() {} }"}),
    ("no-factory", {"index.ts": "const a = { activate() {} }; export default a"}),
    ("no-factory", {"index.ts": "export default class A {}"}),
    ("no-factory", {"index.js": "module.exports = { activate() {} }"}),
    ("no-factory", {"index.js": "exports.activate = () => {}"}),
    ("no-factory", {"index.ts": VALUE}),
    ("no-factory", {"index.js": "// export default"}),
    ("no-factory", {"index.ts": 'export * from "./a"', "a.ts": FACTORY}),
]


def refusals(report):
    return [v.rule for v in report.violations if v.rule in LOAD_RULES]


def test_what_pi_loads_is_not_refused(box, inspect):
    arguments = []
    for number, files in enumerate(LOADS):
        report = inspect(files)
        assert not refusals(report), files
        [entry] = report.resources.extensions
        arguments += ["-e", write_files(box.root / str(number), files) / entry]
    box.pi(*arguments)


def test_what_stops_pi_is_refused(box, inspect, monkeypatch):
    monkeypatch.setattr("pipkg.package.scan.modules.PARSE_ALL_BYTES", 0)
    paths = []
    for number, (rule, files) in enumerate(STOPS):
        report = inspect(files)
        assert refusals(report) == [rule], files
        paths.append(write_files(box.root / str(number), files) / report.resources.extensions[0])
    arguments = [part for path in paths for part in ("-e", path)]
    result = box.run(toolchain.pi(), *pi.ARGUMENTS, *arguments, code=1)
    assert [path for path in paths if f'extension "{path}"' not in result.err] == []


@pytest.mark.parametrize("specifier", ["lib", "lib/sub"])
def test_a_declared_dependency_resolves(inspect, specifier):
    assert not refusals(inspect(importing(specifier, files=manifest(dependencies={"lib": "1"}))))


def test_the_refusal_names_the_line(inspect):
    [violation] = inspect('\n\nimport "absent"' + FACTORY).violations
    assert violation.message.startswith("line 3: `absent` ")
