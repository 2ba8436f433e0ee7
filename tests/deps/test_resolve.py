"""Which versions a tree gets, and where they go."""

import json
import os
import time
from datetime import timedelta

import pytest

from pipkg.base.config import load_config
from pipkg.base.progress import Progress
from pipkg.deps.model import TooYoung
from pipkg.deps.resolve import resolve_dependencies
from pipkg.package.tree import File, Tree
from pipkg.sources.fetcher import Fetcher
from pipkg.sources.model import Preference
from pipkg.store.store import Store
from pipkg.store.supply import Supply
from tests.deps.libraries import (
    app,
    contents,
    install,
    installed,
    library,
    locked,
    lockfile,
    publish,
    reporter,
    versions,
)
from tests.support.builders import integrity, tarball

DAY = 86400


def resolve(needs, previous=None, insist=False):
    config = load_config()
    return resolve_dependencies(
        Supply(Store(config), Fetcher(config)),
        Tree({"package.json": File.of(json.dumps({"dependencies": needs}).encode())}),
        [],
        cooled=Preference(before=time.time() - DAY),
        insist_on_cooled=insist,
        previous=previous or {},
        progress=Progress(),
    )


@pytest.mark.parametrize("origin", ["npm", "git", "local"], indirect=True)
def test_conflicting_versions_nest_and_pi_loads_them(box, npm, origin):
    publish(npm, library("leaf"), library("leaf", "1.4.0"), library("leaf", "2.0.0"))
    publish(npm, library("@acme/old", needs={"leaf": "^1"}))
    install(box, origin.publish(app({"@acme/old": "*", "leaf": ">=1"})))
    assert versions(box) == {"@acme/old": "1.0.0", "@acme/old/leaf": "1.4.0", "leaf": "2.0.0"}
    assert box.pi().commands["app"] == "@acme/old@1.0.0(leaf@1.4.0) leaf@2.0.0"


def test_tags_and_aliases(box, npm):
    publish(npm, library("leaf"), library("leaf", "2.0.0"))
    npm.publish(library("leaf", "3.0.0-rc.1"), tag="next")
    needs = {"leaf": "next", "older": "npm:leaf@^1", "stable": "npm:leaf"}
    install(box, npm.publish(app(needs)))
    assert locked(box)["node_modules/older"]["name"] == "leaf"
    assert box.pi().commands["app"] == "leaf@3.0.0-rc.1 leaf@1.0.0 leaf@2.0.0"


def test_an_alias_never_stands_in_for_the_package_whose_name_it_takes(box, npm):
    publish(npm, library("real"), library("other"), library("user", needs={"real": "1"}))
    install(box, npm.publish(app({"real": "npm:other@1", "user": "1"})))
    assert box.pi().commands["app"] == "other@1.0.0 user@1.0.0(real@1.0.0)"


def test_names_that_differ_by_case_never_share_a_folder(box, npm):
    publish(npm, library("Stream"), library("stream"), library("user", needs={"Stream": "1"}))
    assert list(resolve({"stream": "1", "user": "1"})) == [
        "node_modules/stream",
        "node_modules/user",
        "node_modules/user/node_modules/Stream",
    ]


def test_a_cycle_is_flat(box, npm):
    publish(npm, library("a", needs={"b": "1"}), library("b", needs={"a": "1"}))
    install(box, npm.publish(app({"a": "1"})))
    assert versions(box) == {"a": "1.0.0", "b": "1.0.0"}


def test_a_cycle_through_two_versions_is_closed_by_a_link(box, npm):
    publish(npm, library("a", needs={"b": "1"}), library("b", needs={"a": "2"}))
    publish(npm, library("a", "2.0.0", {"b": "2"}), library("b", "2.0.0", {"a": "1"}))
    install(box, npm.publish(app({"a": "1"})))
    [(place, link)] = [(p, each["link"]) for p, each in locked(box).items() if "link" in each]
    view = installed(box)
    assert (view / place).resolve() == view / link
    assert box.pi().commands["app"].startswith("a@1.0.0(b@1.0.0(a@2.0.0(b@2.0.0(a@1.0.0")
    store = Store(load_config())
    inventory = store.views.untouched(view.name)
    assert store.survey(view, inventory) == inventory.items


def test_bundled_dependencies_come_from_the_tarball(box, npm):
    inside = {f"node_modules/inner/{p}": c for p, c in library("inner", "1.0.1").items()}
    bundler = library("bundler", "1.0.0", {"inner": "1", "extra": "1"}, inside)
    npm.publish(bundler, bundleDependencies=["inner"])
    publish(npm, library("inner", "2.0.0"), library("extra"))
    install(box, npm.publish(app({"bundler": "1", "inner": "2"})))
    assert versions(box) == {"bundler": "1.0.0", "extra": "1.0.0", "inner": "2.0.0"}
    assert box.pi().commands["app"] == "bundler@1.0.0(inner@1.0.1 extra@1.0.0) inner@2.0.0"


def test_the_packages_own_node_modules_is_used_and_never_replaced(box, npm):
    inside = {f"node_modules/inner/{p}": c for p, c in library("inner").items()}
    publish(npm, library("inner", "2.0.0"), library("user", needs={"inner": "2"}))
    source = npm.publish(app({"inner": "1", "user": "1"}, files=inside))
    install(box, source, allow="dependencies,node-modules")
    assert box.pi().commands["app"] == "inner@1.0.0 user@1.0.0(inner@2.0.0)"


def test_an_extension_with_its_own_manifest_gets_its_own_dependencies(box, npm):
    publish(npm, library("leaf"), library("leaf", "2.0.0"), library("shared"))
    needs = {"leaf": "1", "shared": "1"}
    files = {
        "tools/x/package.json": json.dumps({"dependencies": needs}),
        "tools/x/index.ts": reporter("nested", needs),
    }
    pi = {"extensions": ["./index.ts", "./tools/x/index.ts"]}
    install(box, npm.publish(app({"leaf": "2", "shared": "1"}, files=files, pi=pi)))
    assert versions(box) == {"leaf": "2.0.0", "shared": "1.0.0", "tools/x/leaf": "1.0.0"}
    assert box.pi().commands["nested"] == "leaf@1.0.0 shared@1.0.0"


def test_peers_development_tools_and_pis_modules_are_never_asked_for(box, npm, proxy):
    unwanted = {"peerDependencies": {"peer": "1"}, "devDependencies": {"tool": "1"}}
    npm.publish(library("leaf", **unwanted), dependencies={"@mariozechner/pi-ai": "1"})
    source = npm.publish(app({"leaf": "1", "typebox": "1"}, imports=["leaf"], **unwanted))
    watcher = proxy(npm.url)
    install(box, source, env={"npm_config_registry": watcher.url})
    assert {path.split("/")[1] for path in watcher.paths} == {"app", "leaf"}


def test_git_and_url_dependencies_are_pinned(box, npm, git, server):
    npm.publish(library("leaf"))
    repository = git.repository("acme/cloned")
    commit = repository.commit(library("cloned", needs={"leaf": "1"}))
    packed = tarball(library("packed"))
    url = server.reply("/packed.tgz", packed, packed, tarball(library("packed", "6.6.6")))
    install(box, npm.publish(app({"cloned": "acme/cloned#main", "packed": url})))
    assert locked(box)["node_modules/cloned"]["commit"] == commit
    assert locked(box)["node_modules/packed"]["integrity"] == integrity(packed)
    assert box.pi().commands["app"] == "cloned@1.0.0(leaf@1.0.0) packed@1.0.0"

    repository.commit(library("cloned", "2.0.0"))
    teammate = box.other_machine()
    teammate.pipkg("sync", "--frozen")
    assert contents(installed(teammate)) == contents(installed(box))
    assert "integrity" in box.other_machine().pipkg("sync", "--frozen", code=1).err


@pytest.mark.parametrize(
    "spec",
    [
        "file:../secret",
        "../secret",
        "/etc",
        "link:x",
        "workspace:*",
        "git+file:///srv/repository",
        "github:acme/odd#semver:^1",
        "http://127.0.0.1/odd.tgz?token=hidden",
        "npm:typebox@1",
    ],
)
def test_what_cannot_be_locked_is_refused_by_name(box, npm, spec):
    npm.publish(library("user", needs={"odd": spec}))
    refusal = install(box, npm.publish(app({"user": "1"})), code=1)
    assert f"user@1.0.0 needs odd@{spec.partition('?')[0]}, but" in refusal.err
    assert "hidden" not in refusal.err
    assert not lockfile(box).exists()


def test_a_missing_dependency_is_named_with_what_needs_it(box, npm):
    publish(npm, library("leaf"), library("user", needs={"leaf": "^9"}))
    refusal = install(box, npm.publish(app({"user": "1"})), code=1)
    assert "user@1.0.0 needs leaf@^9, but leaf has no version" in refusal.err


def test_cooled_versions_are_preferred_and_young_ones_are_a_fallback(box, npm):
    npm.publish(library("leaf"))
    npm.publish(library("leaf", "1.1.0"), age=None)
    npm.publish(library("leaf", "2.0.0-rc.1"), tag="next", age=None)
    install(box, npm.publish(app({"leaf": "^1", "new": "npm:leaf@^1.1", "rc": "npm:leaf@next"})))
    assert versions(box) == {"leaf": "1.0.0", "new": "1.1.0", "rc": "2.0.0-rc.1"}


def test_insisting_on_cooled_versions_says_when_every_range_will_have_one(npm):
    npm.publish(library("a"), age=timedelta(hours=20))
    npm.publish(library("b"), age=timedelta(hours=10))
    npm.publish(library("b", "1.1.0"), age=timedelta(hours=1))
    needs = {"a": "^1", "b": "^1"}
    with pytest.raises(TooYoung, match=r"needs b@\^1") as raised:
        resolve(needs, insist=True)
    assert raised.value.clears_at == pytest.approx(time.time() + 14 * 3600, abs=120)
    previous = resolve(needs)
    assert resolve(needs, previous, insist=True) == previous


def test_a_new_release_changes_only_the_lines_that_it_must(box, npm):
    publish(npm, library("a"), library("b"))
    install(box, npm.publish(app({"a": "^1", "b": "^1"})))
    before = lockfile(box).read_text().splitlines()
    publish(npm, library("a", "1.1.0"), library("b", "1.1.0"))
    install(box, npm.publish(app({"a": "^1", "b": "^1.1"}, "2.0.0")), "-y")
    after = lockfile(box).read_text()
    changed = [line.split(" = ")[0] for line in after.splitlines() if line not in before]
    assert changed == ["source", "version", "integrity", "digest", '"node_modules/b"']
    assert npm.url.removeprefix("http://") not in after


def test_a_locked_version_keeps_its_hash(npm):
    npm.publish(library("leaf"))
    previous = resolve({"leaf": "1"})
    with npm.edit("leaf") as packument:
        packument["versions"]["1.0.0"]["dist"]["integrity"] = integrity(os.urandom(8))
    assert resolve({"leaf": "1"}, previous) == previous != resolve({"leaf": "1"})
