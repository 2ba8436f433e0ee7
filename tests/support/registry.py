"""An extension registry: an index in piwin's format, whose sources lie on a GitServer."""

import hashlib
import json

from tests.support.builders import manifest_of
from tests.support.server import Reply, Server


class Registry(Server):
    """`entries` maps each id to its item in the index, and may be edited freely."""

    def __init__(self, git):
        self.git = git
        self.entries = {}
        super().__init__()
        self.index_url = f"{self.url}/index.json"

    @property
    def environment(self):
        return {"PIPKG_REGISTRY": self.index_url}

    def publish(self, id, files, version=None, subdir=None, **fields):
        """Commit `files` to github.com/ID and list that as the newest version. Returns the commit.

        The version defaults to package.json's. The files go below `subdir`, unless it names a
        single .ts file. `fields` are set on the entry.
        """
        version = version or manifest_of(files).get("version", "1.0.0")
        if subdir and not subdir.endswith(".ts"):
            files = {f"{subdir}/{path}": content for path, content in files.items()}
        repository = self.git.repository(id)
        commit = repository.commit(files)
        owner, name = id.split("/")
        blank = {
            "id": id,
            "name": name,
            "owners": [owner],
            "repository": repository.github_url,
            "license": "MIT",
            "versions": [],
        }
        entry = self.entries.setdefault(id, blank)
        entry.update(fields, **({"subdir": subdir} if subdir else {}))
        entry["versions"].insert(0, {"version": version, "commit": commit})
        return commit

    def release(self, id, version):
        return next(each for each in self.entries[id]["versions"] if each["version"] == version)

    def yank(self, id, version, reason="It deletes files"):
        self.release(id, version)["yanked"] = {"reason": reason}

    def index(self):
        items = [self.entries[id] for id in sorted(self.entries)]
        return {"schemaVersion": 1, "generatedAt": "2026-10-01T00:00:00.000Z", "extensions": items}

    def respond(self, request):
        if request.path != "/index.json":
            return Reply("Not found\n", 404)
        body = (json.dumps(self.index(), indent=2, ensure_ascii=False) + "\n").encode()
        etag = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
        if request.headers["If-None-Match"] == etag:
            return Reply(status=304, headers={"ETag": etag})
        return Reply(body, headers={"ETag": etag, "Content-Type": "application/json"})
