"""No command may leave two extensions with one tool or flag name, as that stops Pi."""

import pytest

from pipkg.manage import clashes, masks
from tests.support.builders import extension, package, write_files
from tests.support.scenes import OFF, listed, pipkg, tooled


def test_a_tool_name_that_is_taken_keeps_a_package_off(box, npm):
    box.pipkg("install", npm.publish(tooled("first")))
    clash = box.pipkg("install", "-l", npm.publish(tooled("second")), code=1)
    assert "second and first both register the tool `probe`" in clash.err
    assert not listed(box, "second")["enabled"]
    assert list(box.pi().commands) == ["first"]
    box.pipkg("enable", "second", code=1)
    box.pipkg("disable", "-l", "first")
    box.pipkg("enable", "second")
    assert list(box.pi().commands) == ["second"]
    box.pipkg("enable", "-l", "first", code=1)


def test_clashes_count_flags_pi_s_own_packages_and_filters(box, npm):
    flagged = package("theirs", files={"index.ts": extension(flags=["loud"])})
    box.run("pi", "install", npm.publish(flagged))
    write_files(box.agent, {"extensions/mine.ts": extension(tools=["probe"])})
    ours = npm.publish(package("ours", files={"index.ts": extension(flags=["loud"])}))
    assert "the flag `loud`" in box.pipkg("install", ours, code=1).err
    assert "mine.ts" in box.pipkg("install", npm.publish(tooled("tool")), code=1).err
    settings = box.settings()
    settings["packages"][0] = {"source": "npm:theirs@1.0.0", "extensions": ["-index.ts"]}
    box.write_settings(settings)
    box.pipkg("enable", "ours")
    assert list(box.pi().tools) == ["probe"]


def test_removing_a_project_package_may_not_unmask_a_clash(box, npm):
    first = npm.publish(tooled("first"))
    box.pipkg("install", first)
    box.pipkg("install", "-l", first, "--no-enable")
    box.pipkg("install", "-l", npm.publish(tooled("second")))
    assert "both register" in box.pipkg("remove", "-l", "first", code=1).err
    assert list(box.pi().commands) == ["second"]


def test_one_update_may_not_give_both_scopes_the_same_tool(box, npm):
    for name, flags in (("first", []), ("second", ["-l"])):
        npm.publish(package(name))
        box.pipkg("install", f"npm:{name}", *flags)
        npm.publish(tooled(name, "2.0.0"))
    box.pipkg("update", "-y", code=1)
    assert box.pi().commands == {"first": "2.0.0", "second": "1.0.0"}


def test_a_global_install_looks_at_every_known_project(box, npm):
    box.pipkg("install", "-l", npm.publish(tooled("first")))
    said = box.pipkg("install", npm.publish(tooled("second")), cwd=box.tmp, code=1).err
    assert f"stop Pi in {box.project}" in said
    box.pipkg("disable", "-l", "second")
    box.pipkg("enable", "second", cwd=box.tmp)
    assert list(box.pi().commands) == ["first"]


def test_an_import_that_wakes_a_package_up_is_checked(box, npm):
    box.pipkg("install", npm.publish(tooled("first")))
    box.run("pi", "install", npm.publish(tooled("dormant", pi=None)))
    assert "dormant was not enabled" in box.pipkg("import", code=1).err
    assert list(box.pi().commands) == ["first"]


@pytest.mark.parametrize("where", ["settings", "the package itself"])
def test_other_places_where_a_name_can_be_taken(box, npm, where):
    rival = {"rival.ts": extension(tools=["probe"])}
    files = tooled("demo", pi={"extensions": ["*.ts"]})
    if where == "settings":
        box.write_settings({"extensions": [str(write_files(box.root, rival) / "rival.ts")]})
    else:
        files |= rival
    assert "rival.ts" in box.pipkg("install", npm.publish(files), code=1).err
    assert box.pi().commands == {}


def test_sync_tells_of_a_clash_that_a_pull_switched_on(box, npm):
    box.pipkg("install", npm.publish(tooled("first")))
    box.pipkg("install", "-l", "--no-enable", npm.publish(tooled("second")))
    settings = box.settings(True)
    settings["packages"][0] = "./pipkg/second"
    box.write_settings(settings, local=True)
    for options in (["--check"], ["--frozen"]):
        assert "both register" in box.pipkg("sync", *options, code=1).err
    assert list(box.pi().commands) == ["first"]
    box.pipkg("disable", "first")
    box.pipkg("sync")
    assert list(box.pi().commands) == ["second"]


def test_restoring_a_deleted_store_brings_no_clash(box, npm):
    box.pipkg("install", npm.publish(tooled("first")))
    box.pipkg_home.rename(box.root / "gone")
    box.pipkg("install", npm.publish(tooled("second")))
    box.pipkg("sync", code=1)
    assert list(box.pi().commands) == ["second"]


RIVAL = extension(tools=["probe"])


@pytest.mark.parametrize(
    ("files", "setting", "loads"),
    [
        ({"extensions/a/index.ts": RIVAL, "extensions/a/prompts/p.md": ""}, [], True),
        ({"mine/a.ts": RIVAL, "mine/b.ts": extension()}, ["mine"], True),
        ({"extensions/one.ts": RIVAL}, ["!**/*.test.ts", "-extensions/xone.ts"], True),
        ({"extensions/a/index.ts": RIVAL, "extensions/a/.gitignore": "*.ts"}, [], True),
        ({"extensions/one.ts": RIVAL}, ["-extensions/one.ts"], False),
        ({"extensions/one.ts": RIVAL}, ["!*.ts", "+extensions/one.ts"], True),
        ({"mine/a.ts": RIVAL, "mine/b.ts": extension()}, ["mine", "b*"], False),
        ({"extensions/one.ts": RIVAL}, ["b*"], True),
    ],
    ids=range(8),
)
def test_loose_extensions_count_exactly_when_pi_loads_them(box, npm, files, setting, loads):
    write_files(box.agent, files)
    box.write_settings({"extensions": setting})
    box.pipkg("install", npm.publish(tooled("demo")), code=int(loads))
    assert list(box.pi().tools) == ["probe"]


def test_what_this_project_masks_still_counts_for_a_global_install(box, npm):
    box.pipkg("install", npm.publish(tooled("first")))
    box.pipkg("disable", "-l", "first")
    assert "both register" in box.pipkg("install", npm.publish(tooled("second")), code=1).err
    assert list(box.pi(cwd=box.tmp).commands) == ["first"]


@pytest.mark.parametrize("owner", ["pi", "pipkg"])
@pytest.mark.parametrize(
    ("patterns", "loads"),
    [(["-more.ts"], True), (["+index.ts", "!index.*"], False), (["!*", "index.*"], True)],
    ids=range(3),
)
def test_a_project_s_override_amends_the_global_entry(box, npm, owner, patterns, loads):
    files = tooled("first", pi={"extensions": ["*.ts"]}) | {"more.ts": extension()}
    box.run(owner, "install", npm.publish(files))
    source = "npm:first" if owner == "pi" else "../../home/.pi/agent/pipkg/first"
    override = {"source": source, "autoload": False, "extensions": patterns}
    box.write_settings({"packages": [override]}, local=True)
    box.pipkg("install", "-l", npm.publish(tooled("second")), code=int(loads))
    assert list(box.pi().commands) == ["first" if loads else "second"]


def test_no_filter_switches_a_single_file_off(box, npm):
    write_files(box.agent, {"one.ts": RIVAL})
    box.write_settings({"packages": [{"source": "one.ts", **OFF}]})
    box.pipkg("install", npm.publish(tooled("demo")), code=1)
    assert list(box.pi().tools) == ["probe"]


def test_a_change_looks_for_clashes_and_works_out_its_mask_once(box, monkeypatch):
    calls = []

    def count(module, name):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args: calls.append(name) or real(*args))

    count(clashes, "_new_clashes")
    count(masks, "_twins")
    for version, command in enumerate(["install ./demo", "update -y", "rollback demo"]):
        write_files(box.project / "demo", tooled("demo", f"{version}.0.0"))
        pipkg(*command.split(), "-l")
        assert calls == ["_new_clashes", "_twins"], command
        calls.clear()
