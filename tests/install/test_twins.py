"""A package in both scopes, or in both Pi's hands and pipkg's, loads exactly once."""

import pytest

from scripts import toolchain
from tests.support.builders import extension, package, skill, write_files
from tests.support.scenes import MASK, OFF, listed, locked, tooled


def moved(version):
    """The same package, laid out in a way that the first version gives no hint of."""
    files = {
        "index.ts": None,
        "deep/er/main.ts": extension({"demo": version}, tools=["probe"]),
        "help/only-new/SKILL.md": skill("only-new"),
    }
    return package("demo", version, files, pi={"extensions": ["deep/*/*.ts"], "skills": ["help"]})


@pytest.mark.parametrize("first", ["global", "project"])
def test_the_project_s_version_wins_whichever_came_first(box, npm, first):
    steps = [[npm.publish(moved("2.0.0"))], ["-l", npm.publish(tooled("demo"))]]
    for step in steps if first == "global" else reversed(steps):
        box.pipkg("install", *step, cwd=box.project if "-l" in step else box.home)
    for version in (toolchain.PI_VERSION, toolchain.OLD_PI_VERSION):
        loaded = box.pi(version=version)
        assert (loaded.commands, loaded.skills) == ({"demo": "1.0.0"}, {})
    assert box.pi(cwd=box.tmp).commands == {"demo": "2.0.0"}
    assert "both scopes" in box.pipkg("remove", "demo").err
    assert list(locked(box, local=True)) == ["demo"]


def test_the_same_version_in_both_scopes_loads_once(box, npm):
    source = npm.publish(tooled("demo"))
    box.pipkg("install", source)
    box.pipkg("install", "-l", source)
    assert box.pi().commands == {"demo": "1.0.0"}


@pytest.mark.parametrize("first", ["pi", "pipkg"])
def test_a_twin_that_pi_installed_globally_is_masked(box, npm, first):
    theirs = npm.publish(moved("2.0.0") if first == "pi" else tooled("demo", "2.0.0"))
    ours = npm.publish(tooled("demo"))
    steps = [("pi", "install", theirs), ("pipkg", "install", "-l", ours)]
    for step in steps if first == "pi" else reversed(steps):
        box.run(*step)
    assert box.pi().commands == {"demo": "1.0.0"}


def test_a_global_package_can_be_switched_off_in_one_project(box, npm):
    box.pipkg("install", npm.publish(tooled("demo")))
    box.pipkg("disable", "-l", "demo")
    assert box.settings(True)["packages"] == [{**MASK, "pipkg": {"off": ["demo"]}}]
    assert listed(box, "demo")["masked"]
    box.pipkg("install", npm.publish(moved("2.0.0")), cwd=box.tmp)
    assert (box.pi().commands, box.pi(cwd=box.tmp).commands) == ({}, {"demo": "2.0.0"})
    box.pipkg("enable", "-l", "demo")
    assert box.settings(True)["packages"] == []


@pytest.mark.parametrize("kind", ["npm", "git"])
def test_pi_s_own_entry_is_taken_over_in_place(box, npm, git, kind):
    files = tooled("demo", pi={"extensions": ["index.ts"], "skills": ["s"]}) | {
        "s/SKILL.md": skill("s")
    }
    git.repository("acme/demo").commit(files)
    source = npm.publish(files) if kind == "npm" else "https://github.com/acme/demo.git@main"
    box.run("pi", "install", source)
    box.write_settings(
        {"packages": ["./a", {"source": source, "skills": [], "x": 1}, "./z", source]}
    )
    told = box.pipkg("install", "npm:demo" if kind == "npm" else "github:acme/demo")
    assert "pipkg import -l" in told.err
    ours = {"source": "./pipkg/demo", "skills": [], "x": 1}
    assert box.settings()["packages"] == ["./a", ours, "./z"]
    loaded = box.pi()
    assert (loaded.commands, loaded.skills) == ({"demo": "1.0.0"}, {})


def test_the_current_project_keeps_the_version_that_pi_installed_there(box, npm):
    box.run("pi", "install", "-l", npm.publish(tooled("demo")))
    box.pipkg("install", npm.publish(tooled("demo", "2.0.0")))
    assert box.settings(True)["packages"][0] == "npm:demo@1.0.0"
    assert box.pi().commands == {"demo": "1.0.0"}


def test_a_project_s_override_follows_the_global_package(box, npm):
    files = package("demo", files={"more.ts": extension(["more"])}, pi={"extensions": ["*.ts"]})
    box.run("pi", "install", npm.publish(files))
    override = {"source": "npm:demo", "autoload": False, "extensions": ["-more.ts"]}
    box.write_settings({"packages": [override]}, local=True)
    box.pipkg("install", "npm:demo")
    assert box.settings(True)["packages"] == [{**override, "source": "./pipkg/.global/demo"}]
    assert list(box.pi().commands) == ["demo"]


def test_a_package_that_was_off_in_pi_stays_off(box, npm):
    box.write_settings({"packages": [{"source": "npm:demo", **OFF}]})
    assert "pipkg enable demo" in box.pipkg("install", npm.publish(package("demo"))).err
    box.pipkg("enable", "demo")
    assert box.settings()["packages"] == ["./pipkg/demo"]


def test_a_name_that_pi_loads_from_elsewhere_is_refused(box, git):
    box.write_settings({"packages": ["npm:demo"]})
    git.repository("acme/demo").commit(package("demo"))
    assert "pi remove npm:demo" in box.pipkg("install", "github:acme/demo", code=1).err


def test_a_moved_project_still_masks_a_new_twin(box, npm):
    box.pipkg("install", "-l", npm.publish(tooled("demo")))
    project = box.project.rename(box.root / "moved")
    box.pipkg("install", npm.publish(tooled("demo", "2.0.0")), cwd=box.tmp)
    assert box.pi(cwd=project).commands == {"demo": "1.0.0"}
    box.pipkg("install", npm.publish(moved("3.0.0")), "-y", cwd=project)
    assert box.pi(cwd=project).commands == {"demo": "1.0.0"}


def test_a_twin_in_npm_s_global_folder_is_masked_and_can_be_imported(box, npm):
    box.env["npm_config_prefix"] = str(box.root / "prefix")
    box.run("npm", "install", "--global", npm.publish(tooled("demo", "2.0.0")).removeprefix("npm:"))
    box.write_settings({"packages": ["npm:demo"]})
    box.pipkg("install", "-l", npm.publish(tooled("demo", "3.0.0")))
    assert box.pi().commands == {"demo": "3.0.0"}
    box.pipkg("import")
    assert locked(box)["demo"]["version"] == "2.0.0"


def test_pi_config_s_override_of_a_global_link_is_taken_over(box, npm):
    source = npm.publish(tooled("demo"))
    box.pipkg("install", source)
    override = {"source": "../../home/.pi/agent/pipkg/demo", "autoload": False, "skills": ["-x"]}
    box.write_settings({"packages": [override]}, local=True)
    box.pipkg("install", "-l", source)
    assert box.settings(True)["packages"] == [{"source": "./pipkg/demo", "skills": ["-x"]}, MASK]


def test_an_entry_that_is_not_locked_masks_its_twin_for_every_command(box, npm):
    box.pipkg("install", npm.publish(tooled("demo")))
    box.write_settings({"packages": ["./pipkg/demo"]}, local=True)
    box.pipkg("sync", code=1)
    assert (box.pi().commands, listed(box, "demo")["masked"]) == ({}, True)
    box.pipkg("install", "-l", npm.publish(tooled("other")))
    assert list(box.pi().commands) == ["other"]


def test_a_global_copy_cannot_come_on_over_what_a_project_ejected(box):
    folder = write_files(box.project / "demo", tooled("demo"))
    box.pipkg("install", "--no-enable", folder)
    box.pipkg("install", "-l", folder)
    box.pipkg("eject", "-l")
    elsewhere = write_files(box.root / "elsewhere", {})
    box.pipkg("enable", "demo", cwd=elsewhere, code=1)
    assert list(box.pi().commands) == ["demo"]
