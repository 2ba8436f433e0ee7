"""Declaring jobs. Every module in bench/jobs/ is a group of them, found by its presence.

A job is a generator, started once for each tool. It sets up, then yields one sample a round, having
asserted that the timed command did its work:

    @job("Cold install", Faster(2, than="bun"), peers=PI)
    def cold_install(lab, tool):
        source = lab.on_npm(FILES)
        while True:
            machine = lab.machine(tool)
            sample = machine.timed("install", source)
            machine.assert_installed(FILES)
            yield sample
"""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

from bench import jobs
from bench.targets import Linear

PIPKG = "pipkg"
PYTHON = "python"
PI = ("npm", "pnpm", "bun")


@dataclass
class Job:
    name: str
    group: str
    title: str
    targets: tuple
    peers: tuple[str, ...]
    start: Callable


_declared = []


def job(title, *targets, peers=(), size=None, tenfold_targets=()):
    """Declare a job, named after its function.

    With `size`, the function takes that as a third argument and `{}` in the title shows it. A
    second job, NAME-10x, then runs at ten times the size and may take at most ten times as long.
    """

    def declare(function):
        name = function.__name__.strip("_").replace("_", "-")
        group = function.__module__.rpartition(".")[2]
        if size is None:
            _declared.append(Job(name, group, title, targets, peers, function))
            return function
        for suffix, amount, goals in [
            ("", size, targets),
            ("-10x", size * 10, (Linear(name), *tenfold_targets)),
        ]:
            start = functools.partial(function, size=amount)
            heading = title.format(f"{amount:,}")
            _declared.append(Job(name + suffix, group, heading, goals, peers, start))
        return function

    return declare


def discover():
    groups = sorted((each.name for each in pkgutil.iter_modules(jobs.__path__)), key=_place)
    for group in groups:
        importlib.import_module(f"{jobs.__name__}.{group}")
    return sorted(_declared, key=lambda each: _place(each.group))


def _place(group):
    return group != "headline", group
