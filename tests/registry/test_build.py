import json
import re
import shutil
import sysconfig

import jsonschema
import msgspec
import pytest

from pipkg.registry.entry import PublishedIndex, check_entry, format_entry
from pipkg.registry.index import ID_PATTERN
from tests.registry.helpers import COMMIT, backend, entry, files_of, yanked
from tests.support import terminal
from tests.support.builders import extension, package, remove_tree, skill, write_files


def build(box, entries, *options, files=None, out="out", code=0):
    write_files(box.project, files_of(entries) | (files or {}))
    return box.run("registry-ci", "build", ".", "--out", box.root / out, *options, code=code)


def read_as_piwin(box, out="out"):
    """The items by id, having asserted that neither of piwin's clients would drop or refuse one."""
    text = (box.root / out / "index.json").read_bytes().decode()
    index = json.loads(text)
    assert text == format_entry(index)
    assert len(text) <= 2_000_000
    assert index["schemaVersion"] == 1
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", index["generatedAt"])
    jsonschema.validate(index, msgspec.json.schema(PublishedIndex))
    ids = [item["id"] for item in index["extensions"]]
    assert ids == sorted(set(ids))
    for item in index["extensions"]:
        assert re.fullmatch(ID_PATTERN, item["id"])
        # Both clients ignore unknown keys, and the rest must pass the stricter one's rules.
        known = {key: value for key, value in item.items() if key != "id"}
        known["versions"] = [{k: v[k] for k in v if k != "pipkg"} for v in item["versions"]]
        assert check_entry(item["id"], format_entry(known)) == []
    return dict(zip(ids, index["extensions"], strict=True))


def fetched_repositories(git):
    names = {"/".join(path.split("/")[1:3]) for path in git.paths}
    git.requests.clear()
    return names


def test_it_builds_what_piwins_own_build_does(box, shared_data):
    root = shared_data / "piwin-registry"
    box.run(
        "registry-ci", "build", root / "fixtures/valid", "--out", box.root / "out", "--skip-fetch"
    )
    texts = [(box.root / "out/index.json"), root / "fixtures/build-index-output.json"]
    ours, theirs = (re.sub(rb'"generatedAt": ".*"', b"", file.read_bytes()) for file in texts)
    assert ours == theirs
    box.run("registry-ci", "build", root, "--out", box.root / "real", "--skip-fetch")
    assert len(read_as_piwin(box, "real")) == len(list(root.glob("extensions/*/*.json")))


def test_ids_are_in_the_order_of_nodes_collation(box):
    ids = ["a/b", "a-b/c", "a/b-c", "a/b0", "a0/b", "ab/c", "a/bc", "a/10", "a/9"]
    build(box, {id: entry(id) for id in ids}, "--skip-fetch")
    script = f"console.log(JSON.stringify({json.dumps(ids)}.sort((a, b) => a.localeCompare(b))))"
    assert list(read_as_piwin(box)) == box.run("node", "-e", script).json


def test_install_verifies_the_digest_that_the_build_recorded(box, git):
    repository = git.repository("alice/demo")
    old, new = (
        repository.commit({f"pkg/{path}": c for path, c in package("demo", version).items()})
        for version in ("1.9.0", "1.10.0")
    )
    entries = {
        "alice/demo": entry(versions={"1.9.0": old, "1.10.0": new}, subdir="pkg"),
        "alice/agent": entry("alice/agent", {"1": git.repository("alice/agent").commit(backend())}),
    }
    build(box, entries, files={"registry.toml": 'repository = "acme/registry"\naccepts = "any"'})
    items = read_as_piwin(box)
    facts = items["alice/demo"]["versions"][0]["pipkg"]
    assert (facts["compatibility"], facts["capabilities"]) == ("compatible", [])
    assert items["alice/agent"]["versions"][0]["pipkg"]["kinds"] == ["backend"]
    assert (box.root / "out/packages/alice/demo.html").is_file()

    index = box.root / "out/index.json"
    assert json.loads(index.read_bytes())["pipkg"] == {
        "repository": "acme/registry",
        "accepts": "any",
    }
    box.env["PIPKG_REGISTRY"] = str(index)
    box.pipkg("install", "registry:alice/demo")
    assert box.pipkg("list", "--json").json[0]["digest"] == facts["digest"]
    assert box.pi().commands["demo"] == "1.10.0"

    index.write_text(index.read_text().replace(new, old))
    refused = box.other_machine().pipkg("install", "registry:alice/demo", code=1)
    assert "not the ones that were recorded" in refused.err


@pytest.mark.parametrize("memory", ["cache", "out", "previous"])
def test_a_rebuild_fetches_only_what_is_new(box, git, server, memory):
    first, second = (
        {id: entry(id, {"1.0.0": git.repository(id).commit(package("demo"))})}
        for id in ("alice/one", "alice/two")
    )
    build(box, first)
    before = read_as_piwin(box)
    assert fetched_repositories(git) == {"alice/one"}
    url = server.reply("/index.json", (box.root / "out/index.json").read_bytes())
    if memory != "cache":
        remove_tree(box.pipkg_home)
    if memory != "out":
        remove_tree(box.root / "out")
    build(box, second, *(["--previous", url] if memory == "previous" else []))
    assert fetched_repositories(git) == {"alice/two"}
    assert read_as_piwin(box)["alice/one"] == before["alice/one"]


def test_skip_fetch_keeps_what_is_known_and_refetch_reads_it_all(box, git):
    entries = {
        "alice/demo": entry(versions={"1": git.repository("alice/demo").commit(package("a"))})
    }
    build(box, entries)
    git.requests.clear()
    built = build(box, {"bob/new": entry("bob/new")}, "--skip-fetch", "--json").json
    assert (built["versions"], built["unread"], git.requests) == (2, 1, [])
    result = build(box, {}, "--refetch")
    assert fetched_repositories(git) == {"alice/demo", "bob/new"}
    assert "cannot read bob/new@1.0.0" in result.err
    assert "pipkg" not in read_as_piwin(box)["bob/new"]["versions"][0]


def test_an_outage_publishes_nothing_but_cannot_block_a_yank(box):
    assert "--skip-fetch" in build(box, {"alice/demo": entry()}, code=3).err
    assert not (box.root / "out").exists()
    build(box, {"alice/demo": yanked(entry(), "1.0.0")})
    assert "yanked" in read_as_piwin(box)["alice/demo"]["versions"][0]


def test_one_bad_file_stops_the_build_and_all_are_named(box):
    entries = {"alice/good": entry(), "alice/bad": entry(owners=[]), "alice/cut": "{"}
    files = {"extensions/notes.txt": "", "extensions/.gitkeep": "", "extensions/_examples/a": ""}
    result = build(box, entries, "--skip-fetch", files=files, code=1)
    assert re.findall(r"^  extensions/(\S+):", result.err, re.MULTILINE) == [
        "alice/bad.json",
        "alice/cut.json",
        "notes.txt",
    ]
    assert not (box.root / "out").exists()


def test_odd_but_valid_entries_build(box):
    item = {"$schema": "x"} | entry(description="half \ud83d")
    item["versions"][0]["yanked"] = {"reason": "x", "more": json.loads("[" * 200 + "]" * 200)}
    build(box, {"alice/demo": "\ufeff" + json.dumps(item, indent="\t")}, "--skip-fetch")
    built = read_as_piwin(box)["alice/demo"]
    assert built == {"id": "alice/demo"} | yanked(entry(description="half \ufffd"), "1.0.0", "x")


def test_it_warns_when_piwin_could_not_read_the_index(box):
    def big(id):
        return entry(id, {"1": COMMIT}, homepage="https://example.com/" + "a" * 900_000)

    assert "2,000,000" not in build(box, {id: big(id) for id in ("a/a", "a/b")}, "--skip-fetch").err
    assert "2,000,000" in build(box, {"a/c": big("a/c")}, "--skip-fetch").err


def test_the_index_never_holds_a_credential(box):
    build(
        box, {"a/a": entry()}, "--skip-fetch", "--url", "https://me:secret@example.com/index.json"
    )
    about = json.loads((box.root / "out/index.json").read_bytes())["pipkg"]
    assert about == {"url": "https://example.com/index.json"}


def test_it_will_not_write_among_the_entries(box):
    build(box, {"a/a": entry()}, "--skip-fetch", out="project/extensions/site", code=2)


def test_only_the_current_version_lists_names_and_any_says_if_it_was_partly_scanned(box, git):
    def facts():
        versions = read_as_piwin(box)["alice/demo"]["versions"]
        keys = ("tools", "commands", "partlyScanned")
        return [[version["pipkg"].get(key) for key in keys] for version in versions]

    repository = git.repository("alice/demo")
    codes = extension(["old"], body="import(process.argv[2]);"), extension(["new"], ["look"])
    old, new = (repository.commit(package("demo", files={"index.ts": code})) for code in codes)
    item = entry(versions={"2.0.0": new, "1.0.0": old})
    build(box, {"alice/demo": item})
    assert facts() == [[["look"], ["new"], None], [None, None, True]]
    remove_tree(box.pipkg_home)
    build(box, {"alice/demo": yanked(item, "2.0.0")})
    assert facts() == [[None, None, None], [[], ["old"], True]]


def test_the_current_version_names_its_skills_and_shortcuts(box, git):
    code = extension(body='pi.registerShortcut("ctrl+b", {});')
    files = {"index.ts": code, "skills/tidy/SKILL.md": skill("tidy")}
    pi = {"extensions": ["index.ts"], "skills": ["skills"]}
    commit = git.repository("alice/demo").commit(package("demo", files=files, pi=pi))
    build(box, {"alice/demo": entry(versions={"2.0.0": commit, "1.0.0": commit})})
    new, old = (each["pipkg"] for each in read_as_piwin(box)["alice/demo"]["versions"])
    assert (new["shortcuts"], new["skills"]) == (["ctrl+b"], ["tidy"])
    assert not {"shortcuts", "skills"} & old.keys()


def test_problems_are_wrapped_on_a_terminal(box):
    write_files(box.project, files_of({"alice/demo": entry(versions={"1.0.0": "main"})}))
    command = [shutil.which("registry-ci", path=sysconfig.get_path("scripts")), "build", "."]
    env = box.env | {"NO_COLOR": "1"}
    status, screen = terminal.converse([*command, "--out", "_site"], (), box.project, env, 60)
    assert status == 1
    assert screen.splitlines() == [
        "error: the entries have 1 problem, so nothing was built",
        "  extensions/alice/demo.json: `versions[0].commit` must be a full 40-hex commit",
        '    in lower case, not "main"',
        "  hint: Correct them and build again.",
    ]
