"""`pi install` saves the list that it read before npm ran, over whatever pipkg did meanwhile."""

import contextlib
import os
import threading
import time

import pytest

from tests.support.builders import package
from tests.support.scenes import listed, locked, tooled
from tests.support.server import Proxy


class Gate(Proxy):
    def __init__(self, upstream):
        self.reached, self.opened = threading.Event(), threading.Event()
        super().__init__(upstream)

    def respond(self, request):
        self.reached.set()
        self.opened.wait()
        return super().respond(request)


@pytest.fixture
def while_pi_installs(box, npm):
    """Real Pi has read the settings when the block begins, and saves them when it ends."""

    @contextlib.contextmanager
    def overlap(source, local=False):
        flags = ["-l", "-a"] * local
        with (
            Gate(npm.url) as gate,
            box.start("pi", "install", *flags, source, env={"npm_config_registry": gate.url}) as pi,
        ):
            try:
                assert gate.reached.wait(120)
                yield
            finally:
                gate.opened.set()
                _, err = pi.communicate(timeout=120)
        assert pi.returncode == 0, err

    return overlap


@pytest.mark.parametrize("local", [False, True], ids=["global", "project"])
def test_sync_makes_again_the_changes_that_pi_took_back(box, npm, while_pi_installs, local):
    flags = ["-l"] * local
    names = ("new", "staged", "old", "adopted", "ejected", "theirs")
    source = {name: npm.publish(tooled(name, tools=[name])) for name in names}
    box.run("pi", "install", *flags, source["adopted"])
    box.pipkg("install", *flags, source["old"], source["ejected"])
    with while_pi_installs(source["theirs"], local):
        box.pipkg("install", *flags, source["new"])
        box.pipkg("install", *flags, source["staged"], "--no-enable")
        box.pipkg("remove", "old")
        box.pipkg("import", *flags)
        box.pipkg("eject", "ejected")
    assert sorted(box.pi().commands) == ["adopted", "theirs"]
    assert "adopted, ejected, new, old, staged: a `pi` command" in box.pipkg("list").err
    assert "without --frozen" in box.pipkg("sync", "--frozen", code=1).err
    box.pipkg("sync")
    box.pipkg("sync", "--check")
    assert {name: each["enabled"] for name, each in listed(box).items()} == {
        "adopted": True,
        "new": True,
        "staged": False,
    }
    left_to_pi = [entry for entry in box.settings(local)["packages"] if str(entry)[:4] == "npm:"]
    assert left_to_pi == [source["ejected"], source["theirs"]]
    assert sorted(box.pi().commands) == ["adopted", "new", "theirs"]


def test_a_switch_is_made_again_too(box, npm, while_pi_installs):
    box.pipkg("install", npm.publish(tooled("first")))
    box.pipkg("install", npm.publish(tooled("second")), "--no-enable")
    with while_pi_installs(npm.publish(package("theirs"))):
        box.pipkg("disable", "first")
        box.pipkg("enable", "second")
    assert sorted(box.pi().commands) == ["first", "theirs"]
    box.pipkg("sync")
    assert sorted(box.pi().commands) == ["second", "theirs"]


@pytest.mark.parametrize(("theirs", "code"), [("demo", 0), ("rival", 1)])
def test_what_would_now_stop_pi_does_not_come_back(box, npm, while_pi_installs, theirs, code):
    source = {name: npm.publish(tooled(name)) for name in ("demo", "rival")}
    box.write_settings({})
    with while_pi_installs(source[theirs]):
        box.pipkg("install", source["demo"])
    box.pipkg("sync", code=code)
    assert list(box.pi().commands) == [theirs]


@pytest.mark.parametrize(("others", "later"), [([], 0), (["./mine"], 3600)])
def test_an_entry_that_the_user_took_out_stays_off(box, npm, others, later):
    box.pipkg("install", npm.publish(package("demo")))
    box.write_settings({"packages": others})
    os.utime(box.settings_path(), (time.time() + later,) * 2)
    box.pipkg("sync")
    assert not listed(box, "demo")["enabled"]


def test_another_branch_is_not_taken_for_pi_s_doing(box, npm):
    box.pipkg("install", "-l", npm.publish(package("demo")))
    on_that_branch = {"packages": ["./mine", *box.settings(True)["packages"]]}
    box.pipkg("disable", "demo")
    box.write_settings(on_that_branch, local=True)
    box.pipkg("sync")
    assert (box.settings(True), list(locked(box, True))) == (on_that_branch, ["demo"])
