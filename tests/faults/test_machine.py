"""Other processes, other users and other file systems."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.builders import package, remove_tree, write_files
from tests.support.scenes import MASK, listed, tooled


@pytest.mark.parametrize("local", [False, True], ids=["global", "project"])
def test_sixteen_processes_with_gc_and_pi_among_them_lose_nothing(box, npm, local):
    flags, names = ["-l"] * local, [f"p{number}" for number in range(12)]
    sources = [npm.publish(package(name, pi=None)) for name in ["gone", *names]]
    theirs = npm.publish(package("theirs"))
    box.write_settings({"theme": "dark"}, local)
    box.pipkg("install", *flags, sources.pop(0))
    commands = [("pipkg", "install", *flags, source) for source in [*sources, sources[0]]]
    commands[4:4] = [("pipkg", "gc", "--keep=0", "--grace=0")] * 2 + [("pipkg", "remove", "gone")]
    commands.insert(0, ("pi", "install", *flags, "-a", theirs))
    running = [box.start(*command) for command in commands]
    for process in running:
        _, err = process.communicate(timeout=120)
        assert process.returncode == 0, err
    assert "theirs" in box.pi().commands
    # Pi has saved the list that it read at its start, which may lack any of pipkg's changes.
    box.pipkg("sync")
    settings = box.settings(local)
    entries = {entry for entry in settings["packages"] if entry != MASK}
    assert (entries, settings["theme"]) == ({theirs, *(f"./pipkg/{n}" for n in names)}, "dark")
    box.pipkg("audit", "--offline")
    assert set(box.pi().commands) == {"theirs", *names}


def test_of_two_racing_packages_with_one_tool_only_one_is_enabled(box, npm):
    running = [box.start("pipkg", "install", npm.publish(tooled(name))) for name in ("a", "b")]
    assert sorted(process.communicate() and process.returncode for process in running) == [0, 1]
    assert len(box.pi().commands) == 1


def test_a_store_on_another_file_system(box):
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == box.root.stat().st_dev:
        pytest.skip("there is no second file system")
    home = Path(tempfile.mkdtemp(dir="/dev/shm"))
    try:
        box.env["PIPKG_HOME"] = str(home)
        box.pipkg("install", "-l", write_files(box.project / "demo", package("demo", pi=None)))
        assert box.pi().commands == {"demo": "1.0.0"}
    finally:
        remove_tree(home)


@pytest.fixture
def unprivileged(box):
    """Runs pipkg under the permission checks that root skips."""
    dropped = "-dac_override,-dac_read_search,-fowner"
    prefix = ["setpriv", f"--bounding-set={dropped}", f"--inh-caps={dropped}"] * (os.geteuid() == 0)
    if prefix and (not shutil.which("setpriv") or subprocess.run([*prefix, "true"]).returncode):
        pytest.skip("root cannot give up its privileges here")
    pipkg = Path(sys.executable).with_name("pipkg")
    return lambda *args, **options: box.run(*prefix, pipkg, *args, **options)


def test_the_whole_life_of_a_package_needs_no_privilege(box, unprivileged):
    for version in ("1.0.0", "2.0.0"):
        files = package("demo", version, {"deep/er/file": ""}, pi=None)
        unprivileged("install", write_files(box.project / "demo", files))
    unprivileged("rollback", "demo")
    write_files(box.project / "demo", package("demo", pi=None))
    stored = Path(listed(box, "demo")["path"])
    stored.chmod(0o755)
    (stored / "added").touch()
    stored.chmod(0o555)
    unprivileged("audit", "--fix")
    unprivileged("remove", "demo")
    assert unprivileged("gc", "--grace=0", "--json").json["removed"] == 4


@pytest.mark.parametrize(
    "folder",
    [
        "project/.pi",
        "project/.pi/pipkg",
        "home/.pi/pipkg-home/store/v1/trees",
        "home/.pi/pipkg-home/scopes",
    ],
)
def test_a_read_only_folder_fails_cleanly(box, unprivileged, folder):
    first, second = (write_files(box.project / name, package(name)) for name in ("first", "second"))
    unprivileged("install", "-l", first)
    before = box.snapshot()
    (box.root / folder).chmod(0o555)
    assert "hint:" in unprivileged("install", "-l", second, code=1).err
    unprivileged("list")
    assert box.snapshot() == before
    (box.root / folder).chmod(0o755)
    unprivileged("install", "-l", second)
    assert sorted(box.pi().commands) == ["first", "second"]
