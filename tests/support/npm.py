"""A real npm registry on loopback: verdaccio."""

import base64
import contextlib
import hashlib
import json
import shutil
import socket
import subprocess
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import httpx

from scripts import toolchain
from tests.support.builders import bare_name, integrity, manifest_of, tarball

# Well past pipkg's cool-down for new releases.
SETTLED = timedelta(days=30)


def timestamp(age):
    moment = datetime.now(UTC) - (age or timedelta())
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Verdaccio:
    """Runs in `folder` until its `with` block ends. `config` overrides top-level settings."""

    def __init__(self, folder, **config):
        folder.mkdir(parents=True, exist_ok=True)
        config = {
            "storage": str(folder / "storage"),
            "auth": {"htpasswd": {"file": str(folder / "htpasswd"), "algorithm": "sha1"}},
            "packages": {
                "@private/*": {"access": "$authenticated", "publish": "$authenticated"},
                "**": {"access": "$all", "publish": "$authenticated"},
            },
            "max_body_size": "200mb",
            "web": {"enable": False},
            "log": {"type": "stdout", "format": "json", "level": "error"},
        } | config
        (folder / "config.yaml").write_text(json.dumps(config))
        with socket.create_server(("127.0.0.1", 0)) as spare:
            address = spare.getsockname()
        self.url = "http://{}:{}".format(*address)
        log = folder / "log"
        command = [toolchain.node(), toolchain.verdaccio(), "-c", "config.yaml", "-l", self.url]
        env = toolchain.node_environment() | {"HOME": str(folder)}
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                command, cwd=folder, env=env, stdout=output, stderr=output
            )
        deadline = time.monotonic() + 120
        while not _is_listening(address):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self._process.kill()
                raise RuntimeError(f"verdaccio did not start:\n{log.read_text()}")
            time.sleep(0.05)

    @property
    def environment(self):
        return {"npm_config_registry": f"{self.url}/"}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()


def _is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


class NpmRegistry(Verdaccio):
    """Holds only what is published to it. Reading @private/* takes `token`."""

    def __init__(self, folder):
        super().__init__(folder)
        self._storage = folder / "storage"
        self._client = httpx.Client(base_url=self.url, trust_env=False, timeout=120)
        account = {"name": "author", "password": "correct-horse"}
        self.token = self._put("/-/user/org.couchdb.user:author", account)["token"]
        self._client.headers["Authorization"] = f"Bearer {self.token}"
        self.npmrc = f"{self.url.removeprefix('http:')}/:_authToken={self.token}\n"

    def publish(self, files, tag="latest", age=SETTLED, data=None, **overrides):
        """Release `files`, dated `age` ago (None: now), and return `npm:name@version`.

        `data` replaces the tarball, and `overrides` change what the registry says of the version.
        """
        manifest = manifest_of(files) | overrides
        name, version = manifest["name"], manifest["version"]
        data = tarball(files) if data is None else data
        filename = f"{bare_name(name)}-{version}.tgz"
        dist = {
            "tarball": f"{self.url}/{name}/-/{filename}",
            "integrity": integrity(data),
            "shasum": hashlib.sha1(data).hexdigest(),
        }
        document = {
            "_id": name,
            "name": name,
            "dist-tags": {tag: version},
            "versions": {version: {**manifest, "_id": f"{name}@{version}", "dist": dist}},
            "_attachments": {
                filename: {"data": base64.b64encode(data).decode(), "length": len(data)}
            },
        }
        self._put(f"/{quote(name, safe='@')}", document)
        with self.edit(name) as packument:
            times = packument["time"]
            times[version] = timestamp(age)
            released = [times[each] for each in packument["versions"] if each in times]
            times.update(created=min(released), modified=max(released))
        return f"npm:{name}@{version}"

    def deprecate(self, name, version, message):
        with self.edit(name) as packument:
            packument["versions"][version]["deprecated"] = message

    def dist_tag(self, name, tag, version):
        with self.edit(name) as packument:
            packument["dist-tags"][tag] = version

    @contextlib.contextmanager
    def edit(self, name):
        """Change the stored packument in ways that npm's API does not allow."""
        path = self._storage / name / "package.json"
        packument = json.loads(path.read_bytes())
        yield packument
        path.write_text(json.dumps(packument))

    def tarball_path(self, name, version):
        return self._storage / name / f"{bare_name(name)}-{version}.tgz"

    def clear(self):
        for path in self._storage.iterdir():
            if path.is_dir():
                shutil.rmtree(path)

    def _put(self, path, document):
        response = self._client.put(path, json=document)
        assert response.is_success, f"PUT {path}: {response.status_code} {response.text}"
        return response.json()

    def __exit__(self, *_):
        self._client.close()
        super().__exit__()
