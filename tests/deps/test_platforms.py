"""One lockfile for every platform."""

import msgspec
import pytest

from pipkg.deps.model import Dependency, Machine, for_machine, this_machine
from tests.deps.libraries import app, install, installed, library, locked, publish

LINUX, ALPINE = Machine("linux", "x64", "glibc"), Machine("linux", "x64", "musl")
MAC, WINDOWS = Machine("darwin", "arm64"), Machine("win32", "x64")


def test_this_machine_is_named_as_node_names_it(box):
    script = (
        "[process.platform, process.arch, process.report.getReport().header.glibcVersionRuntime]"
    )
    system, cpu, glibc = box.run("node", "-p", f"JSON.stringify({script})").json
    libc = ("glibc" if glibc else "musl") if system == "linux" else None
    assert this_machine() == Machine(system, cpu, libc)


@pytest.mark.parametrize(
    ("fields", "suited"),
    [
        ({"os": ("any",)}, [LINUX, ALPINE, MAC, WINDOWS]),
        ({"os": ("!win32",)}, [LINUX, ALPINE, MAC]),
        ({"os": ("darwin", "!win32")}, [MAC]),
        ({"os": ("linux", "darwin"), "cpu": ("x64",)}, [LINUX, ALPINE]),
        ({"libc": ("!musl",)}, [LINUX]),
    ],
)
def test_platform_lists(fields, suited):
    assert [m for m in (LINUX, ALPINE, MAC, WINDOWS) if m.suits(Dependency(**fields))] == suited


def test_every_variant_is_locked_and_each_machine_takes_its_own(box, npm):
    variants = {
        "gnu": {"os": ["linux"], "libc": ["glibc"]},
        "musl": {"os": "linux", "libc": ["musl"], "needs": {"shared": "1"}},
        "mac": {"os": ["darwin"], "cpu": ["arm64"], "needs": {"mac-aid": "1", "shared": "1"}},
        "wrapper": {"needs": {"win": "1", "wrapper-aid": "1"}},
    }
    publish(npm, *(library(name, **fields) for name, fields in variants.items()))
    publish(npm, library("mac-aid", needs={"mac": "1"}), library("win", os=["win32"]))
    publish(npm, library("shared"), library("wrapper-aid"))
    npm.publish(library("native", optionalDependencies=dict.fromkeys(variants, "1")))
    install(box, npm.publish(app({"native": "1"})))
    lock = msgspec.convert(locked(box), dict[str, Dependency])

    def names(machine):
        return {place.removeprefix("node_modules/") for place in for_machine(lock, machine)}

    assert names(LINUX) == {"native", "gnu"}
    assert names(ALPINE) == {"native", "musl", "shared"}
    assert names(MAC) == {"native", "mac", "mac-aid", "shared"}
    assert names(WINDOWS) == {"native", "wrapper", "win", "wrapper-aid"}
    present = {path.name for path in (installed(box) / "node_modules").iterdir()}
    assert present == names(this_machine())


def test_a_required_dependency_for_another_platform_is_refused(box, npm):
    npm.publish(library("leaf", os=["aix"]))
    assert "leaf@1.0.0 is only for aix" in install(box, npm.publish(app({"leaf": "1"})), code=1).err


def test_an_optional_dependency_that_cannot_be_had_is_left_out_with_all_it_needs(box, npm):
    publish(
        npm, library("fine"), library("aid"), library("broken", needs={"aid": "1", "gone": "1"})
    )
    optional = {"fine": "1", "broken": "1", "absent": "1"}
    result = install(box, npm.publish(app({}, optionalDependencies=optional)))
    assert list(locked(box)) == ["node_modules/fine"]
    assert "absent@1" in result.err
    assert "broken@1.0.0 needs gone@1" in result.err


def test_an_outage_never_drops_an_optional_dependency_from_the_lock(box, npm, server):
    server.reply("/@far%2fleaf", "<html>")
    server.reply("/@far/leaf", "<html>")
    (box.home / ".npmrc").write_text(f"@far:registry={server.url}\n")
    source = npm.publish(app({}, optionalDependencies={"@far/leaf": "1"}))
    assert "is not package metadata" in install(box, source, code=1).err
