import pytest

from pipkg.package.inspection import inspect_tree
from pipkg.package.tree import File, Tree
from pipkg.registry.admission import publish_violations
from tests.registry.helpers import backend
from tests.support.builders import extension, package, skill, write_files

SKILLS = {"skills/demo/SKILL.md": skill("demo")}


def violations(files, accepts="piwin"):
    tree = Tree({path: File.of(text.encode()) for path, text in files.items()})
    return publish_violations(tree, inspect_tree(tree), accepts)


@pytest.mark.parametrize("accepts", ["piwin", "any"])
@pytest.mark.parametrize(
    "files",
    [
        package("demo"),
        package("demo", files={"piwin.json": '{"authProvider": "demo"}'}),
        {"goal.ts": extension(["goal"])},
        backend(),
        backend() | {"index.ts": extension(["demo"])},
    ],
)
def test_every_registry_takes(files, accepts):
    assert violations(files, accepts) == []


@pytest.mark.parametrize(
    "files",
    [
        SKILLS,
        {"index.js": "export default () => {};"},
        {"extensions/a.ts": extension(["a"])},
        package("demo") | {"package.json": "\ufeff{}"},
    ],
)
def test_only_piwin_refuses(files):
    assert [v.rule for v in violations(files)] == ["registry-entry"]
    assert violations(files, "any") == []


@pytest.mark.parametrize("accepts", ["piwin", "any"])
@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"README.md": "Hello"}, ""),
        ({"types.d.ts": "export {};"}, ""),
        ({"piwin.json": "{}"}, ""),
        (package("demo", files={"piwin.json": "{"}), "not valid JSON"),
        (package("demo", files={"piwin.json": '{"sessionBackend": null}'}), "an object"),
        (backend(id="pi"), "sessionBackend.id"),
        (backend(schemaVersion=True), "schemaVersion"),
        (backend(minHostProtocolVersion=2), "minHostProtocolVersion"),
        (backend(platforms=[]), "platforms"),
        (backend(platforms=[{}]), "platforms"),
        (backend(command="sh"), "unknown key"),
        (backend(artifact={"byteSize": 0}), "byteSize"),
        (backend(artifact={"sha256": "abc"}), "sha256"),
        (backend(artifact={"entrypoint": "gone.mjs"}), "not in the package"),
    ],
)
def test_every_registry_refuses(files, said, accepts):
    [violation] = violations(files, accepts)
    assert violation.rule == "registry-entry"
    assert said in violation.message


def test_a_backend_keeps_the_packaging_rules():
    files = backend() | {"package.json": '{"dependencies": {"a": "1"}}'}
    assert [v.rule for v in violations(files)] == ["dependencies"]


def test_check_asks_the_registry_what_it_takes(box, server):
    write_files(box.project, SKILLS)

    def check(about, code):
        index = {"schemaVersion": 1, "extensions": [], **about}
        env = {"PIPKG_REGISTRY": server.reply("/index.json", index)}
        return box.pipkg("check", "--publish", "--json", env=env, code=code)

    assert check({"pipkg": {"accepts": "any"}}, 0).json["ok"]
    refused = check({}, 1)
    assert [v["rule"] for v in refused.json["violations"]] == ["registry-entry"]
    assert "assuming" not in refused.err


def test_check_says_when_it_assumes_piwins_rules(box):
    write_files(box.project, {"extensions/a.ts": extension(["a"])})
    result = box.pipkg("check", "--publish", code=1)
    assert "assuming piwin's rules" in result.err
    assert "publish --bundle" in result.out


def test_check_knows_piwins_rules_without_its_index(box):
    write_files(box.project, SKILLS)
    result = box.pipkg("check", "--publish", "--offline", env={"PIPKG_REGISTRY": None}, code=1)
    assert ("registry-entry" in result.out, result.err) == (True, "")
