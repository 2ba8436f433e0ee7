"""The levels that run a package in real Pi."""

import json
import os
import shutil
import signal
import socket
import sys

import pytest
from ruamel.yaml import YAML

from scripts import toolchain
from tests.support.builders import Executable, extension, package, skill, write_files

RUNNING = ["registration", "runtime_rpc", "tui", "model_path"]
LEVELS = ["source_contract", "typecheck", *RUNNING, "security"]
FACETS = ["extension_loaded", "command_discovered", "command_executed", "active_tool_visible"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX system")


def verdicts(report, levels=LEVELS):
    return [report[level]["verdict"] for level in levels]


def facets(report):
    return [report["runtime_rpc"][facet] for facet in FACETS]


def command(name, body):
    return f'pi.registerCommand("{name}", {{ handler: async (args, ctx) => {{ {body} }} }});'


def tool(name, body):
    schema = '{ type: "object", properties: { n: { type: "number" } }, required: ["n"] }'
    return (
        f'pi.registerTool({{ name: "{name}", label: "", description: "", parameters: {schema},'
        f" async execute(id, {{ n }}) {{ {body} }} }});"
    )


@pytest.fixture
def verify(box):
    def run(body, *words, files=None, code=0, env=None, **fields):
        files = {"index.ts": extension(body=body)} | (files or {})
        write_files(box.project / "demo", package("demo", files=files, **fields))
        return box.pipkg("verify", "./demo", "--json", *words, code=code, env=env).json

    return run


@posix_only
@pytest.mark.parametrize("version", [toolchain.PI_VERSION, toolchain.OLD_PI_VERSION])
def test_a_new_extension_climbs_the_whole_ladder(box, version):
    folders = [toolchain.pi(version).parent, toolchain.tsc().parent, box.env["PATH"]]
    box.env["PATH"] = os.pathsep.join(map(str, folders))
    box.pipkg("init", "demo")
    words = ["--run", "/demo Ada", "--call", 'greet_demo={"name": "Bo"}']

    report = box.pipkg("verify", "--json", *words, cwd=box.project / "demo").json

    assert verdicts(report) == [*["passed"] * 6, "unknown"]
    assert facets(report) == ["passed"] * 4
    assert report["registration"]["tools"] == ["greet_demo"]
    assert report["runtime_rpc"]["runs"][0]["output"] == "Hello, Ada!"
    assert report["model_path"]["calls"][0]["output"] == "Hello, Bo!"
    assert report["tui"]["runs"] == [{"name": "demo Ada", "verdict": "passed", "output": ""}]
    assert report["subject"]["pi_version"] == version
    assert report["subject"]["digest"] == box.pipkg("check", "./demo", "--json").json["digest"]
    with open(report.pop("contract"), "rb") as contract:
        assert YAML(typ="safe").load(contract) == report
    assert not box.agent.exists()
    assert not list(box.tmp.glob("pipkg-*"))


@posix_only
def test_a_factory_that_throws_fails_every_level_that_runs_it(verify):
    words = ["--only", ",".join(RUNNING), "--call", "any={}"]
    report = verify('throw new Error("no good");', *words, code=1)

    assert verdicts(report) == ["unknown", "unknown", *["failed"] * 4, "unknown"]
    assert facets(report) == ["failed", "unknown", "unknown", "unknown"]
    for level in RUNNING:
        assert "index.ts" in report[level]["details"][0]
        assert "no good" in report[level]["details"][0]


def test_the_stand_in_records_computed_names_and_lacks_what_pi_lacks(verify):
    body = 'for (const n of [1, 2]) pi.registerFlag("f" + n, {}); pi.on("input", () => {});'
    level = verify(body, "--only", "registration")["registration"]
    assert (level["flags"], level["hooks"]) == (["f1", "f2"], ["input"])

    level = verify('pi.registerWidget("w");', "--only", "registration", code=1)["registration"]
    assert level["details"] == ["index.ts: pi.registerWidget is not a function"]


@posix_only
def test_what_goes_wrong_after_loading_fails(verify):
    body = (
        'pi.on("session_start", () => { pi.setActiveTools([]); throw new Error("bad start"); });'
        + tool("idle", "")
        + command("model", "")
        + command("late", 'await new Promise((r) => setTimeout(r, 200)); throw Error("too late");')
    )
    files = {"skills/mute/SKILL.md": "No description.", "themes/bad.json": '{"name": "bad"}'}
    pi = {"extensions": ["index.ts"], "skills": ["skills"], "themes": ["themes"]}
    words = ["--only", "runtime_rpc,tui", "--run", "late", "--run", "lat"]
    report = verify(body, *words, files=files, pi=pi, code=1)

    assert facets(report) == ["failed"] * 4
    assert [run["output"] for run in report["runtime_rpc"]["runs"]] == [
        "command: too late",
        "the package has no such command. Did you mean `late`?",
    ]
    assert report["tui"]["commands"] == ["late"]
    assert report["tui"]["details"] == [
        'Extension "index.ts" error: bad start',
        "/model is not in the menu: Pi may use that name",
        "Pi drops the theme themes/bad.json",
        '/late: Extension "command:late" error: too late',
        "/lat: the package has no such command. Did you mean `late`?",
    ]


@posix_only
def test_a_component_that_breaks_only_a_terminal(verify):
    widget = '() => ({ render() { throw new Error("cannot draw"); }, invalidate() {} })'
    body = f'pi.on("session_start", (_, ctx) => ctx.ui.setWidget("w", {widget}));'
    report = verify(body, "--only", "runtime_rpc,tui", code=1)

    assert verdicts(report, ["runtime_rpc", "tui"]) == ["passed", "failed"]
    assert "cannot draw" in " ".join(report["tui"]["details"])


@posix_only
def test_named_commands_run_in_the_terminal_too(verify):
    def showing(methods):
        return f"await ctx.ui.custom((t, h, k, done) => ({{ {methods}, invalidate() {{}} }}));"

    body = (
        command("fine", showing('render: () => ["hi"], handleInput: () => done()'))
        + command("talk", 'pi.sendUserMessage("hi");')
        + command("slip", 'throw Error("slipped");')
        + command("board", showing('render() { throw Error("cannot draw"); }'))
        + command("stay", showing('render: () => ["hi"]'))
    )
    names = ["fine", "talk", "slip", "board", "fine"]
    level = verify(body, "--only", "tui", *(f"--run={name}" for name in names), code=1)["tui"]
    assert level["reason"] == "Pi starts in a terminal, but /slip, /board failed there"
    outcomes = [run["verdict"] for run in level["runs"]]
    assert outcomes == ["passed", "passed", "failed", "failed", "unknown"]
    assert "cannot draw" in level["runs"][3]["output"]

    level = verify(body, "--only", "tui", "--run", "stay")["tui"]
    assert level["reason"] == "Pi starts in a terminal and offers 5 commands"
    assert level["runs"][0]["verdict"] == "unknown"


def test_the_scratch_home_has_pis_usual_folder(verify):
    save = 'require("fs").writeFileSync(require("os").homedir() + "/.pi/agent/own.json", "");'
    body = command("save", save) + tool("save", save + "return { content: [] };")
    words = ["--only", "runtime_rpc,model_path", "--run", "save", "--call", 'save={"n": 1}']
    assert verdicts(verify(body, *words), ["runtime_rpc", "model_path"]) == ["passed"] * 2


def test_only_keeps_the_earlier_evidence_for_the_same_files(box, verify):
    def written():
        return YAML(typ="safe").load((box.root / "c.yaml").read_text())

    out, body = ["--out", box.root / "c.yaml"], command("go", 'throw Error("no");')
    (box.root / "c.yaml").write_text("[not a contract")
    first = verify(body, *out, "--only", "registration,runtime_rpc", "--run", "go", code=1)
    second = verify(body, *out, "--only", "security")
    assert (second["ok"], written()["ok"]) == (True, False)
    assert written()["registration"] == first["registration"]
    assert written()["security"] == second["security"]
    verify(body, *out, "--only", "runtime_rpc")
    assert verdicts(written(), ["registration", "runtime_rpc"]) == ["passed"] * 2
    assert written()["ok"]
    verify(command("other", ""), *out, "--only", "security")
    assert verdicts(written()) == ["unknown"] * 7


@posix_only
def test_a_dialog_is_dismissed_and_never_agreed_to(verify):
    asking = 'if (await ctx.ui.confirm("Wipe?", "")) throw new Error("agreed");'
    start = f'pi.on("session_start", async (_, ctx) => {{ if (ctx.mode === "tui") {asking} }});'
    report = verify(start + command("ask", asking), "--only", "runtime_rpc,tui", "--run", "ask")

    assert verdicts(report, ["runtime_rpc", "tui"]) == ["passed", "passed"]
    assert report["runtime_rpc"]["runs"][0]["output"] == "(cancelled its confirm dialog)"


def test_a_dialog_that_holds_up_the_start_over_rpc_is_explained(verify):
    body = 'pi.on("session_start", (_, ctx) => ctx.ui.confirm("Go?", ""));'
    level = verify(body, "--only", "runtime_rpc", "--timeout", "20", code=1)["runtime_rpc"]
    assert "do not await a dialog" in level["hint"]


@posix_only
def test_a_package_without_code_is_judged_on_what_it_has(box):
    box.pipkg("init", "dusk", "--kind", "theme")
    files = {"package.json": '{"name": "dusk"}', "skills/tidy/SKILL.md": skill("tidy")}
    write_files(box.project / "dusk", files)

    report = box.pipkg("verify", "./dusk", "--json").json
    assert verdicts(report) == [*["unknown"] * 3, "passed", "passed", "unknown", "unknown"]
    assert (report["tui"]["commands"], report["tui"]["themes"]) == (["skill:tidy"], ["dusk"])


def test_each_call_gets_its_own_verdict(verify):
    half = 'if (n % 2) throw Error("odd"); return { content: [{ type: "text", text: `${n/2}` }] };'
    calls = [
        'half={"n": 4}',
        'half={"n": 3}',
        "half={}",
        'bare={"n": 1}',
        'bash={"command": "true"}',
    ]
    words = [word for call in calls for word in ("--call", call)]
    level = verify(
        tool("half", half) + tool("bare", "return 'text';"), "--only", "model_path", *words, code=1
    )["model_path"]

    assert [call["verdict"] for call in level["calls"]] == ["passed", *["failed"] * 4]
    assert [call["output"] for call in level["calls"][:2]] == ["2", "odd"]
    assert level["real_model_choice"] == "unknown"


def test_pi_gets_no_secret_and_runs_only_the_named_command(box, verify):
    marker = json.dumps(str(box.root / "ran"))
    body = command("wipe", f'require("node:fs").writeFileSync({marker}, "");') + command(
        "show", "ctx.ui.notify(JSON.stringify([process.env.HOME, process.cwd(), process.env.KEY]));"
    )
    report = verify(body, "--only", "runtime_rpc,security", "--run", "show", env={"KEY": "secret"})

    home, cwd, key = json.loads(report["runtime_rpc"]["runs"][0]["output"])
    assert key is None
    assert home.startswith(str(box.tmp))
    assert cwd.startswith(str(box.tmp))
    assert not (box.root / "ran").exists()
    assert report["security"]["capabilities"] == ["env", "fs-write"]


@posix_only
def test_the_time_limit_ends_pi_and_its_children(verify):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        child = f"require('net').connect({listener.getsockname()[1]}, '127.0.0.1')"
        spawn = f'require("node:child_process").spawn(process.execPath, ["-e", "{child}"]);'
        words = ["--only", "runtime_rpc", "--run", "spin", "--timeout", "12"]
        report = verify(command("spin", spawn + "for (;;);"), *words, code=1)

        assert facets(report)[:3] == ["passed", "passed", "failed"]
        assert "within 12 seconds" in report["runtime_rpc"]["runs"][0]["output"]
        listener.settimeout(5)
        with listener.accept()[0] as connection:
            connection.settimeout(5)
            assert connection.recv(1) == b""


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_pi_does_not_outlive_a_verify_that_is_ended(box, name):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        port = listener.getsockname()[1]
        # It ends by itself, should this test fail.
        spin = "() => { for (const end = Date.now() + 30000; Date.now() < end; ); }"
        body = f'require("node:net").connect({port}, "127.0.0.1", {spin});'
        write_files(box.project, package("demo", files={"index.ts": extension(body=body)}))
        with box.start("pipkg", "verify", "--only", "runtime_rpc") as process:
            with listener.accept()[0] as connection:
                process.send_signal(getattr(signal, name))
                connection.settimeout(10)
                assert connection.recv(1) == b""
            assert process.wait(10) == 130


def test_what_was_not_seen_is_unknown_and_says_why(verify):
    report = verify(command("go", ""), "--only", "runtime_rpc,model_path,security")

    assert report["tui"]["reason"] == "--only left it out"
    assert report["model_path"]["reason"] == "no tool was named with --call TOOL=JSON"
    assert facets(report) == ["passed", "passed", "unknown", "unknown"]
    assert report["runtime_rpc"]["reasons"] == {
        "command_executed": "no command was named with --run",
        "active_tool_visible": "Pi lists no tool of the package",
    }
    assert verdicts(report, ["tui", "model_path", "security"]) == ["unknown"] * 3
    assert report["security"]["isolation"] == "unknown"


@posix_only
@pytest.mark.parametrize("broken", [False, True])
def test_without_a_working_pi_nothing_that_needs_it_is_judged(box, broken):
    box.pipkg("init", "demo")
    programs = write_files(
        box.root / "bin", {"pi": Executable("#!/bin/sh\nexit 3\n")} if broken else {}
    )
    (programs / "git").symlink_to(shutil.which("git"))
    words = ["--json", "--call", "greet_demo={}"]

    report = box.pipkg("verify", "./demo", *words, env={"PATH": programs}).json
    assert verdicts(report) == ["unknown"] * 7
    assert all(report[level]["hint"] for level in LEVELS[:-1])
    assert report["subject"]["pi_version"] is None


def test_a_strangers_package_runs_only_after_a_yes(box, npm):
    marker = box.root / "ran"
    code = f'require("fs").writeFileSync({json.dumps(str(marker))}, "");'
    npm.publish(package("noisy", files={"index.ts": None, "index.js": code}))
    files = {"index.ts": 'import "noisy";\n' + extension(["demo"])}
    source = npm.publish(package("demo", files=files, dependencies={"noisy": "1"}))
    words = ["verify", source, "--only", "runtime_rpc,security"]

    assert "-y" in box.pipkg(*words, code=1).err
    assert "error:" not in box.terminal(*words, answers=["n"], code=1).out
    box.pipkg("verify", source, "--only", "security")
    assert not marker.exists()

    report = box.pipkg(*words, "-y", "--json").json
    assert marker.exists()
    assert report["subject"]["dependencies"] == {"node_modules/noisy": "1.0.0"}
    assert report["security"]["pin"]["integrity"].startswith("sha512-")
    assert box.pipkg("list", "--json").json == []


def test_the_contract_never_joins_the_tree_that_it_names(box):
    demo = write_files(box.project / "demo", package("demo", files={".gitignore": "/out\n"}))
    words = ["verify", "--only", "security", "--json", "--out"]

    for inside in ("notes/contract.yaml", "index.ts"):
        assert "digest" in box.pipkg(*words, inside, cwd=demo, code=2).err
    assert sorted(os.listdir(demo)) == [".gitignore", "index.ts", "package.json"]
    digest = box.pipkg(*words, "out/contract.yaml", cwd=demo).json["subject"]["digest"]
    assert digest in (demo / "out/contract.yaml").read_text()
    assert box.pipkg("check", "--json", cwd=demo).json["digest"] == digest


@pytest.mark.parametrize(
    "words",
    [
        ["--only", "speed"],
        ["--call", "tool=[1]"],
        ["--call", "tool={"],
        ["--run", "/"],
        ["--timeout", "0"],
        ["--only", "security", "--run", "demo"],
    ],
)
def test_misuse(box, words):
    assert words[-2] in box.pipkg("verify", *words, code=2).err


def test_only_a_folder_is_suggested_for_pi_to_try(box, npm):
    files = package("demo", files={"index.ts": extension(body="process.exit(7);")})
    sources = {write_files(box.project / "demo", files): True, npm.publish(files): False}
    for source, is_folder in sources.items():
        report = box.pipkg("verify", source, "--only", "runtime_rpc", "-y", "--json", code=1).json
        hint = report["runtime_rpc"]["hint"]
        assert ("pi -e ." in hint, "its author" in hint) == (is_folder, not is_folder)


def test_it_names_the_package_and_the_contract_plainly(box):
    demo = write_files(box.project / "demo", package("demo"))
    result = box.pipkg("verify", demo, "--only", "security", env={"PIPKG_HOME": "~/kept"})
    assert result.out.startswith("demo 1.0.0\n")
    assert result.err.splitlines()[-1].startswith("  ~/kept/contracts/demo-")
