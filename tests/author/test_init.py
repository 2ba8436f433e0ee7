import json

import jsonschema
import pytest

from scripts import toolchain
from tests.support.builders import write_files

KINDS = ["extension", "skill", "prompt", "theme"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_package_passes_check_with_no_warning(box, kind):
    started = box.pipkg("init", "demo", "--kind", kind, "--json").json

    check = box.pipkg("check", "./demo", "--json").json
    assert check["warnings"] == []
    assert check["compatibility"] == "compatible"
    assert check["files"] == len(started["files"])
    assert [each for each, paths in check["resources"].items() if paths] == [f"{kind}s"]
    assert "author" not in json.loads((box.project / "demo/package.json").read_bytes())


@pytest.mark.parametrize("version", [toolchain.PI_VERSION, toolchain.OLD_PI_VERSION])
def test_pi_loads_each_kind(box, version):
    for kind in KINDS:
        box.pipkg("init", f"My {kind}", "--kind", kind)

    loaded = box.pi(*(word for kind in KINDS for word in ("-e", f"./My {kind}")), version=version)
    assert list(loaded.commands) == ["my-extension"]
    assert list(loaded.tools) == ["greet_my_extension"]
    assert list(loaded.skills) == ["my-skill"]
    assert list(loaded.prompts) == ["my-prompt"]


def test_the_theme_fits_pis_schema(box):
    box.pipkg("init", "dusk", "--kind", "theme")

    theme = json.loads((box.project / "dusk/themes/dusk.json").read_bytes())
    schema = json.loads((toolchain.pi_package() / "schemas/theme.schema.json").read_bytes())
    jsonschema.validate(theme, schema)
    assert set(theme["colors"].values()) == set(theme["vars"])


def test_the_extension_may_be_published(box):
    box.pipkg("init", "demo")
    assert box.pipkg("check", "./demo", "--publish", "--json").json["violations"] == []


def test_the_first_next_step_is_to_try_it(box):
    steps = box.pipkg("init", "demo").err.partition("Next, after `cd demo`:\n")[2]
    assert steps.startswith("  pi -e .  ")


@pytest.mark.parametrize("path", ["package.json", "index.ts"])
def test_a_package_that_is_there_is_left_alone(box, path):
    folder = write_files(box.project / "demo", {path: "mine"})

    assert f"already has {path}" in box.pipkg("init", "demo", code=1).err
    assert {file.name: file.read_text() for file in folder.iterdir()} == {path: "mine"}


def test_a_fresh_repository_keeps_its_own_files(box):
    write_files(box.project, {"readme.md": "mine", ".gitignore": "mine"})

    started = box.pipkg("init", ".", "--json").json
    assert (started["name"], started["files"]) == ("project", ["index.ts", "package.json"])
    assert (box.project / ".gitignore").read_text() == "mine"


@pytest.mark.parametrize("words", [["工具"], ["x" * 57], ["dark", "--kind", "theme"]])
def test_a_folder_that_gives_no_usable_name_needs_one(box, words):
    assert "--name" in box.pipkg("init", *words, code=2).err
    assert not (box.project / words[0]).exists()
    assert box.pipkg("init", *words, "--name", "tools", "--json").json["name"] == "tools"


def test_a_package_that_is_there_matters_more_than_its_folders_name(box):
    box.pipkg("init", "工具", "--name", "tools")
    assert (
        "already has package.json" in box.pipkg("init", ".", cwd=box.project / "工具", code=1).err
    )
