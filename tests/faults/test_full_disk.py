"""A file system that is really full, with each amount of room left up to what a command needs."""

import contextlib
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.builders import remove_tree, write_files
from tests.support.scenes import committed, pipkg, tooled

INTERRUPT = Path(__file__).with_name("interrupt.py")
COMMANDS = {
    "install": ["install", "./fresh"],
    "update": ["update", "-y"],
    "remove": ["remove", "demo"],
}
PLACES = {"store": ".pi/pipkg-home", "agent": ".pi/agent", "both": ".pi"}


@pytest.fixture(params=PLACES)
def disk(request, box):
    folder = write_files(box.home / PLACES[request.param], {})
    command = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("this user may not mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextlib.contextmanager
def filled(disk, spare_blocks):
    status, ballast = os.statvfs(disk), disk / "ballast"
    ballast.write_bytes(bytes((status.f_bavail - spare_blocks) * status.f_frsize))
    assert os.statvfs(disk).f_bavail == spare_blocks
    yield
    ballast.unlink()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_change_is_whole_or_not_made_and_works_once_there_is_room(box, disk, command):
    # It takes more blocks than the lockfile, so that it can be the write that fails.
    box.write_settings({"notes": "x" * 9000})
    for name in ("demo", "other"):
        pipkg("install", write_files(box.project / name, tooled(name, tools=[name], pi=None)))
    write_files(box.project / "demo", tooled("demo", "2.0.0", pi=None))
    write_files(box.project / "fresh", tooled("fresh", pi=None))
    saved = shutil.copytree(box.home / ".pi", box.root / "saved", symlinks=True)

    def reset():
        for path in (box.home / ".pi").glob("*/*"):
            remove_tree(path) if path.is_dir() else path.unlink()
        shutil.copytree(saved, box.home / ".pi", symlinks=True, dirs_exist_ok=True)

    old, loaded_before = committed(box), box.pi().commands
    pipkg(*COMMANDS[command])
    new = committed(box)
    for spare in itertools.count():
        reset()
        with filled(disk, spare):
            result = box.pipkg(*COMMANDS[command], code=None)
            assert committed(box) == (old if result.code else new), result
            if result.code == 0:
                break
            assert "No space left" in result.err
            assert "Free some disk space" in result.err
            pipkg("sync", "--check")
        if spare == 0:
            assert box.pi().commands == loaded_before
        pipkg(*COMMANDS[command])
        assert committed(box) == new
        pipkg("audit", "--offline")
    assert spare > 0
    pipkg("sync", "--check")
    assert box.pi().commands != loaded_before


def test_an_interrupted_command_waits_for_room_and_gc_spares_its_files(box, disk):
    source = write_files(box.project / "demo", tooled("demo"))
    journal = box.pipkg_home / "scopes/journal.json"
    for step in itertools.count(1):
        box.run(sys.executable, INTERRUPT, "kill", step, "install", source, code=-9)
        if journal.exists():
            break
    with filled(disk, 0):
        assert "could not finish an interrupted command" in box.pipkg("list").err
        box.pipkg("gc", "--grace=0", code=None)
    assert "Finished an interrupted command" in box.pipkg("list").err
    assert box.pi().commands == {"demo": "1.0.0"}


@pytest.mark.parametrize("disk", ["store"], indirect=True)
def test_list_needs_no_room_to_scan_again(box, npm, disk):
    box.pipkg("install", npm.publish(tooled("demo")))
    remove_tree(disk / "cache")
    with filled(disk, 0):
        assert "demo" in box.pipkg("list", "-v").out
