"""Commands that should feel instant, beside the start of a bare interpreter."""

import functools

from bench import workloads
from bench.job import PYTHON, job
from bench.rounds import bare_interpreter, repeated
from bench.targets import Instant


def instant(title, size=20):
    def declare(rounds):
        @functools.wraps(rounds)
        def start(lab, tool, **options):
            return bare_interpreter(lab) if tool == PYTHON else rounds(lab, tool, **options)

        return job(title, Instant(), peers=[PYTHON], size=size)(start)

    return declare


@instant("`--help`", size=None)
def help_(lab, tool):
    yield from repeated(lab.machine(tool), "--help", saying="install")


@instant("`enable`, {} packages")
def enable(lab, tool, size):
    machine, packages = lab.stocked_machine(tool, size)
    while True:
        machine.do("disable", "tool-000")
        sample = machine.timed("enable", "tool-000")
        machine.assert_installed(packages[0])
        yield sample


@instant("`disable`, {} packages")
def disable(lab, tool, size):
    machine, _ = lab.stocked_machine(tool, size)
    while True:
        sample = machine.timed("disable", "tool-000")
        assert "tool-000" not in machine.enabled(), machine.last
        machine.do("enable", "tool-000")
        yield sample


@instant("`rollback`, {} packages")
def rollback(lab, tool, size):
    machine, _ = lab.stocked_machine(tool, size - 1)
    old, new = workloads.typical(), workloads.typical("1.1.0")
    machine.do("install", lab.on_npm(old))
    while True:
        machine.do("install", "-y", lab.on_npm(new))
        machine.assert_installed(new)
        sample = machine.timed("rollback", "typical")
        machine.assert_installed(old)
        yield sample


@instant("`sync` with nothing to do, {} packages")
def idle_sync(lab, tool, size):
    machine, _ = lab.stocked_machine(tool, size)
    yield from repeated(machine, "sync")
