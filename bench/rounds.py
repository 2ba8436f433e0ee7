"""Shapes of round that many jobs share."""

from bench.job import PYTHON


def cold_installs(lab, tool, files, *arguments):
    while True:
        machine = lab.machine(tool)
        sample = machine.timed("install", *arguments)
        machine.assert_installed(files)
        yield sample


def repeated(machine, *arguments, saying=None):
    """A command that changes nothing in either scope, and whose output has `saying` in it."""
    before = machine.snapshot()
    while True:
        sample = machine.timed(*arguments)
        assert machine.snapshot() == before, f"a scope changed\n{machine.last}"
        if saying:
            machine.assert_said(saying)
        yield sample


def bare_interpreter(lab):
    return repeated(lab.machine(PYTHON), "-c", "pass")
