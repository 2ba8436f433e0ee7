import json
import re
from importlib.metadata import PathDistribution

import pytest
from ruamel.yaml import YAML

from pipkg.registry.entry import check_entry
from registry_ci import pinning
from scripts import toolchain
from tests.registry.helpers import COMMIT, entry, files_of
from tests.support.builders import write_files

PINNED = f"git+https://example.com/tools/pipkg@{COMMIT}"


def init(box, *options, code=0):
    return box.run("registry-ci", "init", ".", *options, code=code)


def workflow(box, name):
    return YAML(typ="safe").load(box.project / f".github/workflows/{name}.yml")


def script(job, name):
    return next(step["run"] for step in job["steps"] if step.get("name") == name)


def requirements(box):
    lines = (box.project / ".github/requirements.txt").read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


@pytest.mark.parametrize("private", [False, True])
def test_the_workflows_are_valid_and_have_least_privilege(box, private):
    init(box, "--pipkg", PINNED, *["--private"] * private)
    box.run(toolchain.actionlint())
    validate, publish = workflow(box, "validate"), workflow(box, "publish")
    assert validate["permissions"] == publish["permissions"] == {}
    job = validate["jobs"]["validate"]
    assert job["permissions"] == {"contents": "read", "pull-requests": "write"}
    assert job["steps"][0]["with"] == {"persist-credentials": False}
    assert set(publish["jobs"]["build"]["permissions"].values()) == {"read"}
    assert ("pages" in publish["jobs"]["deploy"]["permissions"]) != private
    for each in (job, *publish["jobs"].values()):
        assert not any("${{" in step.get("run", "") for step in each["steps"])
    assert requirements(box) == [f"pipkg @ {PINNED}"]


def test_a_new_registry_builds_and_describes_itself(box):
    box.run("git", "remote", "add", "origin", "git@github.com:Acme/registry.git")
    init(box, "--maintainer", "@alice", "--maintainer", "acme/tools")
    assert (box.project / ".github/CODEOWNERS").read_text().endswith("\n* @alice @acme/tools\n")
    guide = (box.project / "CONTRIBUTING.md").read_text()
    assert "PIPKG_REGISTRY=https://acme.github.io/registry/index.json\n" in guide
    assert check_entry("your-login/a", re.search("```json\n(.*?)```", guide, re.DOTALL)[1]) == []
    box.run("registry-ci", "build", ".", "--out", "_site")
    index = json.loads((box.project / "_site/index.json").read_bytes())
    assert index["pipkg"] == {"repository": "Acme/registry", "accepts": "any"}


def test_the_private_workflow_adds_each_build_to_a_branch(box, git):
    init(box, "--private", "--repository", "acme/registry")
    deploy = script(workflow(box, "publish")["jobs"]["deploy"], "Commit the build")
    repository = git.repository("acme/registry")
    env = {"GITHUB_SERVER_URL": git.url, "GITHUB_REPOSITORY": repository.name, "GITHUB_SHA": COMMIT}
    for name in ("one", "two"):
        write_files(box.project, files_of({f"acme/{name}": entry()}))
        box.run("registry-ci", "build", ".", "--out", box.root / name, "--skip-fetch")
        box.run("sh", "-ec", deploy, cwd=box.root / name, env=env)
    index = json.loads(repository.run("show", "site:index.json"))
    assert (len(index["extensions"]), index["pipkg"]["private"]) == (2, True)
    assert repository.run("rev-list", "--count", "site") == "2"


def test_with_no_known_source_it_says_what_to_fill_in(box):
    installed = write_files(box.root / "site", {"pipkg-1.dist-info/METADATA": "Name: pipkg\n"})
    result = box.run("registry-ci", "init", ".", env={"PYTHONPATH": installed})
    assert "In .github/requirements.txt, fill in" in result.err
    assert requirements(box) == []
    install = script(workflow(box, "validate")["jobs"]["validate"], "Install pipkg")
    assert "Name a pinned source" in box.run("sh", "-ec", install, code=1).out


def test_a_wheel_is_kept_in_the_registry(box):
    wheel = write_files(box.root, {"pipkg-1-py3-none-any.whl": "zip"}) / "pipkg-1-py3-none-any.whl"
    init(box, "--pipkg", wheel)
    assert (box.project / requirements(box)[0]).read_text() == "zip"


@pytest.mark.parametrize(
    "source", ["pipkg", "git+https://example.com/pipkg@main", PINNED.replace("//", "//me:pw@")]
)
def test_an_unpinned_or_secret_source_is_refused(box, source):
    init(box, "--pipkg", source, code=2)
    assert not (box.project / ".github").exists()


def test_the_source_is_derived_from_how_pipkg_was_installed(box, monkeypatch):
    def derived(origin):
        write_files(box.root / "info", {"direct_url.json": json.dumps(origin)})
        monkeypatch.setattr(
            pinning, "distributions", lambda name: [PathDistribution(box.root / "info")]
        )
        return pinning.installed_source()

    url, digest = "https://example.com/tools/pipkg", "a" * 64
    assert derived({"url": url, "vcs_info": {"commit_id": COMMIT}}) == PINNED
    archive = {"url": f"{url}.whl", "archive_info": {"hashes": {"sha256": digest}}}
    assert derived(archive) == f"{url}.whl#sha256={digest}"

    clone = {"url": box.project.as_uri(), "dir_info": {"editable": True}}
    box.run("git", "remote", "add", "origin", url.replace("//", "//me:secret@"))
    box.run("git", "commit", "--allow-empty", "-m", "Start")
    assert derived(clone) is None
    box.run("git", "update-ref", "refs/remotes/origin/main", "HEAD")
    assert derived(clone) == f"git+{url}@{box.run('git', 'rev-parse', 'HEAD').out.strip()}"


def test_existing_files_are_kept(box):
    write_files(box.project, {"README.md": "Mine"})
    assert init(box, "--json").json["kept"] == ["README.md"]
    assert (box.project / "README.md").read_text() == "Mine"
    assert init(box, "--json").json["written"] == []


def test_options_given_later_reach_every_file_that_nobody_edited(box):
    options = ["--repository", "acme/registry", "--maintainer", "mia"]
    first = init(box).err
    assert "Run this again with `--repository OWNER/REPO`" in first
    assert 'run the workflow "publish" again' in first
    assert init(box, *options).err == (
        "Updated registry.toml, README.md, CONTRIBUTING.md, .github/CODEOWNERS\n"
    )
    assert (
        init(box, "--repository", "acme/registry").err == "Nothing changed: . has all its files.\n"
    )
    box.run("registry-ci", "init", box.root / "fresh", *options)
    for path in ("registry.toml", "README.md", "CONTRIBUTING.md", ".github/CODEOWNERS"):
        assert (box.project / path).read_text() == (box.root / "fresh" / path).read_text()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_edited_files_are_kept_and_named(box, newline):
    init(box)
    paths = [box.project / name for name in ("registry.toml", "README.md", ".github/CODEOWNERS")]
    for path in paths:
        path.write_text(path.read_text() + "# Mine\n", newline=newline)
    settings, *others = (path.read_bytes() for path in paths)
    again = init(box, "--repository", "acme/registry", "--maintainer", "alice").err
    assert re.findall("warning: (.*)", again) == [
        "kept README.md, which may give the index's old address",
        "ignored --maintainer, as .github/CODEOWNERS was kept",
    ]
    settings = settings.replace(b'# repository = "OWNER/REPO"', b'repository = "acme/registry"')
    assert [path.read_bytes() for path in paths] == [settings, *others]


def test_the_catalogue_offers_the_workflows_build_of_pipkg(box):
    wheel = write_files(box.root, {"pipkg-1-py3-none-any.whl": "zip"}) / "pipkg-1-py3-none-any.whl"
    offers = {PINNED: f"pipx install '{PINNED}'", wheel: f"/a/b/blob/HEAD/.github/{wheel.name}"}
    for number, (source, offer) in enumerate(offers.items()):
        box.run("registry-ci", "init", str(number), "--pipkg", source, "--repository", "a/b")
        box.run("registry-ci", "build", str(number), "--out", "_site")
        assert offer in (box.project / "_site/index.html").read_text("utf-8")


def test_a_misspelt_command_gets_a_suggestion(box):
    assert "Did you mean `build`?" in box.run("registry-ci", "biuld", code=2).err


def test_a_file_that_is_written_afresh_follows_the_settings(box):
    init(box, "--private", "--accepts", "piwin", "--repository", "acme/registry")
    paths = [*box.project.glob(".github/workflows/*"), *box.project.glob("*.md")]
    before = {path: path.read_text() for path in paths}
    for path in paths:
        path.unlink()
    init(box)
    assert {path: path.read_text() for path in paths} == before
