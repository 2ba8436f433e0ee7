import re
import shutil

import pytest

from tests.support.builders import package, write_files
from tests.support.scenes import committed, install, listed, locked, stored_trees, tamper, tooled


def edit_lockfile(box, pattern, replacement):
    path = box.scope(True) / "pipkg.lock"
    text, count = re.subn(pattern, replacement, path.read_text(), count=1, flags=re.MULTILINE)
    assert count
    path.write_text(text)


def pull(teammate, box):
    for name in ("settings.json", "pipkg.lock"):
        shutil.copy(box.scope(True) / name, teammate.scope(True))


def test_two_files_give_a_teammate_the_same_code(box, origin):
    name = install(box, origin, package("demo"), "-l")
    teammate = box.other_machine()
    origin.publish(package("demo", "2.0.0"))
    assert "not installed" in listed(teammate, name)["drift"]
    teammate.pipkg("sync", "--check", code=1)
    teammate.pipkg("sync", "--frozen")
    assert (teammate.pi().commands, committed(teammate)) == ({"demo": "1.0.0"}, committed(box))
    assert "in sync" in teammate.pipkg("sync", "--check").err
    assert teammate.pipkg("sync", "--json").json["changes"] == []


def test_after_a_pull_drift_shows_until_sync(box, remote_origin):
    name = install(box, remote_origin, package("demo"), "-l")
    extra = install(box, remote_origin, package("extra"), "-l")
    teammate = box.other_machine()
    teammate.pipkg("sync")
    remote_origin.publish(package("demo", "2.0.0"))
    box.pipkg("update")
    box.pipkg("remove", extra)
    pull(teammate, box)
    assert "another version" in teammate.pipkg("list").err
    assert "pipkg sync -l" in teammate.pipkg("doctor", code=1).out
    teammate.pipkg("sync", "--frozen")
    assert teammate.pi().commands == {"demo": "2.0.0"}
    assert not list(teammate.scope(True).glob("pipkg/*extra"))
    teammate.pipkg("rollback", name)
    assert listed(teammate, name)["version"] == "1.0.0"


def test_a_moved_tag_changes_nothing(box, git):
    repository = git.repository("acme/demo")
    repository.commit(package("demo"))
    repository.tag("v1")
    box.pipkg("install", "-l", "github:acme/demo@v1")
    repository.commit(package("demo", "6.6.6"))
    repository.tag("v1")
    teammate = box.other_machine()
    teammate.pipkg("sync")
    assert teammate.pi().commands == {"demo": "1.0.0"}


def test_changed_bytes_fail_and_the_rest_is_restored(box, npm):
    write_files(box.project / "mine", package("mine"))
    box.pipkg(
        "install", "-l", "./mine", npm.publish(package("swapped")), npm.publish(package("fine"))
    )
    npm.tarball_path("swapped", "1.0.0").write_bytes(npm.tarball_path("fine", "1.0.0").read_bytes())
    write_files(box.project / "mine", {"more.md": ""})
    teammate = box.other_machine()
    said = teammate.pipkg("sync", code=1).err
    assert "pipkg update -l mine" in said
    assert "swapped" in said
    assert list(teammate.pi().commands) == ["fine"]


def test_a_yanked_version_is_restored_with_its_reason(box, registry):
    registry.publish("acme/demo", package("demo"))
    box.pipkg("install", "-l", "registry:acme/demo")
    registry.yank("acme/demo", "1.0.0", "It eats files")
    teammate = box.other_machine()
    assert "It eats files" in teammate.pipkg("sync", "--frozen").err
    assert listed(teammate, "acme/demo")["drift"] is None


def test_frozen_fails_when_the_files_disagree_and_sync_settles_it(box, npm):
    box.pipkg("install", "-l", npm.publish(package("demo")))
    box.write_settings({"packages": ["./pipkg/ghost"]}, local=True)
    before = committed(box)
    refusal = box.pipkg("sync", "--frozen", code=1).err
    assert "demo is only in pipkg.lock" in refusal
    assert "ghost is only in settings.json" in refusal
    assert committed(box) == before
    assert "pipkg remove -l ghost" in box.pipkg("sync", code=1).err
    box.pipkg("remove", "-l", "ghost")
    box.pipkg("sync", "--frozen", "--check")
    assert not listed(box, "demo")["enabled"]


def test_damage_and_a_deleted_store_are_mended(box, origin):
    name = install(
        box, origin, {"index.ts": package("demo")["index.ts"], "package.json": '{"name": "demo"}'}
    )
    tamper(listed(box, name)["path"] + "/index.ts")
    box.pipkg("sync", "--check", code=1)
    box.pipkg("sync")
    assert box.pi().commands == {"demo": "1.0.0"}
    box.pipkg_home.rename(box.root / "gone")
    assert box.pi().commands == {}
    box.pipkg("sync")
    assert box.pi().commands == {"demo": "1.0.0"}


def test_waivers_are_shown_once_and_rules_checked_again(box, npm):
    source = npm.publish(package("demo", scripts={"install": "x"}))
    box.pipkg("install", "-l", source, "--allow", "install-script")
    teammate = box.other_machine()
    assert "waives install-script for demo" in teammate.pipkg("sync", "-q").err
    assert "waives" not in teammate.pipkg("sync").err
    write_files(teammate.pipkg_home, {"config.toml": "waivers = false"})
    assert "turned off" in teammate.pipkg("sync", code=1).err
    edit_lockfile(box, r"^allow.*\n", "")
    assert "install-script" in box.pipkg("sync", code=1).err


def test_a_digest_in_the_store_does_not_vouch_for_another_pin(box, npm):
    box.pipkg("install", npm.publish(package("private")), "--no-enable")
    box.pipkg("install", "-l", npm.publish(package("demo")))
    edit_lockfile(box, r"tree1-\w+", listed(box, "private")["digest"])
    assert "not the ones that were recorded" in box.pipkg("sync", code=1).err
    assert box.pi().commands == {"demo": "1.0.0"}


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"^source.*", 'source = "../outside"'),
        (r"^source.*", 'source = "~/.ssh"'),
        (r"^source.*", 'source = "git:file:///etc"\ncommit = "' + "1" * 40 + '"'),
        (r"^source.*", 'source = "git:ext::touch x"\ncommit = "' + "1" * 40 + '"'),
        (r"^source.*", 'source = "ftp://127.0.0.1/x"'),
        (r"^integrity.*", ""),
        (r'^version = "1.*', 'version = "../../x"'),
        (r"^\[package.*", '[package."../../escape"]'),
        (r"\Z", '[package.demo.dependencies]\n"../../x" = { version = "1.0.0" }\n'),
    ],
    ids=range(9),
)
def test_a_stranger_s_lockfile_reaches_nothing(box, npm, pattern, replacement):
    box.pipkg("install", "-l", npm.publish(package("demo")))
    edit_lockfile(box, pattern, replacement)
    clone = box.other_machine()
    write_files(clone.root / "outside", package("demo"))
    clone.pipkg("sync", code=1)
    assert stored_trees(clone) == []
    assert not list(clone.scope(True).glob("pipkg/[!.]*"))


@pytest.mark.parametrize(
    "link",
    [
        ".pi",
        ".pi/pipkg",
        ".pi/settings.json",
        ".pi/pipkg.lock",
        ".pi/pipkg/.mask",
        ".pi/pipkg/.gitignore",
        ".pi/pipkg/demo",
        ".pi/pipkg/.mask/package.json",
    ],
)
def test_a_link_in_a_clone_leads_to_no_write_outside(box, npm, link):
    victim = write_files(
        box.root / "victim", {"settings.json": "{}", "pipkg.lock": "", "package.json": "{}"}
    )
    path = box.project / link
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(victim / path.name if (victim / path.name).exists() else victim)
    box.run("git", "add", "--force", link)
    box.trust()
    before = {each.name: each.read_bytes() for each in victim.iterdir()}
    result = box.pipkg("install", "-l", npm.publish(package("demo")), code=None)
    assert result.code == (0 if link.startswith(".pi/pipkg/") else 1)
    assert {each.name: each.read_bytes() for each in victim.iterdir()} == before


def test_the_user_s_own_link_out_of_a_trusted_project_is_followed(box, npm):
    real = write_files(box.root / "dotfiles", {"pi.json": "{}"}) / "pi.json"
    box.scope(True).mkdir()
    box.settings_path(True).symlink_to(real)
    box.trust()
    box.pipkg("install", "-l", npm.publish(package("demo")))
    assert "./pipkg/demo" in real.read_text()


def merge_branches(box, npm, base, ours, theirs):
    """Each branch installs one package. Returns git's exit status."""

    def commit(*packages):
        box.pipkg("install", "-l", *map(npm.publish, packages))
        box.run("git", "add", "-A")
        box.run("git", "commit", "-m", "Add a package")

    commit(*base)
    box.run("git", "switch", "-c", "side")
    commit(theirs)
    box.run("git", "switch", "main")
    commit(ours)
    return box.run("git", "merge", "side", code=None).code


def test_two_branches_that_each_add_a_package_merge_cleanly(box, npm):
    assert merge_branches(box, npm, [package("middle")], package("alpha"), package("omega")) == 0
    box.pipkg("sync", "--frozen")
    assert sorted(box.pi().commands) == ["alpha", "middle", "omega"]


def test_neighbours_conflict_and_sync_merges_them(box, npm):
    box.write_settings({"theme": "dark"}, local=True)
    assert merge_branches(box, npm, [package("base")], package("two"), package("one")) == 1
    refusal = box.pipkg("sync", code=1).err
    assert "merge-conflict markers" in refusal
    assert "pipkg sync --merge" in refusal
    said = box.pipkg("sync", "--merge").err
    assert "from HEAD: two (added)\n  from the other side: one (added)\n" in said
    assert "`git add .pi/pipkg.lock .pi/settings.json`" in said
    assert box.settings(True)["packages"][:3] == ["./pipkg/base", "./pipkg/one", "./pipkg/two"]
    assert (list(locked(box, True)), box.settings(True)["theme"]) == (
        ["base", "one", "two"],
        "dark",
    )
    assert sorted(box.pi().commands) == ["base", "one", "two"]


def test_every_command_that_reads_the_conflicted_files_names_the_way_out(box, npm):
    mine, more = (npm.publish(package(name)) for name in ("mine", "more"))
    box.pipkg("install", mine)
    merge_branches(box, npm, [package("base")], package("two"), package("one"))
    conflicted = committed(box, [True])
    refused = [
        *("list", "sync", "sync --frozen", "sync --check", "update", "outdated", "audit", "doctor"),
        *("import -l", "eject -l", f"install -l {more}", "disable -l mine"),
        *(f"{verb} base" for verb in ("enable", "disable", "remove", "rollback", "info", "diff")),
    ]
    global_only = [f"install {more}", "disable mine", "enable mine", "remove mine", "gc"]
    for command in refused + global_only:
        result = box.pipkg(*command.split(), code=int(command in refused))
        assert "pipkg sync --merge" in result.out + result.err, result
    assert committed(box, [True]) == conflicted


def test_a_merge_tells_of_removals_and_keeps_one_version_of_pi_s_own_package(box):
    def commit(*packages):
        box.write_settings({"packages": packages}, local=True)
        box.run("git", "add", "-A")
        box.run("git", "commit", "-m", "Change the packages")

    commit("npm:a@1.0.0", "npm:b")
    for branch, packages in (("older", ["npm:a@2.0.0", "npm:b"]), ("fewer", ["npm:a@1.0.0"])):
        box.run("git", "switch", "-c", branch, "main")
        commit(*packages)
    box.run("git", "switch", "main")
    commit("npm:a@3.0.0", "npm:b")
    box.run("git", "merge", "older", code=1)
    assert "both branches changed npm:a" in box.pipkg("sync", "--merge", code=1).err
    box.run("git", "merge", "--abort")
    box.run("git", "merge", "fewer", code=1)
    said = box.pipkg("sync", "--merge").err
    assert "from HEAD: npm:a (changed)\n  from the other side: npm:b (removed)\n" in said
    assert box.settings(True)["packages"] == ["npm:a@3.0.0"]


def test_a_merge_that_brings_a_clash_leaves_pi_starting(box, npm):
    merge_branches(box, npm, [package("middle")], tooled("alpha"), tooled("omega"))
    teammate = box.other_machine()
    assert "both register" in teammate.pipkg("sync", code=1).err
    assert sorted(teammate.pi().commands) == ["alpha", "middle"]


def test_a_missing_lockfile_costs_no_entry(box, npm):
    box.pipkg("install", "-l", npm.publish(package("demo")))
    before = committed(box)
    (box.scope(True) / "pipkg.lock").unlink()
    teammate = box.other_machine()
    for options in ([], ["--frozen"]):
        assert "pipkg.lock is missing" in teammate.pipkg("sync", *options, code=1).err
    assert teammate.settings(True) == box.settings(True)
    box.pipkg("sync")
    assert committed(box) == before


def test_line_ends_that_git_converts_change_no_digest(box):
    box.pipkg("install", "-l", write_files(box.project / "mine", package("mine")))
    box.run("git", "add", "-A")
    box.run("git", "commit", "-m", "Add a package")
    teammate = box.other_machine()
    box.run("git", "clone", "-c", "core.autocrlf=true", ".", teammate.root / "clone")
    assert b"\r\n" in (teammate.root / "clone/mine/index.ts").read_bytes()
    teammate.pipkg("sync", "--frozen", cwd=teammate.root / "clone")


def test_ci_fails_in_the_wrong_folder(box, npm):
    box.pipkg("install", "-l", npm.publish(package("demo")))
    below = write_files(box.project / "src", {})
    for option in ("--frozen", "--check"):
        assert str(box.project) in box.pipkg("sync", "-l", option, cwd=below, code=1).err


def test_a_lost_mask_entry_is_put_back(box, npm):
    box.pipkg("install", npm.publish(tooled("demo", "2.0.0")))
    box.pipkg("install", "-l", npm.publish(tooled("demo")))
    box.write_settings({"packages": ["./pipkg/demo"]}, local=True)
    for option in ("--check", "--frozen"):
        assert "mask" in box.pipkg("sync", option, code=1).err
    box.pipkg("sync")
    assert box.pi().commands == {"demo": "1.0.0"}


def test_doctor_tells_of_a_merge_conflict_once(box, npm):
    merge_branches(box, npm, [package("base")], package("two"), package("one"))
    result = box.pipkg("doctor", code=1)
    assert (result.out + result.err).count("merge-conflict markers") == 1


def test_a_merge_can_be_previewed(box, npm):
    merge_branches(box, npm, [package("base")], package("two"), package("one"))
    (box.scope(True) / "pipkg/one").unlink(missing_ok=True)
    before = box.snapshot()
    preview = box.pipkg("sync", "--merge", "--dry-run", "--json").json["changes"]
    assert ([change["name"] for change in preview], box.snapshot()) == (["one"], before)
    assert box.pipkg("sync", "--merge", "--json").json["changes"] == preview


@pytest.mark.parametrize(("side", "version"), [("ours", "3.0.0"), ("theirs", "2.0.0")])
def test_preferring_a_side_keeps_the_other_s_remaining_changes(box, npm, side, version):
    def commit(*packages):
        box.pipkg("install", "-l", *map(npm.publish, packages))
        box.run("git", "add", "-A")
        box.run("git", "commit", "-m", "Change the packages")

    commit(package("demo"))
    box.run("git", "switch", "-c", "side")
    commit(package("demo", "2.0.0"), package("one"))
    box.run("git", "switch", "main")
    commit(package("demo", "3.0.0"), package("two"))
    box.run("git", "merge", "side", code=1)
    before = box.snapshot()
    box.pipkg("sync", "--merge", code=1)
    box.pipkg("sync", "--prefer", side, code=2)
    assert box.snapshot() == before
    box.pipkg("sync", "--merge", "--prefer", side)
    assert box.pi().commands == {"demo": version, "one": "1.0.0", "two": "1.0.0"}


def test_sync_says_what_is_new_here_and_warns_of_trust_only_then(box, npm):
    assert "Commit .pi/" in box.pipkg("install", "-l", npm.publish(package("demo"))).err
    assert "Commit .pi/" not in box.pipkg("install", "-l", npm.publish(package("more"))).err
    teammate = box.other_machine()
    assert "does not trust" in teammate.pipkg("sync").err
    (teammate.scope(True) / "pipkg/demo").unlink()
    assert teammate.pipkg("sync").err == "Restored demo 1.0.0 in this project\n"


def test_a_quiet_sync_still_shows_what_a_pull_gains(box, npm):
    box.pipkg("install", "-l", npm.publish(package("demo")))
    teammate = box.other_machine()
    teammate.pipkg("sync")
    box.pipkg("install", "-l", "-y", npm.publish(tooled("demo", "2.0.0")))
    pull(teammate, box)
    result = teammate.pipkg("sync", "-q", "--json")
    assert "demo 1.0.0 → 2.0.0 gains:" in result.err
    assert [(c["action"], c["previous"]) for c in result.json["changes"]] == [("restore", "1.0.0")]


def test_a_large_restore_checks_the_rules_of_every_package(box, npm):
    filler = "".join(f"export const a{n} = {n};\n" for n in range(4000))
    for name in ("one", "two", "three", "four"):
        files = package(name, files={"filler.ts": filler}, scripts={"prepare": "x"})
        box.pipkg("install", "-l", npm.publish(files), "--allow", "install-script")
    lockfile = box.scope(True) / "pipkg.lock"
    head, _, tail = lockfile.read_text().rpartition('allow = ["install-script"]\n')
    lockfile.write_text(head + tail)
    teammate = box.other_machine()
    assert "two 1.0.0 breaks the packaging rules" in teammate.pipkg("sync", code=1).err
    assert sorted(teammate.pi().commands) == ["four", "one", "three"]
