"""The levels that read a package's code, and run none of it."""

import os

import pytest

from pipkg.author.programs import TYPESCRIPT
from scripts import toolchain
from tests.support.builders import extension, package, write_files
from tests.support.programs import offer_program

PI = "@earendil-works/pi-coding-agent"


@pytest.fixture
def climb(box):
    def run(level, top="", body="", files=None, env=None, **fields):
        files = {"index.ts": f"{top}\n{extension(body=body)}"} | (files or {})
        write_files(box.project / "demo", package("demo", files=files, **fields))
        result = box.pipkg("verify", "./demo", "--only", level, "--json", code=None, env=env)
        assert result.code == (result.json[level]["verdict"] == "failed"), result
        return result.json[level]

    return run


@pytest.fixture
def with_tsc(box):
    box.env["PATH"] += os.pathsep + str(toolchain.tsc().parent)


def test_public_exports_pass(climb):
    top = (
        f'import {{ defineTool as tool, Skill }} from "{PI}"; // not "{PI}/dist/cli.js"\n'
        'import { Type, StringEnum } from "@mariozechner/pi-ai";\n'
        f'export const all: [Skill?, ...unknown[]] = [, tool, Type, StringEnum, "{PI}/dist/a.js"];'
    )
    assert climb("source_contract", top)["verdict"] == "passed"


def test_each_import_that_is_not_public_is_named(climb):
    helper = (
        f'import type {{ Hidden }} from "{PI}/dist/core/extensions/types.js";\n'
        f'import {{ loadExtensionModule }} from "{PI}";\n'
        'import { compile } from "@sinclair/typebox/compiler";\n'
        f'export const late = () => import("../node_modules/{PI}/dist/config.js");\n'
        "export default [loadExtensionModule, compile];\n"
    )
    level = climb("source_contract", 'import "./helper.ts";', files={"helper.ts": helper})

    assert level["verdict"] == "failed"
    assert sorted(level["details"]) == [
        f"helper.ts:1: `{PI}/dist/core/extensions/types.js` is internal to Pi",
        f"helper.ts:2: `{PI}` does not export loadExtensionModule",
        "helper.ts:3: Pi does not provide `@sinclair/typebox/compiler`",
        f"helper.ts:4: `{PI}/dist/config.js` is internal to Pi",
    ]


def test_code_that_cannot_be_parsed_does_not_pass(climb):
    assert climb("source_contract", "const = ;")["verdict"] == "unknown"


@pytest.mark.parametrize("version", [toolchain.PI_VERSION, toolchain.OLD_PI_VERSION])
def test_every_provided_module_has_its_types(box, climb, with_tsc, version):
    top = (
        'import { readFileSync } from "node:fs";\n'
        'import { Type, StringEnum } from "@earendil-works/pi-ai";\n'
        'import { Text } from "@mariozechner/pi-tui";\n'
        'import { Value } from "@sinclair/typebox/value";\n'
        'import type { AgentTool } from "@earendil-works/pi-agent-core";\n'
        "export const all = [readFileSync, Type, StringEnum, Text, Value, {} as AgentTool];"
    )
    path = os.pathsep.join([str(toolchain.pi(version).parent), box.env["PATH"]])
    level = climb("typecheck", top, env={"PATH": path})
    assert (level["verdict"], level["details"]) == ("passed", [])


def test_type_errors_fail_whatever_the_authors_tsconfig_says(climb, with_tsc):
    files = {"tsconfig.json": '{"compilerOptions": {"strict": false}}'}
    level = climb("typecheck", "export const f = (x) => x;", "pi.registerComand('x');", files)

    assert level["verdict"] == "failed"
    assert [line.split(": ")[:2] for line in level["details"]] == [
        ["index.ts:1", "TS7006"],
        ["index.ts:5", "TS2551"],
    ]


def test_code_that_is_not_checked_does_not_pass(climb, with_tsc):
    files = {"helper.ts": "// @ts-nocheck\nexport const n: number = '';"}
    level = climb("typecheck", 'import "./helper.ts";', files=files)
    assert (level["verdict"], level["reason"].split()[0]) == ("unknown", "helper.ts")

    level = climb("typecheck", files={"a.js": "export default 1"}, pi={"extensions": ["a.js"]})
    assert level["verdict"] == "unknown"


def test_types_are_asked_for_then_fetched_and_the_authors_own_come_first(box, npm, climb, with_tsc):
    npm.publish(package("plain", files={"index.ts": None, "index.js": "exports.n = 1;"}))
    top = 'import { n } from "plain"; export const m: number = n;'
    level = climb("typecheck", top, dependencies={"plain": "1"})
    assert level["verdict"] == "failed"
    assert level["hint"].startswith("Add @types/plain to `devDependencies`")

    fields = {"dependencies": {"plain": "1"}, "devDependencies": {"@types/plain": "1"}}
    level = climb("typecheck", top, **fields)
    assert (level["verdict"], "npm install" in level["hint"]) == ("unknown", True)
    for name, text, needs in [
        ("@types/inner", "export const n: number;", {}),
        ("@types/plain", 'export { n } from "inner";', {"@types/inner": "1"}),
    ]:
        npm.publish(package(name, files={"index.ts": None, "index.d.ts": text}, dependencies=needs))
    assert climb("typecheck", top, **fields)["verdict"] == "passed"
    assert climb("typecheck", top.replace("number", "string"), **fields)["verdict"] == "failed"
    own = box.project / "demo/node_modules/@types/plain"
    write_files(own, {"index.d.ts": "export const n: string;"})
    assert climb("typecheck", top, **fields)["verdict"] == "failed"


def test_typescript_is_fetched_if_none_is_at_hand(box, npm):
    box.pipkg("init", "demo")
    words = ("verify", "./demo", "--only", "typecheck", "--json")

    level = box.pipkg(*words).json["typecheck"]
    assert (level["verdict"], "put `tsc` on PATH" in level["hint"]) == ("unknown", True)
    offer_program(npm, TYPESCRIPT)
    level = box.pipkg(*words).json["typecheck"]
    assert (level["verdict"], level["typescript"]) == ("passed", TYPESCRIPT.version)
