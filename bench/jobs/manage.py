"""Looking after installed packages, with the usual number of them and ten times that."""

import itertools
import shutil

from bench import workloads
from bench.job import job
from bench.jobs import headline
from bench.rounds import repeated


@job("One more install, {} packages", size=20)
def add(lab, tool, size):
    machine, _ = lab.stocked_machine(tool, size)
    for number in itertools.count():
        files = workloads.typescript_package(f"extra-{number}", modules=20, size=160_000)
        sample = machine.timed("install", lab.on_npm(files))
        machine.assert_installed(files)
        machine.do("remove", f"extra-{number}")
        yield sample


@job("`remove`, {} packages", peers=["bun"], size=20)
def remove(lab, tool, size):
    machine, packages = lab.stocked_machine(tool, size)
    source = lab.on_npm(packages[0])
    while True:
        sample = machine.timed("remove", source)
        assert "tool-000" not in machine.enabled(), machine.last
        machine.do("install", source)
        yield sample


@job("`sync` from empty caches, 30 ms a request, {} packages", size=20)
def cold_sync(lab, tool, size):
    yield from headline.restore(lab, tool, size)


def _behind(lab, tool, size):
    """A machine whose packages all follow `latest`, which has just moved on for one of them."""
    machine, packages = lab.machine(tool), workloads.collection(size - 1)
    old, new = (workloads.typescript_package("moving", 20, 160_000, v) for v in ("1.0.0", "1.0.1"))
    unpinned = [lab.on_npm(files).rpartition("@")[0] for files in (*packages, old)]
    lab.on_npm(new)
    lab.npm.dist_tag("moving", "latest", "1.0.0")
    machine.stock(unpinned)
    machine.assert_installed(old)
    lab.npm.dist_tag("moving", "latest", "1.0.1")
    return machine, new


@job("`outdated`, {} packages", size=20)
def outdated(lab, tool, size):
    machine, _ = _behind(lab, tool, size)
    yield from repeated(machine, "outdated", saying="1.0.1")


@job("`update`, one of {} packages behind", size=20)
def update(lab, tool, size):
    while True:
        machine, new = _behind(lab, tool, size)
        sample = machine.timed("update", "-y")
        machine.assert_installed(new)
        yield sample


@job("`diff` with the next release, {} packages", size=20)
def diff(lab, tool, size):
    machine, new = _behind(lab, tool, size)
    yield from repeated(machine, "diff", "moving", lab.on_npm(new), saying="index.ts")


@job("`info`, {} packages", size=20)
def info(lab, tool, size):
    machine, _ = lab.stocked_machine(tool, size)
    yield from repeated(machine, "info", "tool-000", saying="tool_000")


@job("`audit`, {} packages", size=20)
def audit(lab, tool, size):
    machine, _ = lab.stocked_machine(tool, size)
    yield from repeated(machine, "audit")


@job("`doctor`, {} packages", size=20)
def doctor(lab, tool, size):
    machine, _ = lab.stocked_machine(tool, size)
    while True:
        yield machine.timed("doctor")


@job("`gc` after removing half of {} packages", size=20)
def gc(lab, tool, size):
    while True:
        machine, packages = lab.stocked_machine(tool, size)
        unwanted = {name: path.resolve() for name, path in sorted(machine.enabled().items())[::2]}
        machine.do("remove", *unwanted)
        sample = machine.timed("gc", "--keep", "0", "--grace", "0")
        assert not any(path.exists() for path in unwanted.values()), machine.last
        machine.assert_installed(*packages[1::2])
        yield sample


@job("`import` of {} packages that Pi installed", size=20)
def import_(lab, tool, size):
    installed_by_pi, packages = lab.stocked_machine("bun", size)
    while True:
        machine = lab.machine(tool)
        shutil.copytree(installed_by_pi.agent, machine.agent, symlinks=True)
        sample = machine.timed("import", "-y")
        assert "npm:" not in str(machine.settings()["packages"]), machine.last
        machine.assert_installed(*packages)
        yield sample


@job("`eject`, {} packages", size=20)
def eject(lab, tool, size):
    while True:
        machine, _ = lab.stocked_machine(tool, size)
        sample = machine.timed("eject", "-y")
        assert str(machine.settings()["packages"]).count("npm:") == size, machine.last
        yield sample
