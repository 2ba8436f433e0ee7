import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipkg.package.inspection import inspect_tree
from pipkg.package.tree import File, Tree
from tests.support.builders import as_bytes, package


def tree_of(files):
    return Tree({path: File.of(as_bytes(content)) for path, content in files.items()})


def broken(files):
    return [violation.rule for violation in inspect_tree(tree_of(files)).violations]


def test_the_digest_follows_its_documented_recipe():
    framed = b"\0\0\0\0\0\0\0\1a-\0\0\0\0\0\0\0\2hi" + b"\0\0\0\0\0\0\0\3b/cx" + bytes(8)
    tree = Tree({"b/c": File.of(b"", executable=True), "a": File.of(b"hi")})
    assert tree.digest == "tree1-" + hashlib.sha256(framed).hexdigest()


small = st.dictionaries(
    st.text("a/-", min_size=1, max_size=3),
    st.tuples(st.binary(max_size=2), st.booleans()),
    max_size=3,
)


@given(small, small)
def test_digests_are_equal_exactly_when_trees_are(one, other):
    def digest(items):
        return Tree({path: File.of(*file) for path, file in items}).digest

    assert digest(one.items()) == digest(reversed(one.items()))
    assert (digest(one.items()) == digest(other.items())) == (one == other)


@pytest.mark.parametrize("over", [0, 1])
def test_limits_are_exact_from_every_source(box, origin, over):
    files = package("demo") | {f"data/{n}": "" for n in range(1997 + over)}
    files["video.bin"] = bytes(5_242_880 + over - sum(len(content) for content in files.values()))
    check = box.pipkg("check", origin.publish(files), "--json", code=over).json
    assert (check["files"], check["bytes"]) == (2000 + over, 5_242_880 + over)
    assert [each["rule"] for each in check["violations"]] == ["too-large", "too-many-files"] * over
    assert all("video.bin (5.0 MB)" in each["message"] for each in check["violations"][:1])


@pytest.mark.parametrize(
    "paths",
    [
        ["a.md", "A.md"],
        ["lib/a", "LIB/b"],
        ["\u00e9", "e\u0301"],
        ["a", "a/b"],
        ["aux.ts"],
        ["x/COM1"],
        ["nul/x"],
        ["a:b"],
        ["what?"],
        ["dot."],
        ["space "],
        ["back\\slash"],
        ["new\nline"],
    ],
)
def test_paths_that_some_system_cannot_hold_are_unsafe(paths):
    assert broken(package("demo") | dict.fromkeys(paths, "")) == ["unsafe-path"]


def test_look_alikes_are_fine():
    paths = ["auxiliary.ts", "com10", "my_node_modules/a", "docs/node_modules", "..a", "a..b"]
    scripts = {"prepublishOnly": "x", "test": "y"}
    files = package("demo", dependencies={}, devDependencies={"a": "1"}, scripts=scripts)
    assert broken(files | dict.fromkeys(paths, "")) == []


@pytest.mark.parametrize(
    "entry", ["../x.ts", "a/../../x", "/etc/x", "C:/x", "..\\x", "{..,a}/*.ts"]
)
def test_a_manifest_may_not_leave_the_package(entry):
    assert broken(package("demo", pi={"extensions": ["index.ts", entry]})) == ["unsafe-path"]
    nested = {"lib/package.json": json.dumps({"pi": {"extensions": [f"../{entry}"]}})}
    if entry.startswith(("..", "a/")):
        assert "unsafe-path" in broken(package("demo", files=nested, pi={"extensions": ["lib"]}))


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "[]",
        "null",
        '{"pi": []}',
        '{"pi": {"skills": "s"}}',
        '{"pi": {"themes": [1]}}',
        "[" * 9999,
        b"\xff",
    ],
    ids=range(8),
)
def test_an_unreadable_manifest_is_refused(text):
    assert broken(package("demo", files={"package.json": text})) == ["manifest"]


def test_a_manifest_with_a_byte_order_mark_and_crlf_is_read():
    files = package("demo", dependencies={"a": "1"})
    files["package.json"] = "\ufeff" + files["package.json"].replace("\n", "\r\n")
    assert broken(files) == ["dependencies"]


def test_the_manifest_above_an_extension_counts_and_a_skill_s_does_not():
    needy = json.dumps({"dependencies": {"a": "1"}})
    files = {"extensions/a/index.ts": package("a")["index.ts"], "skills/s/SKILL.md": ""}
    assert broken(files | {"skills/s/package.json": needy}) == []
    assert broken(files | {"extensions/a/package.json": needy}) == ["dependencies"]


def test_node_modules_counts_at_any_depth_and_once():
    files = package("demo") | {"a/node_modules/b/node_modules/c/d.js": ""}
    assert broken(files) == ["node-modules"]


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"README.md": "#"},
        {"a.ts": "", "b.ts": ""},
        {"a.d.ts": ""},
        package("x", pi={"extensions": ["gone.ts"]}),
    ],
)
def test_nothing_to_load_is_refused(files):
    assert broken(files) == ["no-resources"]


@pytest.mark.parametrize(
    "pattern", ["*a" * 12 + "*b", "a+(a|aa)b*", "{a,b}" * 30 + "*", "**/a/" * 20 + "b"]
)
def test_a_costly_pattern_is_refused_and_not_run(pattern):
    files = {"a" * 200: "", "a/" * 60 + "a": ""}
    assert broken(package("demo", files=files, pi={"extensions": [pattern]})) == ["manifest"]


def test_a_costly_ignore_line_is_refused_and_a_usual_one_is_not():
    files = {"prompts/" + "a" * 200 + ".md": ""}
    assert broken(files | {"prompts/.gitignore": "*a" * 12 + "*b"}) == ["manifest"]
    assert broken(files | {"prompts/.gitignore": "report.[0-9]*.[0-9]*.[0-9]*.[0-9]*.json"}) == []
