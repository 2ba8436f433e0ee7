"""A registry of 10,000 entries: deciding a pull request, building the site, and searching it."""

import hashlib
import json
import random
from dataclasses import dataclass

from bench.job import job
from bench.rounds import repeated
from tests.support.builders import remove_tree, write_files
from tests.support.server import ScriptedServer

ENTRIES = 10_000
_VOCABULARY = """
git review commit test lint search browser memory notes todo plan agent model provider theme prompt
shell docker deploy debug trace format translate diagram database cloud
"""
_WORDS = _VOCABULARY.split()


@dataclass
class Within:
    seconds: float

    def judge(self, tools, jobs):
        return f"under {self.seconds} s", tools["pipkg"].seconds < self.seconds


def _entry(package_id, words):
    owner, name = package_id.split("/")
    return {
        "name": name.replace("-", " ").title(),
        "description": f"Helps Pi with {', '.join(words)}. 帮助 Pi 完成日常工作。",
        "owners": [owner],
        "repository": f"https://github.com/{package_id}",
        "license": "MIT",
        "keywords": words[:3],
        "versions": [
            {"version": version, "commit": hashlib.sha1(f"{name}{version}".encode()).hexdigest()}
            for version in ("1.2.0", "1.1.0", "1.0.0")
        ],
    }


def _write_registry(folder, *extra_ids):
    """Four packages to an owner, and three versions to a package."""
    chance, entries = random.Random(0), {}
    for number in range(ENTRIES):
        words = chance.sample(_WORDS, 6)
        package_id = f"author-{number // 4}/{words[0]}-{words[1]}-{number}"
        entries[package_id] = _entry(package_id, words)
    entries |= {package_id: _entry(package_id, _WORDS[:6]) for package_id in extra_ids}
    files = {
        f"extensions/{package_id}.json": json.dumps(entry, indent=2, ensure_ascii=False) + "\n"
        for package_id, entry in entries.items()
    }
    return write_files(folder, files)


def _registry_ci(machine):
    return machine.program.with_name("registry-ci")


@job(f"`registry-ci validate --skip-fetch`, one new entry among {ENTRIES:,}", Within(1))
def registry_validate(lab, tool):
    machine = lab.machine(tool)
    base = _write_registry(machine.root / "base")
    head = _write_registry(machine.root / "head", "alice/newcomer")
    arguments = ["--base", base, "--head", head, "--author", "alice", "--skip-fetch", "--json"]
    while True:
        sample = machine.timed("validate", *arguments, program=_registry_ci(machine))
        assert machine.last.json["checked"] == ["alice/newcomer"], machine.last
        yield sample


@job(f"`registry-ci build --skip-fetch` with the site, {ENTRIES:,} entries", Within(10))
def registry_build(lab, tool):
    machine = lab.machine(tool)
    registry, out = _write_registry(machine.root / "registry"), machine.root / "site"
    while True:
        remove_tree(out)
        arguments = ["build", registry, "--out", out, "--skip-fetch"]
        sample = machine.timed(*arguments, program=_registry_ci(machine))
        assert len(json.loads((out / "index.json").read_bytes())["extensions"]) == ENTRIES
        assert len(list(out.glob("packages/*/*.html"))) == ENTRIES
        yield sample


@job(f"Cached `search`, {ENTRIES:,} entries", Within(0.15))
def registry_search(lab, tool):
    machine = lab.machine(tool)
    registry, out = _write_registry(machine.root / "registry"), machine.root / "site"
    machine.run(_registry_ci(machine), "build", registry, "--out", out, "--skip-fetch")
    server = lab.enter_context(ScriptedServer())
    machine.env["PIPKG_REGISTRY"] = server.reply("/index.json", (out / "index.json").read_bytes())
    arguments = ["search", "git", "review", "--from", "registry"]
    machine.do(*arguments)
    for sample in repeated(machine, *arguments, saying="git-review"):
        assert len(server.requests) == 1, "the index was not taken from the cache"
        yield sample
