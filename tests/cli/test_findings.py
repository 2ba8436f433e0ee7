"""Every command that shows the scan's results says where each one is."""

import pytest

from pipkg.cli.console import width_of
from tests.support.builders import package, write_files

CODE = """\
export default function (pi) {
  pi.registerCommand("look", { handler: async (_, ctx) => {
    await fetch("https://example.com/a");
    await ctx.ui.custom(() => {});
    await import(ctx.cwd);
  } });
}
"""
PLACES = ["/look index.ts:2", "index.ts:3", "example.com", "ui.custom index.ts:4", "index.ts:5"]


@pytest.fixture
def source(npm):
    return npm.publish(package("demo", files={"index.ts": CODE}))


def test_each_command_gives_file_and_line(box, source):
    shown = {"install": box.pipkg("install", source).err}
    for words in ("list -v", "info demo", f"check {source}"):
        shown[words] = box.pipkg(*words.split()).out
    for words, text in shown.items():
        assert [place for place in PLACES if place not in text] == [], words


def test_list_gives_the_findings_of_check_as_json(box, source):
    box.pipkg("install", source)
    scan = box.pipkg("list", "--json").json[0]["scan"]
    assert scan == box.pipkg("check", source, "--json").json["scan"]
    kinds = ("registrations", "uses", "terminal_calls", "gaps")
    assert [scan[kind][0]["line"] for kind in kinds] == [2, 3, 4, 5]


def test_a_plain_list_is_compact_and_says_how_to_see_more(box, source):
    box.pipkg("install", source)
    lines = box.terminal("list", env={"NO_COLOR": "1"}).out.splitlines()
    assert len(lines) == 5
    assert max(map(width_of, lines)) <= 80
    assert "`pipkg list -v`" in lines[-1]


def test_info_shows_a_registry_entry_s_description(box, registry):
    registry.publish("acme/look", {"index.ts": CODE}, description="Looks around")
    assert "Looks around" in box.pipkg("info", "registry:acme/look").out
    box.pipkg("install", "registry:acme/look")
    registry.entries["acme/look"]["description"] = "Not asked for once it is installed"
    assert box.pipkg("info", "acme/look", "--json").json["description"] == "Looks around"


def test_list_takes_names(box, npm, source):
    box.pipkg("install", source, npm.publish(package("other")))
    assert [each["name"] for each in box.pipkg("list", "other", "--json").json] == ["other"]
    assert "Did you mean `other`?" in box.pipkg("list", "othr", code=1).err


def test_an_update_names_what_a_new_capability_reaches(box, npm):
    box.pipkg("install", npm.publish(package("demo")))
    newer = npm.publish(package("demo", "1.1.0", {"index.ts": CODE}))
    gains = box.pipkg("install", newer, code=1).err.partition("gains:")[2]
    assert "network index.ts:3: example.com" in gains


def test_a_likely_syntax_error_makes_no_the_default(box, npm):
    broken = npm.publish(package("demo", files={"index.ts": CODE + "const a = ;\n"}))
    shown = box.terminal("install", broken, answers=[""], code=1).out
    assert "syntax error at index.ts:8" in shown
    assert "[y/N]" in shown
    assert box.pipkg("list", "--json").json == []


def test_syntax_that_is_only_too_new_raises_no_alarm(box, npm):
    code = CODE + 'export type * from "absent";\n'
    shown = box.pipkg("install", npm.publish(package("demo", files={"index.ts": code}))).err
    assert "uses syntax that the scan cannot parse index.ts:8" in shown
    assert "syntax error" not in shown


def test_paths_stay_whole_and_in_their_column(box, npm):
    chinese, deep = "扩展/提交信息生成器.ts", "lib/" + "migrations/" * 6 + "import-legacy.ts"
    commands = "".join(f'pi.registerCommand("生成中文提交信息{n}", {{}});\n' for n in range(4))
    files = {
        "index.ts": f'import "./{deep}"; export {{ default }} from "./{chinese}";',
        chinese: f"export default (pi) => {{\n{commands}}}",
        deep: "process.env.HOME",
    }
    source = npm.publish(package("demo", files=files))
    shown = box.terminal("install", "-y", source, env={"TERM": "dumb"}).out
    assert (shown.count(f" {chinese}:"), shown.count(" /生成中文提交信息")) == (4, 4)
    assert " env …/migrations/migrations/migrations/import-legacy.ts:1" in shown
    assert max(map(width_of, shown.splitlines())) <= 80


def test_a_name_that_is_not_ascii_is_asked_for(box):
    write_files(box.project / "提交助手", {"index.ts": CODE})
    refusal = box.pipkg("install", "./提交助手", code=1).err
    assert "no usable name" in refusal
    assert "--name: ASCII" in refusal


def test_no_line_starts_with_a_comma(box, npm):
    commands = "".join(f'pi.registerCommand("c{n}", {{}});\n' for n in range(8))
    source = npm.publish(
        package("demo", files={"index.ts": f"export default (pi) => {{{commands}}}"})
    )
    lines = box.terminal("install", "-y", source, env={"TERM": "dumb"}).out.splitlines()
    assert [line for line in lines if line.strip().startswith(",") or len(line) > 80] == []


def test_an_author_hears_of_a_syntax_error(box):
    write_files(box.project, package("demo", files={"index.ts": CODE + "const a = ;\n"}))
    for command in ("check", "pack"):
        result = box.pipkg(command)
        assert "index.ts:8: seems to have a syntax error" in result.out + result.err
