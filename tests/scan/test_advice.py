import pytest

from tests.support.builders import package, skill

IMPORTS = 'import fs from "node:fs"; import { spawn } from "node:child_process";\n'
COMMAND = 'pi.registerCommand("a", { handler: async (_, ctx) => { %s } })'
TOOL = 'pi.registerTool({ name: "look", async execute(id, params) { %s } })'
HOOK = 'pi.on("tool_call", async (_, ctx) => { %s })'
READ = 'const out = fs.readFileSync(params.path, "utf8"); return { content: [{ text: %s }] }'
WRITE = 'fs.writeFileSync(params.path, "")'

# The rule, code that earns it, and the same code put right.
CODE = [
    ("factory-side-effect", "setInterval(f, 1)", HOOK % "setInterval(f, 1)"),
    ("factory-side-effect", 'spawn("a")', HOOK % 'spawn("a")'),
    ("factory-side-effect", "const go = () => setTimeout(f, 1); go()", "request.setTimeout(1)"),
    ("union-enum", 'T.Union([T.Literal("a")])', "T.Union([T.Literal(1)])"),
    (
        "unguarded-ui",
        'const mode = 1, ask = (_, ctx) => ctx.ui.confirm(); pi.on("tool_call", ask)',
        'const ask = (_, ctx) => ctx.mode === "tui" && ctx.ui.confirm(); pi.on("tool_call", ask)',
    ),
    (
        "after-reload",
        COMMAND % "if (a) { await ctx.reload() } f()",
        COMMAND % "switch (a) { case 1: await ctx.reload(); break; default: f() }",
    ),
    (
        "stale-context",
        COMMAND % "ctx.fork(1, { withSession: (next) => report(ctx) })",
        COMMAND % "ctx.fork(1, { withSession: (next) => report(next) })",
    ),
    (
        "vague-guideline",
        'pi.registerTool({ name: "look", promptGuidelines: ["Use this tool to look"] })',
        'pi.registerTool({ name: "look", promptGuidelines: ["Use look; this tool is quick"] })',
    ),
    ("union-enum", 'Type.Union([Type.Literal("a")])', "Type.Union([Type.String(), Type.Null()])"),
    ("unguarded-ui", HOOK % "ctx.ui.confirm()", HOOK % "if (ctx.hasUI) ctx.ui.confirm()"),
    ("after-reload", COMMAND % "await ctx.reload(); f()", COMMAND % "await ctx.reload(); return"),
    (
        "stale-context",
        COMMAND % "ctx.fork(1, { withSession: (next) => ctx.ui.notify() })",
        COMMAND % "ctx.fork(1, { withSession: (ctx) => ctx.ui.notify() })",
    ),
    (
        "vague-guideline",
        'pi.registerTool({ name: "look", promptGuidelines: ["Use this tool often"] })',
        'pi.registerTool({ name: "look", promptGuidelines: ["Use look often"] })',
    ),
    ("unqueued-write", TOOL % WRITE, TOOL % f"withFileMutationQueue(params.path, () => {WRITE})"),
    ("untruncated-output", TOOL % (READ % "out"), TOOL % (READ % "truncateHead(out).content")),
    ("dynamic-command-name", "pi.registerCommand(name, {})", COMMAND % ""),
    ("piwin-level", COMMAND % "page.reload()", COMMAND % "page.refresh()"),
    ("hidden-bidi", 'f("\u202e")', 'f("\\u202e")'),
]


def factory(body):
    return f"{IMPORTS}export default function (pi) {{\n{body}\n}}\n"


@pytest.mark.parametrize(("rule", "wrong", "right"), CODE)
def test_warnings_on_code(warnings, rule, wrong, right):
    assert [(each.rule, each.line) for each in warnings(factory(wrong))] == [(rule, 3)]
    assert warnings(factory(right)) == []
    assert warnings(factory(f"// pipkg-ignore {rule}\n{wrong}")) == []
    assert warnings(factory(f"{wrong} // pipkg-ignore other, {rule}")) == []
    assert warnings(factory(f"// pipkg-ignore {rule}\n\n{wrong}")) != []


def test_a_custom_component_gets_one_fix(inspect, warnings):
    code = factory(COMMAND % "await ctx.ui.custom(f)")
    [call], [warning] = inspect(code).scan.terminal_calls, warnings(code)
    assert warning.message.endswith(call.replacement)
    assert warnings(factory(COMMAND % "try { await ctx.ui.custom(f) } catch { ask() }")) == []


def tidy(files=None, **fields):
    peers = {"@earendil-works/pi-coding-agent": "*", "@mariozechner/pi-ai": "*"}
    defaults = {"keywords": ["pi-package"], "license": "MIT", "peerDependencies": peers}
    return package("a", files=files, **defaults | fields)


MIXED = 'import "@mariozechner/pi-ai"; import "@earendil-works/pi-coding-agent";' + factory("")


@pytest.mark.parametrize(
    ("rules", "files"),
    [
        ([], tidy()),
        ([], tidy(license="SEE LICENSE IN terms.txt")),
        ([], tidy(keywords=None, **{"//": "pipkg-ignore missing-keyword"})),
        (["missing-keyword"], tidy(keywords=None)),
        (["missing-peer"], tidy(peerDependencies=None)),
        (["bad-license"], tidy(license="Apache 2")),
        (["optional-dependencies"], tidy(optionalDependencies={"b": "1"})),
        (["unmatched-entry"], tidy(pi={"extensions": ["index.ts", "lib/*.ts"]})),
        (["mixed-scopes"], tidy({"index.ts": MIXED})),
        (["syntax-error"], {"index.ts": "export default () => {}; const a = ;"}),
        (["native-binary"], tidy({"bin/a": b"\x7fELF\0"})),
        (["lfs-pointer"], tidy({"a.png": "version https://git-lfs.github.com/spec/v1\n"})),
        (["shadowed-index"], tidy({"skills/a/SKILL.md": skill("a")}, pi=None)),
        (["skill-description"], {"skills/a/SKILL.md": "---\nname: a\n---\n"}),
        (["skill-description"], {"skills/a/SKILL.md": "---\ndescription: a: b\n---\n"}),
        ([], {"skills/a/SKILL.md": "\ufeff" + skill("a").replace("\n", "\r\n")}),
    ],
)
def test_warnings_on_the_package(warnings, rules, files):
    assert [each.rule for each in warnings(files)] == rules
