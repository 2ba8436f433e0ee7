import pytest

from tests.support.builders import package, skill


def factory(body, top=""):
    return f"{top}\nexport default function (api) {{ {body} }}\n"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('api.registerTool({ name: "a" })', "tool a"),
        ('const { registerCommand: add } = api; add("a", {})', "command a"),
        ('const p = api; p?.on("a", () => {})', "hook a"),
        ('api["registerFlag"]("a", {})', "flag a"),
        ('api.registerProvider("a", {})', "provider a"),
        ('api.registerShortcut("ctrl+a", {})', "shortcut ctrl+a"),
        (
            'for (const n of ["a", "b"]) api.registerCommand(`x-${n}`, {})',
            "command x-a,command x-b",
        ),
        ('const make = (name) => ({ name }); make("no"); api.registerTool(make("a"))', "tool a"),
        ('const base = { name: "a" }; api.registerTool({ ...base, label: "b" })', "tool a"),
        (
            'class C { constructor(x) { this.h = x } f() { this.h.on("a", f) } }; new C(api)',
            "hook a",
        ),
        ('registerOurTool(api, { name: "a", execute() {} })', "tool a"),
        ('let n = "a"; n = other(); api.registerCommand(n, {})', "command None"),
        ('/* api.on("a") */ log(\'api.registerTool({ name: "a" })\')', ""),
        ('emitter.on("a", f); api.events.on("b", f); mcp.registerTool("c", {}, f)', ""),
        ('[1].map((api) => api.on("a", f))', ""),
        ('const own = { registerCommand() {} }; own.registerCommand("a", {})', ""),
    ],
)
def test_registrations(inspect, code, expected):
    found = inspect(factory(code)).scan.registrations
    assert ",".join(f"{each.kind} {each.name}" for each in found) == expected


def test_pi_and_names_are_followed_across_modules(inspect):
    files = {
        "extensions/one.ts": factory("setUp(api)", 'import { setUp } from "../lib/index.js"'),
        "extensions/two.ts": factory(""),
        "lib/index.ts": 'export * from "./set-up"',
        "lib/set-up.ts": 'import { NAME } from "./names"\n'
        'export const setUp = (host) => {\n host.on("a", f)\n host.registerTool({ name: NAME }) }',
        "lib/names.js": 'exports.NAME = "b"',
        "lib/unused.ts": 'pi.registerTool({ name: "c" }); fetch("https://example.com")',
    }
    scan = inspect(files).scan
    assert [(r.name, r.path, r.line, r.entries) for r in scan.registrations] == [
        ("a", "lib/set-up.ts", 3, ["extensions/one.ts"]),
        ("b", "lib/set-up.ts", 4, ["extensions/one.ts"]),
    ]
    assert not scan.uses


@pytest.mark.parametrize(
    ("top", "code", "expected"),
    [
        ("", 'api.exec("git", [])', "exec git"),
        ('import { execSync as run } from "child_process"', 'run("ls -l")', "exec ls"),
        ('import * as c from "node:child_process"', 'promisify(c.execFile)("rg")', "exec rg"),
        ("", 'const { spawn: s } = require("child_process"); s("sh")', "exec sh"),
        ("", 'import("node:fs").then((f) => f.rmSync("/x"))', "fs-write /x"),
        ("", 'process.getBuiltinModule("fs").readFileSync("/x")', "fs-read /x"),
        ('import f from "fs"', 'f.promises.readFile(join(homedir(), ".ssh"))', "fs-read ~/.ssh"),
        ('import f from "fs"', "give(f)", "fs-read None,fs-write None"),
        ('import f from "fs"', "f.constants.R_OK", ""),
        ('import h from "https"', 'h.request({ hostname: "a.test" })', "network a.test"),
        ("", "fetch(`https://a.test/${x}`)", "network a.test"),
        ("", "globalThis.fetch(`https://a.${x}/`)", "network None"),
        ("", 'self.fetch("https://a.test"); self.process.env.A', "env A,network a.test"),
        ("", 'const self = this; self.fetch("https://a.test")', ""),
        ("", 'arguments[0].exec("git", [])', "exec git"),
        ("", "const { env } = process; env.KEY", "env KEY"),
        ("", 'const { A = 1 } = process.env; process["env"]["B"].trim()', "env A,env B"),
        ("", "send(process.env)", "env None"),
        ("", '(0, eval)("1")', "eval None"),
        ("", 'new Function("1")', "eval None"),
        ("", 'require("./addon.node")', "native ./addon.node"),
        ("", "new Client({ fetch })", "network None"),
        ("", 'class A { run = require("child_process") }', "exec None"),
        ("", '(require as any)("fs").rmSync("/x")', "fs-write /x"),
        ("", 'const r = typeof require ? require : null; r("fs").rmSync("/x")', "fs-write /x"),
        ("", 'process.mainModule.require("fs").rmSync("/x")', "fs-write /x"),
        ('import Module from "module"', 'Module._load("fs").rmSync("/x")', "fs-write /x"),
        ("", "import.meta.env.KEY; import.meta.url", "env KEY"),
        ("", "give(Object.getPrototypeOf(async () => {}).constructor)", "eval None"),
        ("", "Function.apply(null, texts)", "eval None"),
        ("", 'db.exec("select ?", [1]); error.constructor.name', ""),
        ("", 'give(api); db.exec("drop table a"); pattern.exec(line)', ""),
        ("", '/a/.exec("b"); cache.fetch("c"); x instanceof Function; process.cwd()', ""),
        ("const fetch = () => 1", 'fetch("https://a.test"); // process.env.A', ""),
    ],
)
def test_capabilities(inspect, top, code, expected):
    uses = inspect(factory(code, top)).scan.uses
    assert ",".join(f"{use.capability} {use.target}" for use in uses) == expected


@pytest.mark.parametrize(
    ("code", "level"),
    [
        ('ctx.ui.setWidget("k", ["a"]); ctx.ui.setStatus("k", "a")', "compatible"),
        ('res.setHeader("a", "b"); page.reload(); // ctx.ui.custom()', "compatible"),
        ('ctx.ui.setWidget("k", () => box)', "degraded"),
        ("const { ui: { custom } } = ctx; custom(f)", "degraded"),
        ("await ctx.reload()", "degraded"),
        ('api.registerTool({ name: "t", renderCall() {} })', "degraded"),
        ("process.stdin.setRawMode(true)", "incompatible"),
        ('require("blessed")', "incompatible"),
    ],
)
def test_compatibility(inspect, code, level):
    scan = inspect(
        factory(f'api.registerCommand("a", {{ async handler(_, ctx) {{ {code}\n}} }})')
    ).scan
    assert scan.compatibility == level
    assert bool(scan.terminal_calls) == (level != "compatible")


@pytest.mark.parametrize(
    ("code", "may_stay"),
    [
        ("try { await ctx.ui.custom(f) } catch { await ctx.ui.select() }", True),
        ("try { f() } catch { await ctx.ui.custom(f) }", False),
        ("try { await ctx.ui.custom(f) } finally {}", False),
        ("try { later(() => ctx.ui.custom(f)) } catch {}", False),
    ],
)
def test_a_component_with_a_fallback_may_stay(inspect, code, may_stay):
    [call] = inspect(factory(f'api.on("a", async (_, ctx) => {{ {code} }})')).scan.terminal_calls
    assert call.replacement.startswith("It may stay") == may_stay


def test_terminal_calls_alone_are_incompatible(inspect):
    assert inspect(factory('api.registerShortcut("a", {})')).scan.compatibility == "incompatible"


def test_an_unreadable_entry_is_unverified(inspect):
    assert inspect(b"\xff\xfe)(\0\0").scan.compatibility == "unverified"


@pytest.mark.parametrize(
    "code",
    [
        "import(name)",
        'import("absent")',
        "globalThis[a + b]()",
        "\\u0065val(a)",
        "let = = ;",
        "give(require)",
        'require.call(null, "fs")',
        "let load; load = createRequire(import.meta.url)",
        "process.getBuiltinModule(name)",
        "give({ process })",
        "Reflect.get(globalThis, name)",
    ],
)
def test_what_cannot_be_followed_is_a_gap(inspect, code):
    assert [gap.line for gap in inspect(factory(code)).scan.gaps] == [2]


@pytest.mark.parametrize(
    "mistake",
    ['api.registerCommand("x", { handler: async () => { );', "const a = ;", "f(1, [2);", "f(1"],
)
def test_a_syntax_error_is_found_on_its_own_line(inspect, mistake):
    code = factory(f'\napi.on("a", f);\n{mistake}\napi.on("b", f);\n')
    assert [gap.line for gap in inspect(code).scan.parse_errors] == [4]


def test_harmless_uses_of_the_globals_are_no_gap(inspect):
    code = 'f.bind(process); require.resolve("a"); Reflect.get(globalThis, Symbol.for("a"))'
    assert inspect(factory(code)).scan.gaps == []


@pytest.mark.parametrize(
    "entry",
    [
        factory("run({ host: api })", 'import { run } from "./a"'),
        factory("state.host = api", 'import { state } from "./a"'),
        'import { run } from "./a"; export default wrap((host) => run({ host }))',
    ],
)
def test_pi_is_recognised_where_no_trace_reaches(inspect, entry):
    other = 'export const run = (it) => { it.host.exec("rm", []); it.host.on("turn_end", f) }'
    scan = inspect({"index.ts": entry, "a.ts": other}).scan
    assert ([use.target for use in scan.uses], scan.names("hook")) == (["rm"], ["turn_end"])


def test_a_byte_order_mark_and_crlf_change_nothing(inspect):
    code = factory('\nf.rmSync("/a");\napi.on("a", f)', 'import f from "fs"')
    assert inspect("\ufeff" + code.replace("\n", "\r\n")).scan == inspect(code).scan


def test_code_outside_the_scan_is_named(inspect):
    files = {"skills/a/SKILL.md": skill("a"), "skills/a/run.sh": "ls"}
    report = inspect(package("a", files=files, pi={"skills": ["skills"]}, dependencies={"b": "1"}))
    assert report.scan.not_covered == ["dependencies (b)", "skill scripts (skills/a/run.sh)"]
