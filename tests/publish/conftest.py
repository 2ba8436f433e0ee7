"""A registry on the local GitHub, and an author who is signed in to it."""

import json

import pytest

from pipkg.registry.entry import entry_path, format_entry
from tests.support.builders import package, write_files


class World:
    def __init__(self, box, github, monkeypatch):
        self.box, self.github, self._monkeypatch = box, github, monkeypatch
        self.registry = github.repository("acme/registry", {"README.md": "A registry\n"})
        self.index = box.root / "index.json"
        self.describe(repository=self.registry.name)
        self.set(PIPKG_REGISTRY=str(self.index))
        self.sign_in("Alice")

    def set(self, **variables):
        self.box.env.update(variables)
        for name, value in variables.items():
            self._monkeypatch.setenv(name, value)

    def describe(self, **facts):
        self.index.write_text(json.dumps({"schemaVersion": 1, "extensions": [], "pipkg": facts}))

    def sign_in(self, login, **options):
        self.token = self.github.user(login, **options)
        self.set(GITHUB_TOKEN=self.token)

    def files(self, version="1.0.0", files=None, name="demo", **manifest):
        return package(name, version, files, **{"license": "MIT"} | manifest)

    def folder(self, *args, **options):
        """A plain folder, outside any checkout."""
        return write_files(self.box.root / "demo", self.files(*args, **options))

    def checkout(self, files=None, name="Alice/demo", **facts):
        self.github.repository(name, files or self.files(), **facts)
        return self.github.checkout(name)

    def git(self, folder, *args):
        return self.box.run("git", *args, cwd=folder).out.strip()

    def publish(self, *args, **options):
        __tracebackhide__ = True
        return self.box.pipkg("publish", "-y", *args, **options)

    def refusal(self, *args, command="publish", code=1, **options):
        """What a command says as it refuses, having changed nothing on GitHub."""
        __tracebackhide__ = True
        seen = len(self.github.requests)
        result = self.box.pipkg(command, "-y", *args, code=code, **options)
        assert {request.method for request in self.github.requests[seen:]} <= {"GET"}
        return result.err

    def list_entry(self, package_id, **fields):
        entry = {
            "name": "Listed",
            "owners": [package_id.split("/")[0]],
            "repository": f"https://github.com/{package_id}",
            "license": "MIT",
            "versions": [{"version": "0.9.0", "commit": "a" * 40}],
        } | fields
        self.registry.change({entry_path(package_id): format_entry(entry)})
        return entry

    @property
    def pull(self):
        return self.github.pulls[-1]

    def proposed(self, package_id="alice/demo"):
        """The entry in the latest pull request, which must change nothing else."""
        path = entry_path(package_id)
        assert [change[1] for change in self.pull.changes] == [path]
        assert len(self.pull.commits) == 1
        return json.loads(self.registry.read(path, self.pull.head_sha))

    def merge(self):
        self.github.merge(self.pull)


@pytest.fixture
def world(box, github, monkeypatch):
    return World(box, github, monkeypatch)
