"""A package with many files is written on a second core while it is being inspected."""

import os
import signal
import sys

import pytest

from pipkg.base.config import load_config
from pipkg.package.tree import File, Tree
from pipkg.store.store import Store
from tests.support.builders import Executable, package

MANY = {f"lib/{n % 7}/m{n}.ts": f"export const a = {n};\n" for n in range(700)}


def stored(box):
    root = box.pipkg_home / "store" / "v1"
    return [*root.glob("staging/*"), *root.glob("trees/*")]


def test_it_is_stored_whole_and_read_only(box, npm):
    box.pipkg("install", npm.publish(package("demo", files=MANY | {"run": Executable("ls")})))
    [tree] = stored(box)
    assert (tree / "lib/6/m699.ts").read_text() == "export const a = 699;\n"
    modes = [(tree / path).stat().st_mode & 0o777 for path in ("lib/6", "run", "index.ts")]
    assert modes == [0o555, 0o555, 0o444]
    box.pipkg("audit", "--offline")
    box.pipkg("sync", "--check")
    assert box.pi().commands == {"demo": "1.0.0"}


def test_nothing_stays_of_one_that_is_not_installed(box, npm):
    box.pipkg("install", npm.publish(package("a", files=MANY, scripts={"prepare": "x"})), code=1)
    box.pipkg("install", npm.publish(package("b", files=MANY)), "--dry-run")
    box.terminal("install", npm.publish(package("c", files=MANY)), answers=["n"], code=1)
    box.terminal("install", npm.publish(package("d", files=MANY)), answers=["\x03"], code=130)
    assert stored(box) == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux uses a second process")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize("fate", ["finishes", "fails", "dies"])
def test_the_tree_is_whole_whatever_becomes_of_the_writer(box, monkeypatch, fate):
    here, written, write = os.getpid(), [], os.write

    def unreliable(descriptor, data):
        written.append(data)
        if os.getpid() != here and len(written) == 300 and fate != "finishes":
            if fate == "dies":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError
        return write(descriptor, data)

    monkeypatch.setattr("pipkg.base.forking.can_fork", lambda: True)
    monkeypatch.setattr(os, "write", unreliable)
    tree = Tree({path: File.of(text.encode()) for path, text in MANY.items()})
    store = Store(load_config())
    with store.drafting():
        store.report(tree)
        store.add(tree)
    assert len(written) == (0 if fate == "finishes" else len(MANY))
    assert stored(box) == [store.path(tree.digest)]
    assert store.rehash(tree.digest).items == store.trees.untouched(tree.digest).items
