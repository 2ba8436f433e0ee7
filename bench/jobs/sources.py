"""Installing from other kinds of source, and from very large ones."""

import json

from bench import workloads
from bench.job import PI, job
from bench.rounds import cold_installs, repeated
from bench.snippets import WORDS
from bench.targets import Small
from scripts import toolchain
from tests.support.builders import remove_tree, write_files


def _registry_of_100(lab):
    def publish():
        lab.registry.publish("acme/listed", workloads.typical())
        for number in range(99):
            id, words = f"acme/entry-{number}", " ".join(WORDS[number % 50 :][:10])
            lab.registry.entries[id] = lab.registry.entries["acme/listed"] | {
                "id": id,
                "name": f"Entry {number}",
                "description": words,
            }

    lab.once("registry", publish)


@job("Cold registry install, 100 entries", Small())
def registry_install(lab, tool):
    _registry_of_100(lab)
    yield from cold_installs(lab, tool, workloads.typical(), "--registry", "acme/listed")


@job("`search`, 100 entries")
def search(lab, tool):
    _registry_of_100(lab)
    arguments = ["search", "listed", "--from", "registry"]
    yield from repeated(lab.machine(tool), *arguments, saying="acme/listed")


@job("Cold install of a local folder, {} modules", Small(), size=190, tenfold_targets=[Small()])
def local_install(lab, tool, size):
    files = workloads.typescript_package("local", size, size * 2400)
    yield from cold_installs(lab, tool, files, write_files(lab.machine(tool).project, files))


@job("Cold install, {} MB packument", Small(), peers=PI, size=1, tenfold_targets=[Small()])
def packument(lab, tool, size):
    name = f"veteran-{size}"
    files = workloads.typescript_package(name, modules=20, size=160_000)

    def add_history():
        with lab.npm.edit(name) as document:
            tools = {f"@tooling/{word}-plugin": f"^{len(word)}.2.0" for word in WORDS}
            template = document["versions"]["1.0.0"] | {"devDependencies": tools}
            for number in range(size * 1_000_000 // len(json.dumps(template, separators=",:"))):
                version = f"0.{number // 20}.{number % 20}"
                document["versions"][version] = template | {"version": version}
                document["time"][version] = document["time"]["1.0.0"]

    lab.on_npm(files)
    lab.once(name, add_history)
    yield from cold_installs(lab, tool, files, f"npm:{name}@^1")


@job("Cold install from a {}-file monorepo", Small(), size=10_000, tenfold_targets=[Small()])
def monorepo(lab, tool, size):
    files, repository = workloads.typical(), lab.git.repository(f"acme/monorepo-{size}")
    others = {
        f"services/service-{n // 500}/src/part-{n // 25 % 20}/file-{n}.ts": f"export default {n};\n"
        for n in range(size - len(files))
    }
    ours = {f"packages/typical/{path}": content for path, content in files.items()}
    repository.tag("v1", repository.commit(others | ours))
    source = f"git:github.com/{repository.name}@v1"
    yield from cold_installs(lab, tool, files, source, "--subdir", "packages/typical")


@job("Cold install of pi-mermaid and its 140 MB of dependencies", peers=PI)
def real_tree(lab, tool):
    def install():
        machine = lab.machine(tool)
        machine.use_npm(lab.real_npm.url)
        with toolchain.locked("corpus"):
            sample = machine.timed("install", "npm:pi-mermaid@0.3.0", *machine.allow_dependencies)
        assert "pi-mermaid" in machine.pi().commands, machine.last
        remove_tree(machine.root)
        return sample

    lab.once("pi-mermaid", install)  # Fills the mirror, so that no timed round leaves loopback.
    while True:
        yield install()
