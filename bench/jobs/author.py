"""An author's commands, on a package of a tenth of the limits and on one at the limits."""

import itertools

from bench import workloads
from bench.job import job
from bench.rounds import repeated
from tests.support.builders import write_files


def _checkout(lab, tool, modules):
    machine = lab.machine(tool)
    files = workloads.typescript_package("authored", modules, modules * 2400)
    write_files(machine.project, files)
    return machine, files


@job("`init`")
def init(lab, tool):
    machine = lab.machine(tool)
    for number in itertools.count():
        sample = machine.timed("init", f"new-{number}")
        assert (machine.project / f"new-{number}" / "package.json").is_file(), machine.last
        yield sample


@job("Cold `check`, {} modules", size=190)
def check(lab, tool, size):
    while True:
        machine, files = _checkout(lab, tool, size)
        sample = machine.timed("check", "--json")
        assert machine.last.json["files"] == len(files), machine.last
        yield sample


@job("Cold `pack`, {} modules", size=190)
def pack(lab, tool, size):
    while True:
        machine, _ = _checkout(lab, tool, size)
        sample = machine.timed("pack")
        assert any(machine.project.rglob("*.tgz")), machine.last
        yield sample


@job("`publish --dry-run`, {} modules", size=190)
def publish(lab, tool, size):
    machine, _ = _checkout(lab, tool, size)
    arguments = ["publish", "--dry-run", "--offline", "--owner", "acme"]
    yield from repeated(machine, *arguments, saying="acme/authored")


@job("`verify` in real Pi, {} modules", size=20)
def verify(lab, tool, size):
    machine, _ = _checkout(lab, tool, size)
    while True:
        sample = machine.timed("verify", "--only", "runtime_rpc", "--json")
        assert machine.last.json["runtime_rpc"]["extension_loaded"] == "passed", machine.last
        yield sample
