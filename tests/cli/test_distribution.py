"""pipkg works when it is installed, and not only from its checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from scripts import toolchain
from tests.support.builders import package


@pytest.fixture
def checkout(box):
    """The working tree, committed to a repository of its own."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=toolchain.ROOT, env={"PATH": os.defpath}).decode()
    folder = box.root / "checkout"
    for name in filter(None, names.split("\0")):
        if (toolchain.ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(toolchain.ROOT / name, folder / name)
    for words in (["init"], ["add", "-A"], ["commit", "-m", "Release"]):
        box.run("git", *words, cwd=folder)
    return folder


@pytest.mark.parametrize("how", ["wheel", "git+file"])
def test_an_installed_pipkg_runs_the_main_job(box, npm, checkout, how):
    def pip(*args):
        box.run(
            sys.executable, "-m", "pip", *args, "--no-deps", "--no-build-isolation", "--no-index"
        )

    target = box.root / "site"
    if how == "wheel":
        pip("wheel", checkout, "--wheel-dir", box.root)
    pip(
        "install",
        "--target",
        target,
        *(box.root.glob("*.whl") if how == "wheel" else [f"git+{checkout.as_uri()}"]),
    )
    checkout.rename(box.root / "gone")

    # -S keeps the development install's path hook out; the libraries come from beside it.
    env = {"PYTHONPATH": os.pathsep.join([str(target), sysconfig.get_path("purelib")])}

    def run(program, *args):
        return box.run(sys.executable, "-S", target / "bin" / program, *args, env=env)

    run("pipkg", "install", npm.publish(package("demo")))
    run("pipkg", "init", "mine")
    run("pipkg", "verify", "mine", "--only", "registration")
    run("registry-ci", "init", "registry")
    run("registry-ci", "build", "registry", "--out", "site")
    assert box.pi().commands == {"demo": "1.0.0"}
