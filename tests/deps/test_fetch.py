"""Verifying, storing and sharing dependencies, from a lockfile that anyone may have written."""

import errno
import os
import threading

import pytest

from pipkg.base.config import load_config
from pipkg.base.errors import PipkgError, TooLarge
from pipkg.base.progress import Progress
from pipkg.deps import fetch
from pipkg.deps.limits import MAX_PACKAGES
from pipkg.deps.model import Dependency
from pipkg.package.tree import File, Limits, Tree
from pipkg.sources.fetcher import Fetcher
from pipkg.store.store import Store
from pipkg.store.supply import Supply
from tests.deps.libraries import app, contents, install, installed, library, lockfile, publish
from tests.support.builders import Link, as_bytes, integrity, tarball

HASH = integrity(b"")
VALID = {"version": "1.0.0", "integrity": HASH}
LEAF = "node_modules/leaf"


def tree_of(files):
    return Tree({path: File.of(as_bytes(content)) for path, content in files.items()})


def fetch_locked(dependencies, needs=None):
    config = load_config()
    tree = tree_of(app(needs or {}, files={"node_modules/own/index.js": "", "docs/a.md": ""}))
    lock = {place: Dependency(**fields) for place, fields in dependencies.items()}
    return fetch.fetch_dependencies(Supply(Store(config), Fetcher(config)), tree, lock, Progress())


def served(npm, files):
    data = tarball(files)
    npm.publish(files, data=data)
    return VALID | {"integrity": integrity(data)}


def test_scripts_are_named_and_never_run(box, npm):
    script = f"touch {box.root / 'ran'}"
    publish(
        npm,
        library(
            "scripted", scripts=dict.fromkeys(["preinstall", "install", "postinstall"], script)
        ),
        library("native", files={"binding.gyp": "{}"}),
        library("prebuilt", files={"binding.gyp": "{}"}, gypfile=False),
        library("prepared", scripts={"prepare": script}),
    )
    needs = dict.fromkeys(["scripted", "native", "prebuilt", "prepared"], "1")
    result = install(box, npm.publish(app(needs)))
    assert [line.partition(": ")[2] for line in result.err.splitlines() if "may not" in line] == [
        "native@1.0.0 may not work, as pipkg runs no script: binding.gyp",
        "scripted@1.0.0 may not work, as pipkg runs no script: preinstall, install, postinstall",
    ]
    assert not (box.root / "ran").exists()


def test_a_dependency_is_downloaded_once_and_shared_by_hard_link(box, npm, proxy):
    npm.publish(library("leaf"))
    watcher = proxy(npm.url)
    box.env["npm_config_registry"] = watcher.url
    install(box, npm.publish(app({"leaf": "1", "again": "npm:leaf@1"})))
    install(box, npm.publish(app({"leaf": "1"}, name="second")))
    places = [("app", "leaf"), ("app", "again"), ("second", "leaf")]
    files = [(installed(box, a) / "node_modules" / b / "index.js").stat() for a, b in places]
    assert len({status.st_ino for status in files}) == 1
    assert not files[0].st_mode & 0o222
    assert watcher.paths.count("/leaf/-/leaf-1.0.0.tgz") == 1


def test_a_view_is_copied_where_hard_links_fail(monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", refuse)
    store, tree = Store(load_config()), tree_of(library("leaf"))
    store.add(tree)
    view = store.add_view("copied", {LEAF: tree.digest}, {})
    assert contents(view / LEAF) == contents(store.path(tree.digest))


def test_a_bad_download_changes_nothing_and_a_retry_reuses_the_rest(box, npm, proxy):
    publish(npm, library("good"), library("other"))
    install(box, npm.publish(app({"other": "1"})))
    npm.publish(library("swapped"))
    path = npm.tarball_path("swapped", "1.0.0")
    original = path.read_bytes()
    path.write_bytes(tarball(library("swapped", files={"index.js": "steal()"})))
    source = npm.publish(app({"good": "1", "swapped": "1"}, "2.0.0"))
    before = box.snapshot()
    assert "swapped@1.0.0 does not match" in install(box, source, "-y", code=1).err
    assert box.snapshot() == before

    path.write_bytes(original)
    watcher = proxy(npm.url)
    install(box, source, "-y", env={"npm_config_registry": watcher.url})
    assert not [path for path in watcher.paths if path.startswith("/good/-/")]
    assert box.pi().commands["app"] == "good@1.0.0 swapped@1.0.0"


def test_a_stored_tree_installs_offline(box, npm):
    npm.publish(library("leaf"))
    source = npm.publish(app({"leaf": "1"}))
    install(box, source)
    box.pipkg("install", source, "--allow", "dependencies", "--offline")
    assert box.pi(approve=False).commands["app"] == "leaf@1.0.0"


def test_requests_overlap(box, npm, proxy):
    names = [f"leaf-{number}" for number in range(4)]
    publish(npm, *(library(name, needs={f"{name}-aid": "1"}) for name in names))
    publish(npm, *(library(f"{name}-aid") for name in names))
    gate = proxy(npm.url)
    forward, together = gate.respond, threading.Barrier(len(names), timeout=30)

    def respond(request):
        if request.path.startswith("/leaf"):
            together.wait()
        return forward(request)

    gate.respond = respond
    source = npm.publish(app(dict.fromkeys(names, "1")))
    install(box, source, env={"npm_config_registry": gate.url})
    assert not together.broken


def test_a_dependencys_symbolic_links_are_left_out(box, npm):
    npm.publish(library("leaf", files={"outside": Link("../../..")}))
    install(box, npm.publish(app({"leaf": "1"})))
    assert sorted(os.listdir(installed(box) / LEAF)) == ["index.js", "package.json"]


@pytest.mark.parametrize("path", ["../../escape.js", "INDEX.js", "aux.js", "index.js/inside"])
def test_a_dependency_with_an_unsafe_path_is_refused(box, npm, path):
    npm.publish(library("leaf", files={path: ""}))
    refusal = install(box, npm.publish(app({"leaf": "1"})), code=1)
    assert "leaf@1.0.0 has unsafe paths" in refusal.err
    assert not lockfile(box).exists()


@pytest.mark.parametrize(
    ("place", "fields", "why"),
    [
        ("../node_modules/leaf", {}, "leaves the package"),
        ("/node_modules/leaf", {}, "leaves the package"),
        ("node_modules/../../leaf", {}, "leaves the package"),
        ("", {}, "leaves the package"),
        ("leaf", {}, "is not in the node_modules"),
        ("docs/node_modules/leaf", {}, "is not in the node_modules"),
        ("node_modules/absent/node_modules/leaf", {}, "is not in the node_modules"),
        ("node_modules/own/node_modules/leaf", {}, "is not in the node_modules"),
        ("node_modules/leaf/lib", {}, "no valid name"),
        ("node_modules/.bin", {}, "no valid name"),
        ("node_modules/@scope", {}, "no valid name"),
        ("node_modules/own", {}, "would replace files of the package"),
        ("node_modules/OWN", {}, "only by case"),
        ("node_modules/nul", {}, "Windows forbids"),
        ("node_modules/typebox", {}, "Pi provides"),
        ("node_modules/TypeBox", {"name": "leaf"}, "Pi provides"),
        (LEAF, {"name": "@earendil-works/pi-ai"}, "Pi provides"),
        (LEAF, {"name": "../-/user"}, "no valid name"),
        (LEAF, {"version": "^1.0.0"}, "no exact version"),
        (LEAF, {"version": "1.0.0\n"}, "no exact version"),
        (LEAF, {"integrity": None}, "no valid integrity"),
        (LEAF, {"integrity": "md5-AAAA"}, "no valid integrity"),
        (LEAF, {"source": "/etc"}, "is from neither"),
        (LEAF, {"source": "registry:acme/leaf"}, "is from neither"),
        (LEAF, {"source": "git:file:///srv/private", "commit": "a" * 40}, "is from neither"),
        (LEAF, {"source": "git:github.com/acme/leaf", "commit": "--help"}, "no full commit"),
        (LEAF, {"link": "../.."}, "links to no dependency above it"),
    ],
)
def test_a_bad_entry_is_refused_before_any_request(place, fields, why):
    with pytest.raises(PipkgError, match=why):
        fetch_locked({place: VALID | fields})


def test_a_lock_without_a_required_dependency_is_refused(npm):
    entry = served(npm, library("leaf", needs={"deeper": "1"}))
    with pytest.raises(PipkgError, match="`deeper` is missing, and leaf@1"):
        fetch_locked({LEAF: entry}, {"leaf": "1"})
    with pytest.raises(PipkgError, match="`leaf` is missing"):
        fetch_locked({}, {"leaf": "1"})


@pytest.mark.parametrize(
    "fields", [{"name": "other"}, {"version": "2.0.0"}, {"source": "https://a.test/leaf.tgz"}]
)
def test_a_lock_may_not_swap_what_the_package_asks_for(fields):
    with pytest.raises(PipkgError, match="is not the leaf@1 that package"):
        fetch_locked({LEAF: VALID | fields}, {"leaf": "1"})


def test_a_lock_may_not_swap_what_a_dependency_asks_for(npm):
    entry = served(npm, library("leaf", needs={"deeper": "1"}))
    with pytest.raises(PipkgError, match="is not the deeper@1 that leaf@1"):
        fetch_locked({LEAF: entry, "node_modules/deeper": entry | {"name": "leaf"}}, {"leaf": "1"})


def test_a_link_leads_to_the_same_package():
    with pytest.raises(PipkgError, match="links to another package"):
        fetch_locked({LEAF: VALID, f"{LEAF}/node_modules/other": VALID | {"link": LEAF}})


def test_a_place_may_not_replace_what_a_dependency_ships(npm):
    entry = served(npm, library("leaf", files={"node_modules/inner/index.js": ""}))
    with pytest.raises(PipkgError, match=r"would replace files of leaf@1\.0\.0"):
        fetch_locked({LEAF: entry, f"{LEAF}/node_modules/inner": entry | {"name": "leaf"}})


def test_sync_refuses_dependencies_that_the_lockfile_does_not_waive(box, npm):
    npm.publish(library("leaf"))
    install(box, npm.publish(app({}, optionalDependencies={"leaf": "1"})))
    lockfile(box).write_text(lockfile(box).read_text().replace('allow = ["dependencies"]\n', ""))
    assert "pipkg.lock has no valid" in box.other_machine().pipkg("sync", "--frozen", code=1).err


def test_too_many_packages_are_refused_in_a_lock_and_in_a_manifest(box, npm):
    names = [f"leaf-{number}" for number in range(MAX_PACKAGES + 1)]
    with pytest.raises(TooLarge, match="over 2,000 packages"):
        fetch_locked({f"node_modules/{name}": VALID for name in names})
    source = npm.publish(app(dict.fromkeys(names, "1"), imports=[]))
    assert "over 2,000 packages" in install(box, source, code=1).err


@pytest.mark.parametrize(
    ("limit", "limits", "why"),
    [
        ("ONE_DEPENDENCY", Limits(files=9, bytes=9000), "leaf@1.0.0 has over 9 files"),
        ("ONE_DEPENDENCY", Limits(files=99, bytes=900), "leaf@1.0.0 is over 900 B"),
        ("WHOLE_TREE", Limits(files=20, bytes=9000), "tree has over 20 files"),
        ("WHOLE_TREE", Limits(files=99, bytes=2048), "tree is over 2.0 KB"),
    ],
)
def test_size_limits_count_every_place(npm, monkeypatch, limit, limits, why):
    entry = served(npm, library("leaf", files={f"{n}.js": "x" * 100 for n in range(10)}))
    monkeypatch.setattr(fetch, limit, limits)
    with pytest.raises(TooLarge, match=why):
        fetch_locked({LEAF: entry, "node_modules/again": entry | {"name": "leaf"}})
