"""Fixtures for every test. tests/support/__init__.py describes them."""

import contextlib
import json
import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from scripts import toolchain
from tests.support.builders import make_writable
from tests.support.corpus import caching_mirror
from tests.support.git import GitServer
from tests.support.github.fixture import github  # noqa: F401
from tests.support.npm import NpmRegistry
from tests.support.origins import ORIGINS
from tests.support.registry import Registry
from tests.support.sandbox import Sandbox
from tests.support.server import Proxy, ScriptedServer

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    max_examples=60,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")

_PERSONAL_PREFIXES = ("GH_", "GIT_", "GITHUB_", "NPM_", "PI_", "PIPKG_", "XDG_")
_PERSONAL_SUFFIXES = ("_PROXY", "_COLOR", "_API_KEY")


@pytest.fixture(scope="session", autouse=True)
def _deletable_scratch(tmp_path_factory):
    yield
    make_writable(tmp_path_factory.getbasetemp())


@pytest.fixture(autouse=True)
def box(tmp_path_factory, monkeypatch):
    """Automatic, so that code called in this process sees the sandbox too."""
    sandbox = Sandbox(tmp_path_factory.mktemp("box"))
    for name in list(os.environ):
        if name.upper().startswith(_PERSONAL_PREFIXES) or name.upper().endswith(_PERSONAL_SUFFIXES):
            monkeypatch.delenv(name)
    _set_environment(sandbox, monkeypatch, sandbox.env)
    monkeypatch.setattr(tempfile, "tempdir", str(sandbox.tmp))
    monkeypatch.chdir(sandbox.project)
    return sandbox


def _set_environment(box, monkeypatch, variables):
    box.env.update(variables)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def _npm_server(tmp_path_factory):
    with NpmRegistry(tmp_path_factory.mktemp("npm")) as registry:
        yield registry


@pytest.fixture
def npm(_npm_server, box, monkeypatch):
    _set_environment(box, monkeypatch, _npm_server.environment)
    yield _npm_server
    _npm_server.clear()


@pytest.fixture
def git(box):
    with GitServer(box.root / "git-server") as server:
        box.route_github(server.url)
        yield server


@pytest.fixture
def registry(git, box, monkeypatch):
    with Registry(git) as server:
        _set_environment(box, monkeypatch, server.environment)
        yield server


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def proxy():
    with contextlib.ExitStack() as running:
        yield lambda upstream, **options: running.enter_context(Proxy(upstream, **options))


def _origin(request):
    kind = ORIGINS[request.param]
    return kind(request.getfixturevalue(kind.fixture))


@pytest.fixture(params=list(ORIGINS))
def origin(request):
    return _origin(request)


@pytest.fixture(params=[kind for kind in ORIGINS if kind != "local"])
def remote_origin(request):
    return _origin(request)


@pytest.fixture(scope="session")
def shared_data():
    folder = toolchain.ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the optional data in ../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def _corpus_server(shared_data, tmp_path_factory):
    with caching_mirror(tmp_path_factory.mktemp("corpus")) as mirror:
        yield mirror


@pytest.fixture
def corpus(shared_data, _corpus_server, box, monkeypatch):
    _set_environment(box, monkeypatch, _corpus_server.environment)
    records = json.loads((shared_data / "npm-corpus.json").read_bytes())
    # Each worker has its own mirror, but they share one cache.
    with toolchain.locked("corpus"):
        yield {record["name"]: record for record in records}
