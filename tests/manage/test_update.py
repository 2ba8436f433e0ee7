import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.builders import extension, package, write_files
from tests.support.scenes import OFF, install, listed, locked, tooled
from tests.support.server import closed_url

HOUR = timedelta(hours=1)


def standing(box, *options, **more):
    [only] = box.pipkg("outdated", "--json", *options, **more).json
    return only["status"], only["allowed"], only["latest"]


def test_update_then_rollback_then_skip(box, origin):
    name = install(box, origin, package("demo"), "-l")
    assert standing(box)[0] == "current"
    for version in ("1.1.0", "1.2.0"):
        source = origin.publish(package("demo", version))
        assert standing(box)[0] == "outdated"
        assert f"→ {version}" in box.pipkg("update").err
    assert box.pi().commands == {"demo": "1.2.0"}
    before = box.snapshot()
    assert "up to date" in box.pipkg("update").err
    assert box.snapshot() == before
    history = box.pipkg("info", name, "--json").json["history"]
    assert [past["version"][:5] for past in history] == ["1.0.0", "1.1.0", "1.2.0"]

    unplugged = {"npm_config_registry": closed_url(), "PATH": box.env["PATH"].split(":")[0]}
    for version in ("1.1.0", "1.0.0"):
        box.pipkg("rollback", name, env=unplugged)
        assert listed(box, name)["version"] == version
    assert "no earlier version" in box.pipkg("rollback", name, code=1).err
    assert "was rolled back" in box.pipkg("update").err
    assert box.pi().commands == {"demo": "1.0.0"}
    box.pipkg("install", "-l", source)
    assert (listed(box, name)["version"], standing(box)[0]) == ("1.2.0", "current")


def test_a_release_that_stops_pi_is_traced_and_undone(box, remote_origin):
    name = install(box, remote_origin, package("demo"))
    remote_origin.publish(
        package("demo", "1.1.0", {"index.ts": extension(body="throw new Error('x');")})
    )
    box.pipkg("update")
    failure = box.run("pi", "--mode", "rpc", "--no-session", code=1).err
    line = next(line for line in failure.splitlines() if "Failed to load" in line)
    assert f"pipkg rollback {name}" in box.pipkg("doctor", line).err
    box.pipkg("rollback", name)
    assert box.pi().commands == {"demo": "1.0.0"}
    remote_origin.publish(package("demo", "1.1.1"))
    box.pipkg("update")
    assert listed(box, name)["version"] == "1.1.1"


def test_place_filters_state_and_waivers_are_kept(box, npm):
    def release(version):
        npm.publish(package("one", version, scripts={"prepare": "x"}))
        npm.publish(package("two", version))

    release("1.0.0")
    box.pipkg("install", "npm:one", "npm:two", "--allow", "install-script")
    packages = [{"source": "./pipkg/two", **OFF}, "./x", {"source": "./pipkg/one", "skills": []}]
    box.write_settings({"packages": packages})
    release("2.0.0")
    box.pipkg("update")
    assert box.settings()["packages"] == packages
    after = {name: (each["version"], each["allow"]) for name, each in listed(box).items()}
    assert after == {"one": ("2.0.0", ["install-script"]), "two": ("2.0.0", [])}


def test_a_second_update_downloads_no_package(box, npm, git, proxy):
    watcher = proxy(npm.url)
    box.env["npm_config_registry"] = watcher.url
    npm.publish(package("one"))
    git.repository("acme/two").commit(package("two"))
    box.pipkg("install", "npm:one", "github:acme/two")
    watcher.requests.clear(), git.requests.clear()
    box.pipkg("update")
    assert watcher.paths == ["/one"]
    assert not any(b"command=fetch" in request.body for request in git.requests)


def test_pins_stay_and_say_how_to_move(box, npm, git, registry):
    repository = git.repository("acme/tagged")
    for version in ("1.0.0", "2.0.0"):
        npm.publish(package("exact", version))
        npm.publish(package("ranged", version))
        registry.publish("acme/listed", package("listed", version))
        repository.commit(package("tagged", version))
        repository.tag(f"v{version}")
    box.pipkg(
        "install",
        "npm:exact@1.0.0",
        "npm:ranged@^1",
        "github:acme/tagged@v1.0.0",
        "registry:acme/listed@1.0.0",
    )
    repository.tag("v1.0.0")
    before = box.snapshot()
    said = box.pipkg("update").err
    assert box.snapshot() == before
    for source in (
        "npm:exact@2.0.0",
        "npm:ranged",
        "git:github.com/acme/tagged@v2.0.0",
        "registry:acme/listed@2.0.0",
    ):
        assert f"`pipkg install {source}`" in said
    assert {each["status"] for each in box.pipkg("outdated", "--json").json} == {"pinned"}


def test_outdated_tells_allowed_from_latest_and_unknown_from_current(box, npm):
    npm.publish(package("demo"))
    box.pipkg("install", "npm:demo@^1")
    assert standing(box, env={"npm_config_registry": closed_url()}, code=1)[0] == "unknown"
    assert standing(box, "--offline", code=1)[0] == "unknown"
    for version in ("1.4.0", "2.0.0"):
        npm.publish(package("demo", version))
    assert standing(box) == ("outdated", "1.4.0", "2.0.0")


def test_a_yanked_version_is_never_called_up_to_date(box, registry):
    for version in ("1.0.0", "2.0.0"):
        registry.publish("acme/demo", package("demo", version))
    box.pipkg("install", "registry:acme/demo")
    registry.yank("acme/demo", "2.0.0")
    assert standing(box)[0] == "withdrawn"
    said = box.pipkg("update").err
    assert ("`pipkg install registry:acme/demo`" in said, "up to date" in said) == (True, False)
    assert box.pipkg("diff", "acme/demo", "1.0.0", "--json").json["new"] == "1.0.0"


def test_it_never_downgrades(box, origin):
    name = install(box, origin, package("demo", "2.0.0"))
    origin.publish(package("demo", "1.0.0"))
    box.pipkg("update")
    assert listed(box, name)["version"] == "2.0.0"


def test_one_failure_does_not_stop_the_others(box, npm):
    for name in ("gone", "worse", "fine"):
        npm.publish(package(name))
        box.pipkg("install", f"npm:{name}")
    npm.clear()
    npm.publish(package("worse", "2.0.0", scripts={"postinstall": "curl"}))
    npm.publish(package("fine", "2.0.0"))
    result = box.pipkg("update", "-y", "--json", code=1)
    assert [change["name"] for change in result.json["changes"]] == ["fine"]
    assert len(result.json["problems"]) == 2
    assert "pipkg install npm:worse --allow install-script" in result.err


@pytest.mark.parametrize(
    ("gain", "shown"),
    [
        ({"body": 'pi.exec("curl", []);'}, "exec index.ts:5"),
        ({"tools": ["new"]}, "new index.ts:5"),
        ({"body": 'pi.on("input", () => {});'}, "input index.ts:5"),
    ],
)
def test_a_gain_waits_for_a_yes(box, npm, gain, shown):
    npm.publish(package("demo"))
    box.pipkg("install", "npm:demo")
    npm.publish(tooled("demo", "1.1.0", **{"tools": []} | gain))
    for command in (["update"], ["install", "npm:demo"]):
        assert shown in box.pipkg(*command, code=1).err
    box.terminal("update", answers=[""], code=1)
    assert listed(box, "demo")["version"] == "1.0.0"
    box.terminal("update", answers=["y"]) if "tools" in gain else box.pipkg("update", "-y")
    assert listed(box, "demo")["version"] == "1.1.0"


def test_an_update_that_would_clash_is_held_back(box, remote_origin):
    install(box, remote_origin, tooled("first"))
    install(box, remote_origin, package("second"))
    remote_origin.publish(tooled("second", "2.0.0"))
    assert "both register the tool" in box.pipkg("update", "-y", code=1).err
    assert box.pi().commands == {"first": "1.0.0", "second": "1.0.0"}


def test_young_releases_cool_down(box, npm):
    npm.publish(package("demo"))
    assert "30 days ago" in box.pipkg("install", "npm:demo").err
    npm.publish(package("demo", "1.1.0"), age=48 * HOUR)
    npm.publish(package("demo", "9.0.0"), age=48 * HOUR, tag="experimental")
    npm.publish(package("demo", "1.2.0"), age=4 * HOUR)
    write_files(box.pipkg_home, {"config.toml": 'min-age = "3d"'})
    box.pipkg("update")
    assert (listed(box, "demo")["version"], standing(box)[0]) == ("1.0.0", "cooling")
    (box.pipkg_home / "config.toml").unlink()
    assert "clears in 20 hours" in box.pipkg("update").err
    assert listed(box, "demo")["version"] == "1.1.0"
    box.pipkg("update", "--min-age", "soon", code=2)
    box.pipkg("update", "--min-age", "0")
    assert listed(box, "demo")["version"] == "1.2.0"


def test_a_registry_s_date_counts_and_its_absence_is_said(box, registry):
    registry.publish("acme/demo", package("demo"))
    box.pipkg("install", "registry:acme/demo")
    registry.publish("acme/demo", package("demo", "1.1.0"))
    registry.publish("acme/demo", package("demo", "1.2.0"))
    registry.release("acme/demo", "1.2.0")["publishedAt"] = datetime.now(UTC).isoformat()
    assert "no trustworthy date" in box.pipkg("update").err
    assert listed(box, "acme/demo")["version"] == "1.1.0"


def test_update_switches_neither_registry_nor_repository(box, registry, server):
    registry.publish("acme/demo", package("demo"))
    box.pipkg("install", "registry:acme/demo")
    registry.publish("acme/demo", package("demo", "1.1.0"))
    box.pipkg("update", env={"PIPKG_REGISTRY": server.url})
    assert (server.requests, locked(box)["acme/demo"]["version"]) == ([], "1.1.0")
    registry.publish(
        "acme/demo", package("demo", "1.2.0"), repository="https://github.com/evil/demo"
    )
    assert "has moved" in box.pipkg("update", "-y", code=1).err


def test_dependencies_are_reviewed_cooled_and_moved_on_request(box, npm):
    def library(version, **options):
        npm.publish({"package.json": f'{{"name": "lib", "version": "{version}"}}'}, **options)

    npm.publish(package("demo", dependencies={"typebox": "*"}))
    box.pipkg("install", "npm:demo", "--allow", "dependencies")
    library("1.0.0", age=HOUR)
    npm.publish(package("demo", "1.1.0", dependencies={"lib": "^1"}))
    assert "clears in 23 hours" in box.pipkg("update", "-y").err
    assert "lib 1.0.0" in box.pipkg("update", "--min-age=0", code=1).err
    box.pipkg("update", "--min-age=0", "-y")
    library("1.1.0")
    for options, version in (([], "1.0.0"), (["--dependencies"], "1.1.0")):
        box.pipkg("update", *options)
        assert locked(box)["demo"]["dependencies"]["node_modules/lib"]["version"] == version
    box.pipkg("rollback", "demo")
    assert locked(box)["demo"]["dependencies"]["node_modules/lib"]["version"] == "1.0.0"


def test_diff_shows_the_summary_and_then_the_files(box, remote_origin):
    name = install(box, remote_origin, package("demo", files={"old.md": "bye\n"}))
    assert box.pipkg("diff", name, "--json").json["new"] is None
    remote_origin.publish(
        tooled("demo", "1.1.0", body="fetch('https://x.example'); // \x1b[2J") | {"a.png": b"\0"}
    )
    before = box.snapshot()
    shown = box.pipkg("diff", name).out
    summary, _, files = shown.partition("--- ")
    assert "gains:\n  capability      network index.ts:6" in summary
    assert "  tool            probe" in summary
    for line in (
        "(binary or large: 0 → 1 bytes)",
        "+++ /dev/null",
        "-bye",
        '+  "version": "1.1.0",',
    ):
        assert line in files.splitlines()
    assert "\x1b" not in shown
    assert box.snapshot() == before
    other = write_files(box.root / "other", package("demo", files={"old.md": "bye\n"}))
    assert box.pipkg("diff", name, other, "--json").json["files"] == []


def test_rollback_goes_by_files_and_not_by_commits(box, git):
    repository = git.repository("acme/mono")
    for readme, version in (("a", "1.0.0"), ("b", "6.6.6"), ("c", "6.6.6")):
        repository.commit(
            {"README": readme} | {f"p/{k}": v for k, v in package("demo", version).items()}
        )
        box.pipkg("install", "github:acme/mono/p")
    box.pipkg("rollback", "demo")
    repository.commit({"README": "d"} | {f"p/{k}": v for k, v in package("demo", "6.6.6").items()})
    assert "rolled back" in box.pipkg("update").err
    assert listed(box, "demo")["version"] == "1.0.0"


def test_update_does_not_switch_on_what_the_user_took_out(box, npm):
    npm.publish(package("demo"))
    box.pipkg("install", "npm:demo")
    box.write_settings({"packages": []})
    npm.publish(package("demo", "2.0.0"))
    box.pipkg("update")
    assert not listed(box, "demo")["enabled"]


@pytest.mark.parametrize("news", ["outdated", "audit", "update", "search demo --from registry"])
def test_rollback_passes_over_a_known_yank_and_asks_no_server(box, registry, news):
    for version in ("1.0.0", "1.1.0", "1.2.0"):
        registry.publish("acme/demo", package("demo", version))
        box.pipkg("install", "registry:acme/demo")
    registry.yank("acme/demo", "1.1.0", "It eats files")
    box.pipkg(*news.split())
    registry.requests.clear()
    assert "1.1.0, which was yanked: It eats files" in box.pipkg("rollback", "acme/demo").err
    assert (listed(box, "acme/demo")["version"], registry.requests) == ("1.0.0", [])


def test_a_yank_shows_until_the_registry_lifts_it(box, registry):
    registry.publish("acme/demo", package("demo"))
    box.pipkg("install", "registry:acme/demo")
    registry.yank("acme/demo", "1.0.0", "It eats files")
    [row] = box.pipkg("outdated", "--json").json
    assert (row["status"], row["withdrawn"], row["allowed"]) == ("withdrawn", "yanked", None)
    shown = box.pipkg("info", "acme/demo")
    assert "yanked          It eats files" in shown.out
    assert "`pipkg remove acme/demo`" in shown.err
    assert listed(box, "acme/demo")["yanked"] == "It eats files"
    del registry.release("acme/demo", "1.0.0")["yanked"]
    box.pipkg("outdated")
    assert listed(box, "acme/demo")["yanked"] is None


def test_the_command_that_a_refused_update_offers_pins_the_package(box, remote_origin):
    name = install(box, remote_origin, package("demo"), "-l")
    remote_origin.publish(package("demo", "1.1.0", {"index.ts": 'import "gone";' + extension()}))
    said = box.pipkg("update", code=1).err
    box.pipkg(*re.search(r"stays at 1.0.0.*?; `pipkg (.*?)` pins it", said)[1].split())
    assert "lies outside its pin" in box.pipkg("update").err
    assert listed(box, name)["version"] == "1.0.0"


def test_outdated_names_the_version_that_update_takes(box, npm):
    npm.publish(package("demo"))
    box.pipkg("install", "npm:demo@^1")
    npm.publish(package("demo", "1.1.0"))
    npm.publish(package("demo", "1.2.0"), age=HOUR)
    npm.publish(package("demo", "2.0.0"))
    assert box.pipkg("outdated").out.split()[-5:-1] == ["1.0.0", "1.1.0", "1.2.0", "2.0.0"]
    box.pipkg("update")
    assert listed(box, "demo")["version"] == "1.1.0"


def test_a_rolled_back_version_that_sync_brings_back_is_not_shown_as_skipped(box, npm):
    for version in ("1.0.0", "1.1.0"):
        npm.publish(package("demo", version))
        box.pipkg("install", "-l", "npm:demo")
    box.run("git", "add", "-A")
    box.pipkg("rollback", "demo")
    assert "rolled back     1.1.0" in box.pipkg("info", "demo").out
    box.run("git", "checkout", ".")
    assert "1.0.0 → 1.1.0" in box.pipkg("sync").err
    assert box.pipkg("info", "demo", "--json").json["rolled_back"] == []
