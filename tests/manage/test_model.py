"""Random commands, checked after each against a model of what they should have done."""

import json
import random
from dataclasses import dataclass, field

import pytest

from pipkg.base.errors import PipkgError
from pipkg.cli.main import dispatch
from pipkg.sources.local import read_local
from tests.support.origins import ORIGINS
from tests.support.scenes import MASK, OFF, locked, tooled

COMMANDS = (
    ["install"] * 3
    + ["release", "update", "rollback"] * 2
    + ["enable", "disable", "remove", "gc", "unlink"]
)


@dataclass
class Expected:
    history: list[int]
    enabled: bool = True
    skipped: set[int] = field(default_factory=set)


class World:
    def __init__(self, box, origins):
        self.box, self.origins = box, origins
        self.newest, self.sources, self.names = dict.fromkeys(origins, 0), {}, {}
        self.scopes = {False: {}, True: {}}
        for kind in origins:
            self.release(kind, False)

    def pipkg(self, local, *words):
        """In this process, so that many steps stay quick."""
        try:
            return dispatch([*words, "-q", *["-l"] * local]) == 0
        except PipkgError:
            return False

    def release(self, kind, local):
        self.newest[kind] += 1
        files = tooled(kind, f"{self.newest[kind]}.0.0", tools=[kind])
        self.sources[kind] = self.origins[kind].publish(files)
        self.names[kind] = self.origins[kind].name(files)

    def install(self, kind, local):
        assert self.pipkg(local, "install", self.sources[kind])
        package = self.scopes[local].setdefault(kind, Expected([]))
        package.history += [self.newest[kind]] * (package.history[-1:] != [self.newest[kind]])
        package.skipped.discard(self.newest[kind])

    def update(self, kind, local):
        if package := self.named("update", kind, local):
            offered = (
                range(1, self.newest[kind] + 1)
                if kind in ("npm", "registry")
                else [self.newest[kind]]
            )
            package.history += [
                v for v in offered if v > package.history[-1] and v not in package.skipped
            ][-1:]

    def rollback(self, kind, local):
        if package := self.named("rollback", kind, local, works=lambda p: len(p.history) > 1):
            package.skipped.add(package.history.pop())
            package.skipped.discard(package.history[-1])

    def enable(self, kind, local, command="enable"):
        # With -l, a name that only the global scope holds would edit the mask instead.
        if kind in self.scopes[local]:
            self.named(command, kind, local).enabled = command == "enable"

    def disable(self, kind, local):
        self.enable(kind, local, "disable")

    def remove(self, kind, local):
        if self.named("remove", kind, local):
            del self.scopes[local][kind]

    def gc(self, kind, local):
        assert self.pipkg(False, "gc", "--keep=1", "--grace=0")
        for package in (p for scope in self.scopes.values() for p in scope.values()):
            del package.history[:-2]

    def unlink(self, kind, local):
        self.link(kind, local).unlink(missing_ok=True)
        assert self.pipkg(False, "sync", "--frozen", "--offline")

    def named(self, command, kind, local, works=lambda package: True):
        if not local and kind not in self.scopes[False]:
            return None  # The name would select the project's package.
        package = self.scopes[local].get(kind)
        expected = bool(package and works(package))
        assert self.pipkg(local, command, self.names[kind]) == expected
        return package if expected else None

    def link(self, kind, local):
        return self.box.scope(local) / "pipkg" / self.names[kind].replace("/", "+")

    def check(self):
        for local, packages in self.scopes.items():
            lock, entries = locked(self.box, local), [MASK] * bool(local and packages)
            assert set(lock) == {self.names[kind] for kind in packages}
            assert set(self.box.scope(local).glob("pipkg/[!.]*")) == {
                self.link(k, local) for k in packages
            }
            for kind, package in packages.items():
                link, entry = self.link(kind, local), lock[self.names[kind]]
                assert entry["version"] == f"{package.history[-1]}.0.0"
                assert read_local(link.resolve()).digest == entry["digest"]
                source = f"./pipkg/{link.name}"
                entries.append(source if package.enabled else {"source": source, **OFF})
            listed = self.box.settings(local).get("packages", [])
            assert sorted(listed, key=json.dumps) == sorted(entries, key=json.dumps)
        assert self.pipkg(False, "sync", "--check")


@pytest.mark.parametrize("seed", range(4))
def test_settings_lockfile_links_and_store_agree_after_every_step(box, request, seed):
    origins = {
        kind: origin(request.getfixturevalue(origin.fixture)) for kind, origin in ORIGINS.items()
    }
    world, chance = World(box, origins), random.Random(seed)
    for _ in range(120):
        step = chance.choice(COMMANDS), chance.choice(list(origins)), chance.random() < 0.5
        print(step)
        getattr(world, step[0])(*step[1:])
        world.check()
    winners = world.scopes[False] | world.scopes[True]
    assert box.pi().commands == {k: f"{p.history[-1]}.0.0" for k, p in winners.items() if p.enabled}
