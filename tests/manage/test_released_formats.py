"""What a released pipkg stored on a user's machine opens whole, with no server to ask."""

import hashlib
import os
import tomllib
from datetime import timedelta
from pathlib import Path

import pytest

from pipkg import __version__
from tests.support.builders import Link, extension, package, remove_tree, write_files
from tests.support.scenes import listed, stored_trees

STORED = tomllib.loads(Path(__file__).with_name("release-0.1.0.toml").read_text("utf-8"))
LOADED = {"demo": "2.0.0", "bare": "1.0.0"}


@pytest.fixture(autouse=True, params=["as left", "absent", "unreadable"])
def reports(request, box):
    """Lays the files out. The scan's cached reports are in each of the states in turn."""

    def here(text):
        for kind, local in (("global", False), ("project", True)):
            key = hashlib.sha256(bytes(box.scope(local))).hexdigest()[:24]
            text = text.replace(f"KEY-{kind}", key)
        return text.replace("ROOT", str(box.root))

    write_files(box.root, {here(path): here(text) for path, text in STORED["files"].items()})
    write_files(box.root, {path: Link(here(to)) for path, to in STORED["links"].items()})
    for path in box.pipkg_home.glob("store/v1/[tv]*/**/*"):
        os.utime(path, (0, 0))
        path.chmod(0o555 if path.is_dir() else 0o444)
    folder = box.pipkg_home / "cache/v1/reports"
    if request.param == "absent":
        remove_tree(folder)
    elif request.param == "unreadable":
        names = [path.name for path in (folder / "0.1.0").iterdir()]
        write_files(folder / __version__, dict.fromkeys(names, '{"scan": "of another shape"}'))
    return folder


def test_it_is_listed_audited_and_in_sync_as_it_stands(box):
    before = box.snapshot()
    packages = listed(box).values()
    assert {each["name"]: each["version"] for each in packages} == LOADED
    assert [(p["enabled"], p["drift"], p["partly_scanned"]) for p in packages] == [
        (True, None, False)
    ] * 2
    assert box.pipkg("audit", "--offline", "--json").json["findings"] == []
    assert box.pipkg("sync", "--frozen", "--offline", "--json").json["changes"] == []
    assert box.snapshot() == before
    assert box.pi().commands == LOADED


def test_its_history_and_store_serve_a_rollback_and_a_restore(box):
    box.pipkg("rollback", "demo")
    remove_tree(box.scope(True) / "pipkg")
    box.pipkg("sync", "--frozen", "--offline")
    assert box.pi().commands == LOADED | {"demo": "1.0.0"}


def test_its_packages_keep_their_names_from_a_newcomer(box):
    rival = package("rival", files={"index.ts": extension(flags=["bare"])})
    said = box.pipkg("install", write_files(box.tmp / "rival", rival), cwd=box.tmp, code=1).err
    assert "both register the flag `bare`" in said
    box.pipkg("disable", "bare")
    box.pipkg("enable", "rival")
    assert "the flag `bare`" in box.pipkg("enable", "bare", code=1).err


def test_gc_keeps_its_packages_and_drops_another_version_s_reports(box, reports):
    write_files(reports, {"0.0.1/report": "{}"})
    before = stored_trees(box)
    assert box.pipkg("gc", "--grace=0", "--json").json["removed"] == 0
    assert stored_trees(box) == before
    assert {path.name for path in reports.iterdir()} <= {__version__}
    box.pipkg("sync", "--check")


def test_its_configuration_counts(box, npm):
    npm.publish(package("demo", "2.0.0"))
    npm.publish(package("demo", "3.0.0"), age=timedelta(days=2))
    box.pipkg("update", "demo", "-y")
    assert listed(box, "demo")["version"] == "2.0.0"
    box.pipkg("update", "demo", "-y", "--min-age=1d")
    assert listed(box, "demo")["version"] == "3.0.0"
