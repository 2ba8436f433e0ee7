"""A real browser, and a server that holds the catalogue under a sub-path."""

import json
import mimetypes

import pytest
from playwright.sync_api import sync_playwright

from registry_ci.site import build_site
from scripts import toolchain
from tests.support.server import Reply, Server

SUB_PATH = "/team/registry/"
QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Site(Server):
    def __init__(self, folder):
        self.folder = folder
        super().__init__()
        self.root = self.url + SUB_PATH

    def build(self, index):
        build_site(index, self.folder)
        (self.folder / "index.json").write_text(json.dumps(index))

    def page_of(self, id):
        return f"{self.root}packages/{id}.html"

    def respond(self, request):
        file = self.folder / (request.path.removeprefix(SUB_PATH) or "index.html")
        if not (request.path.startswith(SUB_PATH) and file.is_file()):
            return Reply("Not found", 404)
        return Reply(file.read_bytes(), headers={"Content-Type": mimetypes.guess_type(file)[0]})


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "site") as server:
        yield server


# Not for the whole session: Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=toolchain.chromium(), args=QUIET_FLAGS)


@pytest.fixture
def faults():
    """Script errors, policy violations, missing files and outside requests. Must end empty."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def new_page(browser, site, faults):
    contexts = []

    def open_page(**options):
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
        contexts.append(context)
        context.set_default_timeout(15_000)
        own = (site.root, site.folder.as_uri())
        context.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        context.on("console", lambda message: faults.append(message.text))
        context.on("weberror", lambda thrown: faults.append(thrown.error))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()


@pytest.fixture
def page(new_page):
    return new_page()
