"""audit, gc and doctor."""

import json
import os
import time
from pathlib import Path

import pytest

from tests.support.builders import extension, package, remove_tree, write_files
from tests.support.scenes import OFF, install, listed, stored_trees, tamper, tooled

LIBRARY = {"package.json": '{"name": "lib", "version": "1.0.0"}', "index.js": "exports.a = 1;"}


def kinds(box, *options, code=1, **more):
    findings = box.pipkg("audit", "--json", *options, code=code, **more).json["findings"]
    return [(finding["kind"], finding["name"]) for finding in findings]


def test_audit_finds_a_change_that_kept_size_and_time(box, remote_origin):
    name = install(box, remote_origin, package("demo", pi=None))
    assert kinds(box, code=0) == []
    file = Path(listed(box, name)["path"], "index.ts")
    tamper(file, file.read_text().replace("1.0.0", "6.6.6"), keep_time=True)
    assert box.pipkg("audit", "--json", code=1).json["findings"][0]["files"] == ["index.ts"]
    box.pipkg("audit", "--fix")
    assert kinds(box, "--offline", code=0) == []
    assert box.pi().commands == {"demo": "1.0.0"}


def test_a_damaged_dependency_is_restored_in_every_view(box, npm):
    npm.publish(LIBRARY)
    for name, folder in (("one", box.project), ("two", box.tmp)):
        source = npm.publish(package(name, dependencies={"lib": "1"}))
        box.pipkg("install", "-l", source, "--allow", "dependencies", cwd=folder)
    copies = [box.scope(True) / "pipkg/one", box.tmp / ".pi/pipkg/two"]
    tamper(copies[0] / "node_modules/lib/index.js")
    assert sorted(kinds(box)) == [("changed", name) for name in ("lib", "one", "two")]
    box.pipkg("audit", "--fix")
    assert [(c / "node_modules/lib/index.js").read_text() for c in copies] == [
        LIBRARY["index.js"]
    ] * 2


def test_audit_reports_what_registries_say(box, npm, registry):
    for name in ("acme/yanked", "acme/rewritten", "acme/removed"):
        registry.publish(name, package(name[5:]))
        box.pipkg("install", "--registry", name)
    box.pipkg("install", npm.publish(package("old")))
    npm.deprecate("old", "1.0.0", "Use new")
    registry.yank("acme/yanked", "1.0.0")
    release = registry.release("acme/rewritten", "1.0.0")
    release["commit"] = release["commit"][:7] + "0" * 33
    del registry.entries["acme/removed"]
    expected = [(kind, f"acme/{kind}") for kind in ("removed", "rewritten", "yanked")]
    assert kinds(box) == [*expected, ("deprecated", "old")]


def test_advisories_are_matched_to_locked_versions(box, npm, server):
    npm.publish(LIBRARY)
    box.pipkg(
        "install", npm.publish(package("demo", dependencies={"lib": "1"})), "--allow=dependencies"
    )
    advisories = [
        {"title": t, "vulnerable_versions": r, "severity": "high"}
        for t, r in (("Bad", "<1.0.1"), ("Other", ">1"))
    ]
    server.reply("/-/npm/v1/security/advisories/bulk", {"lib": advisories})
    result = box.pipkg("audit", env={"npm_config_registry": server.url}, code=1)
    assert server.requests[-1].json == {"demo": ["1.0.0"], "lib": ["1.0.0"]}
    assert "demo uses lib 1.0.0: Bad (high)" in result.out
    assert "Other" not in result.out
    assert "demo could not be checked" in result.out


def test_an_advisory_covers_a_prerelease_in_its_range(box, npm, server):
    box.pipkg("install", npm.publish(package("demo", "2.0.0-beta.1")))
    advisories = [
        {"title": t, "vulnerable_versions": r, "severity": "high"}
        for t, r in (("Bad", ">=1.0.0 <2.0.0"), ("Other", ">=2.0.0"))
    ]
    server.reply("/-/npm/v1/security/advisories/bulk", {"demo": advisories})
    result = box.pipkg("audit", env={"npm_config_registry": server.url}, code=1)
    assert "Bad (high)" in result.out
    assert "Other" not in result.out


def test_file_names_are_utf8_in_any_locale(box, npm):
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    box.pipkg("install", npm.publish(package("demo", files={"说明.md": "好"})), env=plain)
    for env in (plain, {}):
        box.pipkg("audit", "--offline", env=env)
        box.pipkg("sync", "--check", env=env)


def test_gc_keeps_what_is_used_recent_or_wanted_for_rollback(box, npm):
    for version in ("1.0.0", "2.0.0", "3.0.0"):
        box.pipkg("install", npm.publish(package("demo", version)))
    npm.publish(LIBRARY)
    needy = npm.publish(package("needy", dependencies={"lib": "1"}))
    box.pipkg("install", "-l", needy, "--allow=dependencies", cwd=box.tmp)

    def collect(*options):
        result = box.pipkg("gc", "--json", *options).json
        return result["removed"], result["waiting"], result["freed_bytes"]

    size = sum(map(len, package("demo").values()))
    assert collect("--keep=0", "--dry-run") == (0, 2, 0)
    assert collect("--keep=0", "--grace=0", "--dry-run") == (2, 0, 2 * size)
    assert collect("--keep=1", "--grace=0") == (1, 0, size)
    assert len(stored_trees(box)) == 4
    box.pipkg("rollback", "demo")
    box.pipkg("rollback", "demo", code=1)
    box.pipkg("sync", "--check", cwd=box.tmp)


def test_the_grace_period_runs_from_the_last_use(box, npm):
    box.pipkg("install", npm.publish(package("demo")))

    def age_the_store():
        for path in box.pipkg_home.glob("store/v1/inventories/*/*"):
            os.utime(path, (time.time() - 2 * 86400,) * 2)

    age_the_store()
    box.pipkg("remove", "demo")
    assert box.pipkg("gc", "--json").json["waiting"] == 1
    age_the_store()
    box.pipkg("gc")
    assert stored_trees(box) == []


def test_a_moved_project_keeps_its_packages(box, npm):
    box.pipkg("install", "-l", npm.publish(package("demo")))
    moved = box.project.rename(box.root / "moved")
    assert box.pipkg("gc", "--keep=0", "--json", cwd=box.tmp).json["waiting"] == 0
    box.pipkg("gc", "--grace=0", cwd=moved)
    assert box.pi(cwd=moved).commands == {"demo": "1.0.0"}
    box.pipkg("sync", "--offline", cwd=moved)
    moved.rename(box.root / "thrown-away")
    box.pipkg("gc", "--grace=0", cwd=box.tmp)
    assert stored_trees(box) == []


def test_doctor_names_each_ailment_and_its_fix(box, npm):
    peers = {"@earendil-works/pi-coding-agent": "^0.50"}
    box.pipkg("install", npm.publish(tooled("first")))
    assert "nothing wrong in the set-up for Pi" in box.pipkg("doctor").err
    box.pipkg("install", "--no-enable", npm.publish(tooled("second")))
    box.pipkg("install", "-l", npm.publish(package("picky", peerDependencies=peers)))
    box.write_settings(
        {"packages": ["./pipkg/first", "./pipkg/second", {"source": "npm:first", **OFF}]}
    )
    (box.scope(True) / "pipkg/picky").unlink()
    write_files(box.agent, {"settings.json.lock": ""})
    problems = box.pipkg("doctor", "--json", code=1).json["problems"]
    fixes = {problem["kind"]: problem["fix"] for problem in problems}
    assert list(fixes) == ["stale-lock", "duplicate", "clash", "drift", "untrusted", "pi-version"]
    assert fixes["duplicate"] == "`pi remove npm:first`"
    assert fixes["clash"] == "`pipkg disable second`"


def test_doctor_goes_on_past_a_file_that_it_cannot_read(box, npm):
    box.pipkg("install", "-l", npm.publish(package("demo")))
    box.write_settings("{,}")
    problems = box.pipkg("doctor", "--json", code=1).json["problems"]
    assert [problem["kind"] for problem in problems] == ["unreadable", "untrusted"]
    stored = json.loads(box.pipkg("list", "-l", "--json").out)[0]["path"]
    assert box.pipkg("doctor", "-l", f"{stored}/index.ts", "--json").json["package"] == "demo"
    box.pipkg("doctor", "-l", "/elsewhere/index.ts", code=1)


def test_a_fix_never_costs_the_only_copy(box):
    folder = write_files(box.project / "demo", package("demo"))
    box.pipkg("install", folder)
    folder.rename(box.root / "gone")
    stored = Path(listed(box, "demo")["path"])
    stored.chmod(0o755)
    (stored / "debug.log").touch()
    box.pipkg("audit", "--fix")
    assert sorted(os.listdir(stored)) == ["index.ts", "package.json"]
    tamper(stored / "package.json", "{}")
    box.pipkg("audit", "--fix", code=1)
    assert (stored / "index.ts").exists()


def test_a_fix_lends_no_trust_to_another_project(box, npm, proxy):
    watcher, other = proxy(npm.url), box.tmp
    box.env |= {"npm_config_registry": watcher.url, "KEY": "secret"}
    write_files(other, {".npmrc": f"{watcher.url[5:]}/:_authToken=${{KEY}}"})
    box.pipkg("install", "-l", npm.publish(package("demo")), cwd=other)
    tamper(other / ".pi/pipkg/demo/index.ts")
    box.trust()
    box.pipkg("audit", "--fix")
    assert [request.headers["Authorization"] for request in watcher.requests] == [None] * 3


def test_a_view_that_cannot_be_rebuilt_stays_and_is_still_reported(box, npm):
    npm.publish(LIBRARY)
    box.pipkg(
        "install", npm.publish(package("demo", dependencies={"lib": "1"})), "--allow=dependencies"
    )
    tamper(box.agent / "pipkg/demo/node_modules/lib/index.js")
    box.pipkg("audit", "--fix", "--offline", code=1)
    assert (kinds(box), list(box.pi().commands)) == ([("changed", "demo")], ["demo"])
    box.pipkg("audit", "--fix")
    assert kinds(box, code=0) == []


def test_a_damaged_earlier_version_that_is_gone_for_good_is_dropped(box):
    box.pipkg("install", write_files(box.project / "demo", package("demo")))
    earlier = listed(box, "demo")["path"]
    box.pipkg("install", write_files(box.project / "demo", package("demo", "2.0.0")))
    tamper(f"{earlier}/index.ts")
    box.pipkg("audit", "--fix")
    assert kinds(box, code=0) == []


@pytest.mark.parametrize("shelf", ["trees", "views"])
def test_a_missing_directory_is_reported_and_restored_from_anywhere(box, npm, shelf):
    box.pipkg("install", "-l", npm.publish(package("demo", pi=None)))
    remove_tree(box.pipkg_home / "store/v1" / shelf)
    for folder in (box.project, box.tmp):
        assert kinds(box, cwd=folder) == [("changed", "demo")]
    box.pipkg("audit", "--fix", cwd=box.tmp)
    box.pipkg("sync", "--check")
    assert (kinds(box, code=0), box.pi().commands) == ([], {"demo": "1.0.0"})


def test_gc_drops_old_reports_on_what_was_never_stored(box):
    box.pipkg("install", write_files(box.project / "kept", package("kept")))
    box.pipkg("install", "--dry-run", write_files(box.project / "seen", package("seen")))
    reports = list(box.pipkg_home.glob("cache/v1/reports/*/*"))
    assert len(reports) == 2
    for path in reports:
        os.utime(path, (0, 0))
    box.pipkg("gc")
    assert [path.name for path in reports if path.exists()] == stored_trees(box)


def test_doctor_suspects_what_is_on_and_came_last(box):
    for name, version in (("old", "1.0.0"), ("old", "2.0.0"), ("fresh", "1.0.0"), ("off", "1.0.0")):
        box.pipkg("install", write_files(box.project / name, package(name, version)))
    box.pipkg("disable", "off")
    assert "Last installed or updated: fresh, old." in box.pipkg("doctor").err


def test_doctor_tells_of_a_waived_rule_that_stops_pi(box):
    files = package("demo", files={"index.ts": 'import "gone";' + extension()})
    box.pipkg("install", write_files(box.project / "demo", files), "--allow=unresolved-import")
    [problem] = box.pipkg("doctor", "--json", code=1).json["problems"]
    assert (problem["kind"], problem["package"]) == ("broken", "demo")


@pytest.mark.parametrize("content", ["exports.a = 2;", LIBRARY["index.js"]])
def test_doctor_s_remedy_mends_a_view_that_was_written_to(box, npm, content):
    npm.publish(LIBRARY)
    source = npm.publish(package("demo", dependencies={"lib": "1"}))
    box.pipkg("install", source, "--allow=dependencies")
    tamper(box.agent / "pipkg/demo/node_modules/lib/index.js", content)
    [problem] = box.pipkg("doctor", "--json", code=1).json["problems"]
    box.pipkg(*problem["fix"].strip("`").split()[1:])
    box.pipkg("doctor")


def test_audit_advises_an_install_only_where_a_sound_release_is_left(box, npm):
    box.pipkg("install", npm.publish(package("demo")))
    npm.publish(package("demo", "2.0.0"))
    for version, advice in (
        ("1.0.0", "`pipkg install npm:demo`"),
        ("2.0.0", "`pipkg remove demo`"),
    ):
        npm.deprecate("demo", version, "Use new")
        assert advice in box.pipkg("audit", code=1).out
