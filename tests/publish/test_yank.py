import json

import pytest

VERSIONS = [{"version": version, "commit": "a" * 40} for version in ("2.0.0+b..lock", "1.0.0")]


@pytest.mark.parametrize("position", [0, 1])
def test_a_yank_changes_one_version(world, box, position):
    entry = world.list_entry("alice/demo", versions=[dict(each) for each in VERSIONS])
    reason = "删除文件 @everyone <b>"
    arguments = ("yank", f"Alice/demo@{VERSIONS[position]['version']}", "--reason", reason)
    assert "again with -y" in box.pipkg(*arguments, code=1).err
    assert reason in box.pipkg(*arguments, "--dry-run").out
    assert not world.github.pulls
    first, second = box.pipkg(*arguments, "-y"), box.pipkg(*arguments, "-y")
    assert first.out == second.out == world.pull.url + "\n"
    assert "Opened pull request #1 to yank alice/demo" in first.err
    entry["versions"][position]["yanked"] = {"reason": reason}
    assert world.proposed() == entry
    assert "@everyone" not in world.pull.title + world.pull.body
    world.merge()
    assert "yanked already" in world.refusal(*arguments[1:], command="yank", code=0)


@pytest.mark.parametrize(
    ("release", "reason", "code", "word"),
    [
        ("bob/tool@0.9.0", "Bad", 1, "not one of the entry's owners"),
        ("bob/tool@0.9.0", "Bad", 1, "Ask one of its owners"),
        ("bob/tool@3.0.0", "Bad", 1, "It has 0.9.0"),
        ("bob/none@0.9.0", "Bad", 1, "is not in the registry"),
        ("bob/tool", "Bad", 2, "OWNER/NAME@VERSION"),
        ("bob/tool@0.9.0", " ", 2, "blank"),
    ],
)
def test_refusals(world, release, reason, code, word):
    world.list_entry("bob/tool")
    assert word in world.refusal(release, "--reason", reason, command="yank", code=code)


def test_a_misspelt_name_gets_a_suggestion(world):
    index = json.loads(world.index.read_text())
    index["extensions"] = [world.list_entry("alice/board") | {"id": "alice/board"}]
    world.index.write_text(json.dumps(index))
    said = world.refusal("alice/bord@0.9.0", "--reason", "Bad", command="yank")
    assert "Did you mean `alice/board`?" in said
