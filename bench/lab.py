"""What jobs share: the servers, each started on first use, and a supply of empty machines."""

import contextlib
import tempfile
from functools import cached_property
from pathlib import Path

from bench.job import PI, PYTHON
from bench.machine import Machine, PiMachine, PipkgMachine
from bench.workloads import collection
from tests.support.builders import manifest_of, remove_tree
from tests.support.corpus import caching_mirror
from tests.support.git import GitServer
from tests.support.npm import NpmRegistry
from tests.support.registry import Registry
from tests.support.server import Proxy


class Lab(contextlib.ExitStack):
    def __init__(self, scratch, pipkg):
        super().__init__()
        self._scratch, self._pipkg = scratch, pipkg
        self._machines = scratch / "machines"
        self._done = {}
        self.callback(self.clear_machines)

    @cached_property
    def npm(self):
        return self.enter_context(NpmRegistry(self._scratch / "npm"))

    @cached_property
    def distant_npm(self):
        return self.enter_context(Proxy(self.npm.url, latency=0.030))

    @cached_property
    def real_npm(self):
        return self.enter_context(caching_mirror(self._scratch / "mirror"))

    @cached_property
    def git(self):
        return self.enter_context(GitServer(self._scratch / "git"))

    @cached_property
    def registry(self):
        return self.enter_context(Registry(self.git))

    def once(self, key, action):
        """Every tool's generator asks for the same publications; the first makes them."""
        if key not in self._done:
            self._done[key] = action()
        return self._done[key]

    def on_npm(self, files):
        """Publish, and return the source text of that exact version."""
        manifest = manifest_of(files)
        return self.once((manifest["name"], manifest["version"]), lambda: self.npm.publish(files))

    def machine(self, tool):
        """A new home, with empty caches, that reaches this lab's servers."""
        self._machines.mkdir(exist_ok=True)
        root = Path(tempfile.mkdtemp(prefix=f"{tool}-", dir=self._machines))
        if tool in PI:
            machine = PiMachine(root, tool)
        elif tool == PYTHON:
            machine = Machine(root, self._pipkg.resolve().with_name("python"))
        else:
            machine = PipkgMachine(root, self._pipkg)
        machine.use_npm(self.npm.url)
        machine.route_github(self.git.url)
        machine.env |= self.registry.environment
        # Like pipkg's bytecode, Node's belongs to the installed program and is never cold.
        machine.env["NODE_COMPILE_CACHE"] = str(self._scratch / "node-compile-cache")
        return machine

    def stocked_machine(self, tool, size):
        """A machine with `size` packages installed globally, and those packages."""
        machine, packages = self.machine(tool), collection(size)
        machine.stock([self.on_npm(files) for files in packages])
        machine.assert_installed(*packages)
        return machine, packages

    def clear_machines(self):
        remove_tree(self._machines)
