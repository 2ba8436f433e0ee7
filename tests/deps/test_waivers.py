"""Each waiver does one thing, for one package, and only when the user says so."""

import os
import re
import shlex

import pytest

from pipkg.package.waivers import FIRM_RULES, LOAD_RULES, WAIVERS
from tests.deps.libraries import app, install, installed, library, lockfile, publish
from tests.support.builders import Link, extension, package

BREACHES = {
    "dependencies": {"dependencies": {"leaf": "1"}},
    "install-script": {"scripts": {"postinstall": "touch $HOME/ran"}},
    "symlink": {"files": {"link": Link("index.ts")}},
    "node-modules": {"files": {"node_modules/kept/index.js": ""}},
    "too-large": {"files": {"video.bin": bytes(5 * 1024**2)}},
    "too-many-files": {"files": {f"data/{number}.txt": "" for number in range(2000)}},
    "unresolved-import": {"files": {"index.ts": 'import "absent";\n' + extension(["app"])}},
    "broken-module": {"files": {"index.ts": "export default () => {}".encode("utf-16")}},
    "no-factory": {"files": {"index.ts": "export const nothing = 1;\n"}},
}
OFFER = "Waive them, and install it?"


def waived(box):
    return {row["name"]: row["allow"] for row in box.pipkg("list", "--json").json}


@pytest.mark.parametrize("rule", WAIVERS)
def test_the_printed_command_waives_the_rule_for_that_package_alone(box, npm, rule):
    npm.publish(library("leaf"))
    files = package("app", **BREACHES[rule])
    refusal = box.pipkg("install", "-l", npm.publish(files), "-y", code=1)
    assert not lockfile(box).exists()
    command = re.search("`(pipkg install .*)`", refusal.err)[1]
    assert command == f"pipkg install -l npm:app@1.0.0 --allow {rule}"
    box.run(*shlex.split(command))

    assert waived(box) == {"app": [rule]}
    folder = installed(box)
    assert all((folder / path).is_file() for path in files.keys() - {"link"})
    assert not os.path.lexists(folder / "link")
    assert not (box.home / "ran").exists()
    assert (folder / "node_modules/leaf").exists() == (rule == "dependencies")
    if rule not in LOAD_RULES:
        assert "app" in box.pi().commands

    other = npm.publish(package("other", **BREACHES[rule]))
    assert f"rules: {rule}" in box.pipkg("install", "-l", other, code=1).err


def test_one_waiver_lifts_no_other_rule(box, npm):
    npm.publish(library("leaf"))
    source = npm.publish(package("app", **BREACHES["dependencies"], **BREACHES["symlink"]))
    assert "--allow dependencies,symlink" in install(box, source, code=1).err
    install(box, source, "--allow", "symlink")
    assert waived(box) == {"app": ["dependencies", "symlink"]}


@pytest.mark.parametrize(
    ("rule", "files"),
    [
        ("too-large", lambda: {"video.bin": bytes(64 * 1024**2)}),
        ("too-many-files", lambda: {f"{number}": "" for number in range(20_000)}),
    ],
)
def test_a_raised_limit_is_still_a_limit(box, npm, rule, files):
    source = npm.publish(package("app", files=files()))
    assert "even a waiver stops at" in install(box, source, allow=rule, code=1).err


@pytest.mark.parametrize("rule", FIRM_RULES)
def test_firm_rules_cannot_be_waived(box, rule):
    assert "cannot be waived" in install(box, "npm:app", allow=rule, code=2).err


def test_registry_packages_take_no_waivers(box, registry):
    registry.publish("acme/app", package("app", **BREACHES["install-script"]))
    refusal = install(box, "registry:acme/app", allow="install-script", code=1)
    assert "take no waivers" in refusal.err
    assert "Waive them" not in box.terminal("install", "registry:acme/app", code=1).out


@pytest.fixture
def heavy(npm):
    publish(
        npm,
        library("big", files={"data.bin": bytes(3 * 1024**2)}, needs={"scripted": "1"}),
        library("scripted", scripts={"install": "make"}),
    )
    return npm.publish(app({"big": "1"}))


def test_a_terminal_offers_the_waivers_and_defaults_to_no(box, heavy):
    screen = box.terminal("install", "-l", heavy, answers=[""], code=1).out
    assert "2 packages, 3.0 MB; the scripts of scripted will not" in screen
    assert "Resolving dependencies" in screen
    assert OFFER in screen
    assert not lockfile(box).exists()


def test_every_scope_hears_of_a_dependency_s_script(box, heavy):
    for scope in ([], ["-l"]):
        said = box.pipkg("install", *scope, heavy, "--allow", "dependencies").err
        assert "scripted@1.0.0 may not work" in said


def test_accepting_the_offer_installs_and_records_it(box, heavy):
    screen = box.terminal("install", "-l", heavy, answers=["y"]).out
    assert "Fetching dependencies" in screen
    assert waived(box) == {"app": ["dependencies"]}
    assert box.pi().commands["app"] == "big@1.0.0(scripted@1.0.0)"


def test_the_offer_downloads_nothing_whose_size_the_registry_states(box, npm, heavy, proxy):
    with npm.edit("big") as packument:
        packument["versions"]["1.0.0"]["dist"]["unpackedSize"] = 7 * 1024**2
    watcher = proxy(npm.url)
    box.env["npm_config_registry"] = watcher.url
    assert "2 packages, 7.0 MB" in box.terminal("install", heavy, answers=["n"], code=1).out
    assert not [path for path in watcher.paths if path.startswith("/big/-/")]


def test_yes_grants_no_waiver_even_on_a_terminal(box, heavy):
    assert OFFER not in box.terminal("install", "-l", heavy, "-y", code=1).out
    assert not lockfile(box).exists()


def test_the_configuration_can_refuse_every_waiver(box, heavy):
    install(box, heavy)
    strict = box.other_machine()
    strict.pipkg_home.mkdir(parents=True)
    (strict.pipkg_home / "config.toml").write_text("waivers = false\n")
    for args in (["install", heavy, "--allow", "dependencies"], ["sync", "--frozen"]):
        assert "turned off" in strict.pipkg(*args, code=1).err
    assert OFFER not in strict.terminal("install", heavy, code=1).out
    assert not strict.pi().commands
