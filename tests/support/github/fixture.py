"""The `github` fixture."""

import pytest

from tests.support.github import GitHub


@pytest.fixture
def github(git, box, monkeypatch):
    with GitHub(git, box.root / "github") as server:
        box.env["GITHUB_API_URL"] = server.url
        monkeypatch.setenv("GITHUB_API_URL", server.url)
        yield server
    assert not server.departures, "\n".join(server.departures)
