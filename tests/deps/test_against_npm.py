"""Seeded random graphs, installed by pipkg and by npm, and walked by Node.

They hold no dist-tags, and no alias name with two meanings. There npm reuses whatever it has
placed under that name, and pipkg on purpose does not.
"""

import json
import random
import time

import pytest

from scripts import toolchain
from tests.deps.libraries import app, install, installed, library, lockfile, publish
from tests.support.builders import write_files

NAMES = ["@s/a", "b", "c", "d", "e", "f", "g"]
VERSIONS = ["1.0.0", "1.0.3", "1.2.0", "2.0.0", "2.1.0"]
RANGES = ["*", "^1.0.0", "~1.0.0", "^2", "1.0.0", "2.0.0", ">=1.2", "<2.1 >1.0.0", "1.x"]
# Each edge that Node can reach: who needs what, and the version that it gets.
WALK = """
const { createRequire } = require("module"), path = require("path");
const [root, npm] = process.argv.slice(1);
const semver = createRequire(npm)("semver");
const seen = new Set([path.join(root, "package.json")]), edges = [];
for (const file of seen) {
  const from = require(file);
  for (const [name, spec] of Object.entries(from.dependencies ?? {})) {
    const found = createRequire(file).resolve(`${name}/package.json`);
    const to = require(found), range = spec.replace(/^npm:.+@/, "");
    const fits = semver.satisfies(to.version, range);
    edges.push([`${from.name}@${from.version}`, name, spec, `${to.name}@${to.version}`, fits]);
    seen.add(found);
  }
}
console.log(JSON.stringify(edges));
"""


def random_graph(seed):
    chance = random.Random(seed)

    def needs(most, but=None):
        names = chance.sample([name for name in NAMES if name != but], chance.randint(1, most))
        chosen = {name: chance.choice(RANGES) for name in names}
        if chance.random() < 0.15:
            target = chance.choice(NAMES)
            chosen[f"{target}-alias"] = f"npm:{target}@{chance.choice(RANGES)}"
        return chosen

    libraries = [library(n, version, needs(2, n)) for n in NAMES for version in VERSIONS]
    return app(needs(4) | needs(4), imports=[]), libraries


def edges(box, folder):
    found = box.run("node", "-e", WALK, folder, toolchain.npm().resolve()).json
    return {tuple(edge) for edge in found}


def by_npm(box, root):
    folder = write_files(box.root / "by-npm", root)
    flags = ["--legacy-peer-deps", "--omit=dev", "--no-audit", "--no-fund"]
    box.run(toolchain.npm(), "install", *flags, cwd=folder)
    return folder


@pytest.mark.parametrize("seed", range(12, 20))
def test_node_finds_every_edge_in_range_and_npm_agrees(box, npm, seed):
    root, libraries = random_graph(seed)
    publish(npm, *libraries)
    install(box, npm.publish(root))
    ours = edges(box, installed(box))
    assert len(ours) > len(json.loads(root["package.json"])["dependencies"])
    assert [edge for edge in ours if not edge[-1]] == []
    theirs = edges(box, by_npm(box, root))
    # npm sometimes goes round a cycle once more before it closes it with a link.
    assert ours <= theirs if "link =" in lockfile(box).read_text() else ours == theirs


def test_the_lock_does_not_depend_on_the_order_of_replies(box, npm, proxy):
    root, libraries = random_graph(0)
    publish(npm, *libraries)
    source = npm.publish(root)
    teammate = box.other_machine()
    install(box, source)
    slow = proxy(npm.url)
    forward = slow.respond

    def respond(request):
        time.sleep(random.Random(request.path).random() / 20)
        return forward(request)

    slow.respond = respond
    install(teammate, source, env={"npm_config_registry": slow.url})
    assert lockfile(teammate).read_text() == lockfile(box).read_text()
