"""Imports decide the speed of most commands, so each may load only what it needs."""

import pytest

from tests.support.builders import package
from tests.support.scenes import tooled

NETWORK = {"httpx", "ssl", "tarfile"}
SCAN = {"tree_sitter", "pipkg.package.scan"}
NEVER = {
    "click",
    "rich",
    "git",
    "github",
    "jinja2",
    "ruamel.yaml",
    "wcmatch",
    "pathspec",
    "asyncio",
    "tomlkit",
}


def imported(box, *args):
    log = box.pipkg(*args, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    names = {
        line.rpartition("|")[2].strip()
        for line in log.splitlines()
        if line.startswith("import time")
    }
    return names | {name.partition(".")[0] for name in names}


def test_help_loads_no_library(box):
    assert not imported(box, "--help") & {"msgspec", "json", "pathlib", *NEVER}


@pytest.mark.parametrize("command", ["list", "sync", "disable demo", "remove demo"])
def test_local_commands_load_no_network_or_scan(box, npm, command):
    box.pipkg("install", "-l", npm.publish(tooled("demo")))
    loaded = imported(box, *command.split())
    assert "msgspec" in loaded
    assert not loaded & {*NETWORK, *SCAN, *NEVER, "subprocess"}


def test_a_global_list_loads_no_openssl(box, npm):
    box.pipkg("install", npm.publish(tooled("demo")))
    assert "hashlib" not in imported(box, "list")


def test_installs_load_only_their_own_source_s_client(box, npm, git):
    source = npm.publish(package("demo"))
    assert not imported(box, "install", source) & {*NEVER, "nodesemver"}
    assert not imported(box, "install", "-l", source) & {*NETWORK, *SCAN, *NEVER}
    git.repository("acme/other").commit(package("other"))
    assert not imported(box, "install", "github:acme/other") & {*NETWORK, *NEVER}
