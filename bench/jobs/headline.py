"""Everyday jobs, in which pipkg must beat Pi on its fastest back end."""

import itertools

from bench import workloads
from bench.job import PI, job
from bench.rounds import cold_installs, repeated
from bench.targets import Faster, Small
from tests.support import pi
from tests.support.builders import write_files


@job("Cold npm install, 22 files, 160 KB", Faster(2, than="bun"), Small(), peers=PI)
def npm_install(lab, tool):
    files = workloads.typical()
    yield from cold_installs(lab, tool, files, lab.on_npm(files))


@job("Cold git install of the same, at a tag", Faster(2, than="bun"), Small(), peers=PI)
def git_install(lab, tool):
    files, repository = workloads.typical(), lab.git.repository("acme/typical")
    lab.once(repository.name, lambda: repository.tag("v1.0.0", repository.commit(files)))
    yield from cold_installs(lab, tool, files, "git:github.com/acme/typical@v1.0.0")


@job("Cold install at the limits: 1,992 modules, 4.8 MB", Faster(1.2, "bun"), Small(), peers=PI)
def limits(lab, tool):
    files = workloads.at_the_limits()
    yield from cold_installs(lab, tool, files, lab.on_npm(files))


@job("The same, where no module but the entry has a finding", Faster(1.2, "bun"), Small(), peers=PI)
def plain_limits(lab, tool):
    files = workloads.at_the_limits(notable=0)
    yield from cold_installs(lab, tool, files, lab.on_npm(files))


@job("The same pinned package in a second project", Faster(3, than="bun"), peers=PI)
def second_project(lab, tool):
    files, machine = workloads.typical(), lab.machine(tool)
    source = lab.on_npm(files)
    machine.do("install", "-l", source)
    for number in itertools.count():
        machine.project = write_files(machine.root / f"project-{number}", {})
        machine.run("git", "init")
        sample = machine.timed("install", "-l", source)
        machine.assert_installed(files, local=True)
        yield sample


@job("`list`, {} packages", Faster(6, than="bun"), peers=["bun"], size=20)
def list_(lab, tool, size):
    machine, _ = lab.stocked_machine(tool, size)
    yield from repeated(machine, "list", saying=f"tool-{size - 1:03}")


@job("Restoring 20 packages, empty caches, 30 ms a request", Faster(4, than="bun"), peers=PI)
def restore(lab, tool, size=20):
    packages = workloads.collection(size)
    committed = lab.machine(tool).share_project([lab.on_npm(files) for files in packages])
    while True:
        machine = lab.machine(tool)
        machine.use_npm(lab.distant_npm.url)
        write_files(machine.project, committed)
        lab.distant_npm.requests.clear()
        sample = machine.timed_restore()
        machine.assert_installed(*packages, local=True)
        assert len(lab.distant_npm.requests) >= size, "the downloads went round the slow link"
        yield sample


@job("Cold install with 100 dependencies", Faster(2, than="npm"), peers=PI)
def dependencies(lab, tool):
    files, libraries = workloads.with_dependencies(100)
    source, *_ = [lab.on_npm(each) for each in (files, *libraries)]
    while True:
        machine = lab.machine(tool)
        sample = machine.timed("install", source, *machine.allow_dependencies)
        # Loading it requires every file of every library.
        machine.assert_loads(files)
        yield sample


@job("Pi's start-up with 20 packages that the tool installed", Faster(1, than="npm"), peers=PI)
def pi_start(lab, tool):
    machine, packages = lab.stocked_machine(tool, 20)
    machine.pi()  # Pi transpiles each package once.
    while True:
        sample = machine.timed_pi_start()
        assert len(pi.read_answers(machine.last).commands) == len(packages), machine.last
        yield sample
