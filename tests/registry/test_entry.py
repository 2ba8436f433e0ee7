import json

import jsonschema
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipkg.registry import javascript
from pipkg.registry.changes import check_change
from pipkg.registry.entry import Entry, check_entry, entry_id, format_entry, newest_first
from pipkg.registry.index import Index
from tests.registry.helpers import COMMIT, entry, text_of, yanked

SCHEMA = jsonschema.Draft202012Validator(msgspec.json.schema(Entry))
CLEAN = text_of(entry(description="提交信息用中文。"))


def version(**fields):
    return {"versions": [{"version": "1.0.0", "commit": COMMIT} | fields]}


def in_node(box, function, values):
    script = f"console.log(JSON.stringify(JSON.parse(fs.readFileSync(0, 'utf8')).map({function})))"
    return box.run("node", "-e", script, input=json.dumps(values)).json


def test_real_entries_pass_and_keep_their_bytes(shared_data):
    root = shared_data / "piwin-registry"
    files = [*root.glob("extensions/*/*.json"), *root.glob("fixtures/valid/extensions/*/*.json")]
    assert files
    for file in files:
        text = file.read_bytes().decode()
        assert check_entry(f"{file.parent.name}/{file.stem}", text) == []
        assert format_entry(json.loads(text)) == text
        SCHEMA.validate(json.loads(text))


@pytest.mark.parametrize(
    "fields",
    [
        {"$schema": None},
        {"name": "😀" * 40},
        {"name": "\x1c"},
        {"keywords": []},
        {"owners": ["bob", "bob"]},
        {"subdir": "packages/.pi/goal.ts"},
        {"forkOf": {"id": "bob/demo", "version": "v1"}},
        version(publishedAt="2026-09-01T00:00:00Z", yanked={"reason": "x", "by": "alice"}),
    ],
    ids=str,
)
def test_what_the_rules_allow(fields):
    item = entry() | fields
    assert check_entry("alice/demo", text_of(item)) == []
    SCHEMA.validate(item)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"name": "😀" * 41}, "82 characters"),
        ({"name": "\ufeff "}, "`name` must be text"),
        ({"description": ""}, "`description` must be text"),
        ({"homepage": None}, "`homepage`"),
        ({"homepage": "javascript:alert(1)"}, "`homepage`"),
        ({"owners": ["Alice"]}, "`owners[0]`"),
        ({"owners": ["alice\n"]}, "`owners[0]`"),
        ({"repository": "https://github.com/a/b.GIT"}, "`repository`"),
        ({"repository": "https://github.com/a/b/"}, "`repository`"),
        *(({"subdir": path}, "`subdir`") for path in ("", "/a", "a/", "a\\b", "./a", "a/..", "\0")),
        ({"keywords": ["x"] * 21}, "at most 20"),
        ({"keywords": ["x" * 41]}, "`keywords[0]`"),
        ({"licence": "MIT"}, "Did you mean `license`?"),
        ({"forkOf": {"id": "alice/demo", "version": "1"}}, "the entry itself"),
        ({"forkOf": {"id": "bob/demo"}}, "`forkOf.version` is missing"),
        ({"versions": []}, "at least one"),
        ({"versions": version()["versions"] * 2}, "listed 2 times"),
        (version(commit="A" * 40), "40-hex"),
        (version(tag="v1"), 'unknown key "versions[0].tag"'),
        (version(publishedAt="2026-13-01"), "publishedAt"),
        (version(yanked=True), "yanked"),
        (version(yanked={"reason": " "}), "yanked"),
    ],
    ids=ascii,
)
def test_what_the_rules_refuse(fields, said):
    [problem] = check_entry("alice/demo", text_of(entry() | fields))
    assert said in problem


def test_every_problem_is_reported():
    problems = check_entry("Alice/demo", '{"name": 5, "stars": 1}')
    assert len(problems) == 8, problems


@pytest.mark.parametrize("text", [CLEAN.replace("\n", "\r\n"), CLEAN.strip(), CLEAN + "\n \n"])
def test_line_endings_do_not_matter(text):
    assert check_entry("alice/demo", text) == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\ufeff" + CLEAN, "byte order mark"),
        (CLEAN.replace("  ", "\t"), "line 2 must be indented by 2 spaces, not tabs"),
        (CLEAN.replace(",\n", ", \n"), "line 2 has spaces at its end"),
        ("\n" + CLEAN, "line 1 is blank"),
        (CLEAN.replace("\n", "\r"), "carriage return"),
        (json.dumps(json.loads(CLEAN), indent=2), "提交信息"),
        (CLEAN.replace('[\n    "alice"\n  ]', '["alice"]'), 'line 3 must read `"owners": [`'),
        (CLEAN.replace("{\n", '{\n  "name": "x",\n', 1), "no repeated key"),
        (CLEAN.replace('"MIT"', "NaN"), "NaN"),
        (CLEAN.replace("{", "{ // mine", 1), "line 1, column 3"),
        ("null", "JSON object"),
        (CLEAN.replace("{", '{"$schema": ' + "[" * 99 + "]" * 99 + ",", 1), "nested"),
        ("[" * 100_000, "nested"),
        (CLEAN + " " * 2**20, "larger than 1 MB"),
    ],
    ids=lambda value: value if len(value) < 50 and value.isascii() else "",
)
def test_a_badly_saved_file_is_told_why(text, said):
    [problem] = check_entry("alice/demo", text)
    assert said in problem


def test_formatting_agrees_with_node(box):
    numbers = "1.0, -0.0, 1e21, 1e20, 1e-7, 0.00001, 1.5e300, 1e999, 12345678901234567890123, 100"
    texts = [
        f"[{numbers}]",
        '{"b": {}, "10": [], "2": [[]], "01": null, "4294967295": true}',
        r'"\ud800 \ud83d\ude00 \u2028 \u007f \u0001 \b\f\/ \"é"',
    ]
    wanted = in_node(box, "text => JSON.stringify(JSON.parse(text), null, 2)", texts)
    assert [javascript.stringify(json.loads(text)) for text in texts] == wanted


def test_no_date_passes_that_node_refuses(box):
    usual = [5, "foo 1", "2026-09", "2026-09-01 10:00", "Sep 20, 2026", "2026/9/20", "9/20/2026"]
    usual += ["2026-09-01T10:00:00.123+08:00", "Sun, 20 Sep 2026 10:00:00 GMT"]
    assert all(map(javascript.is_date, usual))
    parts = ["0", "1", "09", "13", "32", "2026", "sep"]
    days = [
        *parts,
        *(f"{a}{s}{b}{s}{c}" for s in "-/. " for a in parts for b in parts for c in parts),
    ]
    clocks = ["", "T10:00", " 10:00:61", " 10:00 +0800", " 10:00:00 GMT+0800 (CST)"]
    taken = [*usual, *filter(javascript.is_date, (day + at for day in days for at in clocks))]
    valid = in_node(box, "date => !Number.isNaN(Date.parse(date))", taken)
    assert [date for date, ok in zip(taken, valid, strict=True) if not ok] == []


def test_versions_sort_by_precedence_and_ties_keep_their_order():
    wanted = ["10", "2.0+b", "02.0.0", "2-rc.10", "2-rc.9", "2-rc", "2-10", "2-9", "1.1.0-zh.1"]
    given = [wanted[i] for i in (8, 4, 1, 7, 0, 5, 2, 3, 6)]
    given.insert(2, "v9")
    wanted.insert(2, "v9")
    assert [v["version"] for v in newest_first({"version": v} for v in given)] == wanted


def test_only_a_well_formed_path_has_an_id():
    assert entry_id("extensions/a-b/c.json") == "a-b/c"
    odd = ["extensions/a--b/c.json", "extensions/a/b/c.json", "extensions/a/c.JSON", "a/c.json"]
    assert not any(map(entry_id, [*odd, "extensions/a/c.json\n"]))


def test_half_a_character_does_not_spoil_an_index():
    items = [{"id": "a/half"} | entry(description="cut \ud83d"), {"id": "a/b"} | entry(name="😀")]
    listings = Index(json.dumps({"schemaVersion": 1, "extensions": items}).encode(), "it").listings
    assert (listings["a/half"].description, listings["a/b"].name) == ("cut \ufffd", "😀")


_KEYS = st.sampled_from([*Entry.__struct_encode_fields__, "id", "version", "commit", "yanked"])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.just(COMMIT),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=5,
)


@given(st.dictionaries(_KEYS, _VALUES, max_size=2))
def test_fuzzed_entries_never_crash_and_the_schema_agrees(fields):
    good = yanked(entry(), "1.0.0")
    item = good | fields
    assert (check_entry("alice/demo", format_entry(item)) == []) == SCHEMA.is_valid(item)
    for before, after in ((good, item), (item, good), (None, item)):
        check_change("alice/demo", before, after, "alice", is_member=bool, entry_of=lambda _: item)
