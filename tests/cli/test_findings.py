"""Every command that shows the scan's results says where each one is."""

import pytest

from pipkg.cli.console import width_of
from tests.support.builders import package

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
