"""Every write step of every changing command, interrupted in turn."""

import itertools
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.builders import extension, package, remove_tree, write_files
from tests.support.scenes import committed, pipkg, stored_trees, tooled

INTERRUPT = Path(__file__).with_name("interrupt.py")
COMMANDS = {
    "install": ["install", "-l", "./fresh"],
    "install-global-twin": ["install", "./twin"],
    "update": ["update", "-l", "-y"],
    "rollback": ["rollback", "-l", "demo"],
    "remove": ["remove", "-l", "demo"],
    "sync": ["sync", "--frozen"],
    "gc": ["gc", "--keep=0", "--grace=0"],
}


def prepare(box, command):
    """A project at its second version of `demo`, with a third waiting and a global twin."""
    box.write_settings({"theme": "dark"}, local=True)
    pipkg("install", write_files(box.project / "twin", tooled("demo", "0.1.0")))
    for version in ("1.0.0", "2.0.0"):
        pipkg("install", "-l", write_files(box.project / "demo", tooled("demo", version)))
    write_files(box.project / "fresh", {"index.ts": extension(["fresh"]), "README.md": ""})
    moved = {"new/a.ts": extension({"demo": "0.2.0"}, tools=["probe"])}
    write_files(box.project / "twin", package("demo", "0.2.0", moved, pi={"extensions": ["new"]}))
    if command == "sync":
        write_files(box.project / "twin", tooled("demo", "0.1.0"))
        remove_tree(box.project / "twin" / "new")
        remove_tree(box.pipkg_home)
        remove_tree(box.scope(True) / "pipkg")
    else:
        write_files(box.project / "demo", tooled("demo", "3.0.0"))


def seen_by_pi(box):
    """Everything that decides what Pi loads, so that it is started once for each such state."""
    lock = box.settings_path(True).with_suffix(".json.lock")
    files = {
        k: v for k, v in box.snapshot().items() if k.endswith(("settings.json", "package.json"))
    }
    links = {
        p: sorted(p.resolve().rglob("*"))
        for scope in (False, True)
        for p in box.scope(scope).glob("pipkg/[!.]*")
    }
    return repr((sorted(files.items()), sorted(links.items()), lock.exists()))


def test_gc_frees_space_on_a_disk_that_is_full(box):
    prepare(box, "gc")
    before = stored_trees(box)
    box.run(sys.executable, INTERRUPT, "full-disk", 1, *COMMANDS["gc"], code=None)
    assert len(stored_trees(box)) == len(before) - 1


@pytest.mark.parametrize("how", ["kill", "ctrl-c", "full-disk"])
@pytest.mark.parametrize("command", COMMANDS)
def test_pi_starts_and_the_next_command_succeeds(box, command, how):
    prepare(box, command)
    places = [box.home, box.project / ".pi"]
    for number, place in enumerate(places):
        shutil.copytree(place, box.root / f"saved-{number}", symlinks=True)

    def reset():
        for number, place in enumerate(places):
            remove_tree(place)
            shutil.copytree(box.root / f"saved-{number}", place, symlinks=True)

    old = committed(box)
    pipkg(*COMMANDS[command])
    new, started = committed(box), set()
    for step in itertools.count(1):
        reset()
        result = box.run(sys.executable, INTERRUPT, how, step, *COMMANDS[command], code=None)
        if result.out.endswith("finished\n"):
            break
        assert all(now in pair for now, *pair in zip(committed(box), old, new, strict=True)), step
        if (state := seen_by_pi(box)) not in started:
            started.add(state)
            assert "demo:1" not in box.pi().commands
        for lock in (box.scope(local) / "settings.json.lock" for local in (False, True)):
            if lock.exists():
                os.utime(lock, (0, 0))  # Spares the test the seconds in which it goes stale.
        pipkg("list")
        assert committed(box) in (old, new), f"step {step} left half a change\n{result}"
        pipkg("sync" if command == "sync" else "list")
        pipkg("sync", "--check")
        if committed(box) == old:
            pipkg(*COMMANDS[command])
        assert committed(box) == new, step
        assert not [name for name in box.snapshot() if name.endswith(".pipkg-tmp")]
        assert json.loads(new[2])["theme"] == "dark"
    # gc needs room for one write only.
    assert step > (1 if (command, how) == ("gc", "full-disk") else 2)
