"""Real git over loopback HTTP, and builders for the repositories that it serves."""

import base64
import email
import json
import os
import subprocess
import time

from tests.support.builders import Executable, Link, as_bytes
from tests.support.npm import SETTLED
from tests.support.server import Reply, Server

IDENTITY = {"user.name": "Test", "user.email": "test@example.invalid"}
_SERVER_CONFIG = IDENTITY | {
    "uploadpack.allowFilter": "true",
    "uploadpack.allowAnySHA1InWant": "true",
    "http.receivepack": "true",
    "gc.auto": "0",
}


def _git(*args, input=b"", env=None):
    """Run git with our configuration and nobody else's."""
    options = [part for item in _SERVER_CONFIG.items() for part in ("-c", "=".join(item))]
    inherited = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    env = inherited | {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull} | (env or {})
    return subprocess.run(["git", *options, *args], input=input, env=env, capture_output=True)


class Repository:
    """A bare repository. `url` is its loopback address, and `github_url` leads there in a box."""

    def __init__(self, server, name):
        self.name = name
        self.path = server.root / f"{name}.git"
        self.url = f"{server.url}/{name}"
        self.github_url = f"https://github.com/{name}"
        if not self.path.exists():
            self.run("init", "--bare", "--template=", "--initial-branch=main", self.path)

    def run(self, *args, input=b""):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        done = _git("--git-dir", self.path, *args, input=input)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    def commit(self, files, branch="main", message="Release", age=SETTLED):
        """Commit exactly these files and return the hash. A new branch starts from main."""
        tips = (self._tip(name) for name in (branch, "main"))
        parent = next(filter(None, tips), None)
        when = int(time.time() - (age.total_seconds() if age else 0))
        committer = f"{IDENTITY['user.name']} <{IDENTITY['user.email']}> {when} +0000"
        stream = [
            f"commit refs/heads/{branch}\nmark :1\ncommitter {committer}\n",
            _data(message),
            f"from {parent}\n" if parent else "",
            "deleteall\n",
        ]
        for path, content in files.items():
            mode = {Link: "120000", Executable: "100755"}.get(type(content), "100644")
            stream += [f"M {mode} inline {json.dumps(path, ensure_ascii=False)}\n", _data(content)]
        stream.append("\nget-mark :1\n")
        return self.run("fast-import", "--quiet", input=b"".join(map(as_bytes, stream)))

    def tag(self, name, commit="main", annotated=False):
        """Create the tag, or move it."""
        self.run("tag", "--force", *(["-m", name] if annotated else []), name, commit)

    def _tip(self, branch):
        return self.run("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")


def _data(content):
    data = as_bytes(content)
    return b"data %d\n%s\n" % (len(data), data)


class GitServer(Server):
    """Serves `root`/OWNER/NAME.git through `git http-backend`, for fetching and pushing."""

    def __init__(self, root):
        self.root = root
        self._credentials = {}
        super().__init__()

    def repository(self, name="acme/demo", auth=None):
        """Create or reopen OWNER/NAME. With `auth=(user, password)` it turns everyone else away."""
        if auth:
            self._credentials[name] = "Basic " + base64.b64encode(":".join(auth).encode()).decode()
        return Repository(self, name)

    def respond(self, request):
        name = "/".join(request.path.split("/")[1:3]).removesuffix(".git")
        required = self._credentials.get(name)
        if required and request.headers["Authorization"] != required:
            return Reply(
                "Authentication required\n", 401, {"WWW-Authenticate": 'Basic realm="git"'}
            )
        cgi = {
            "GIT_PROJECT_ROOT": str(self.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": request.query,
            "CONTENT_LENGTH": str(len(request.body)),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "HTTP_GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        output = _git("http-backend", input=request.body, env=cgi).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(email.message_from_bytes(head))
        return Reply(body, int(headers.pop("Status", "200").split()[0]), headers)
