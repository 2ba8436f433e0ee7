"""Namespaces, forks of packages, private registries, and forks of the registry."""

import pytest

from pipkg.author.publish.target import PIWIN_REPOSITORY, registry_facts
from pipkg.base.config import load_config


def test_an_organisation_needs_a_public_member(world):
    world.github.organisation("tools", private=["Alice"])
    assert "public member" in world.refusal(world.folder(), "--owner", "tools")
    world.github.organisation("tools", public=["Alice"])
    world.publish(world.folder(), "--owner", "tools")
    entry = world.proposed("tools/demo")
    assert entry["owners"] == ["alice"]
    assert entry["repository"] == "https://github.com/tools/demo-dist"


def test_only_an_owner_adds_a_version(world):
    world.github.repository("bob/demo", world.files(), writers={"Alice"})
    folder = world.github.checkout("bob/demo")
    world.list_entry("bob/demo")
    assert "not one of the entry's owners" in world.refusal(folder, "--owner", "bob")
    world.list_entry("bob/demo", owners=["bob", "alice"])
    world.publish(folder, "--owner", "bob")
    assert [each["version"] for each in world.proposed("bob/demo")["versions"]] == [
        "1.0.0",
        "0.9.0",
    ]


def test_a_modified_copy_keeps_a_copyleft_licence(world):
    world.list_entry("bob/tool", license="GPL-3.0-only")
    folder = world.folder()
    assert "does not have" in world.refusal(folder, "--fork-of", "bob/tool@2.0.0")
    assert "must keep its licence" in world.refusal(folder, "--fork-of", "bob/tool@0.9.0")
    world.publish(world.folder(license="GPL-3.0-only"), "--fork-of", "Bob/tool@0.9.0")
    assert world.proposed()["forkOf"] == {"id": "bob/tool", "version": "0.9.0"}


def test_a_broken_entry_is_not_built_on(world):
    world.registry.change({"extensions/alice/demo.json": "null\n"})
    assert "maintainers" in world.refusal(world.folder())


def test_a_private_registry_gets_no_public_pull_request(world):
    world.describe(repository="acme/registry", private=True)
    world.sign_in("Alice", scopes=["repo"])
    assert "anyone could read" in world.refusal(world.folder())


def test_only_piwins_registry_gets_piwins_names(world):
    world.registry = world.github.repository(PIWIN_REPOSITORY, {"README.md": "piwin"})
    world.describe(repository=PIWIN_REPOSITORY)
    world.publish(world.folder(name="pi-demo"))
    assert world.github.find("Alice/piwin-demo").topics == ["pi-package", "piwin-extension"]


def test_what_was_published_privately_does_not_go_public_by_default(world):
    world.github.repository("acme/registry", private=True, writers={"Alice"})
    world.sign_in("Alice", scopes=["repo"])
    world.publish(world.folder())
    world.github.repository(PIWIN_REPOSITORY, {"README.md": "piwin"})
    world.describe(repository=PIWIN_REPOSITORY)
    assert "was published privately" in world.refusal(world.folder("1.1.0"))
    world.publish(world.folder("1.1.0"), "--repo", "open")
    assert not world.github.find("Alice/open").private


@pytest.mark.parametrize("index_says_so", [True, False])
def test_a_private_registry_gets_a_private_repository(world, index_says_so):
    world.describe(repository="acme/registry", private=index_says_so)
    world.github.repository("acme/registry", private=True, writers={"Alice"})
    assert "repo scope" in world.refusal(world.folder())
    world.sign_in("Alice", scopes=["repo"])
    world.github.repository("Alice/open", {"a": "a"}, topics=["piwin-extension"])
    assert "Alice/open is public" in world.refusal(world.folder(), "--repo", "open")
    world.publish(world.folder(private=True))
    assert world.github.find("Alice/demo-dist").private
    assert world.pull.head is world.registry


def test_piwins_repository_is_assumed_only_for_piwins_index(world, monkeypatch):
    world.describe()
    assert "PIPKG_REGISTRY_REPO" in world.refusal(world.folder())
    world.describe(private=True)
    env = {"PIPKG_REGISTRY_REPO": PIWIN_REPOSITORY}
    assert "piwin's public one" in world.refusal(world.folder(), env=env)
    assert not world.github.calls
    monkeypatch.delenv("PIPKG_REGISTRY")
    assert registry_facts(load_config(offline=True)).repository == PIWIN_REPOSITORY


def test_a_private_checkout_stays_out_of_a_public_registry(world):
    assert "Alice/demo is not public" in world.refusal(world.checkout(private=True))


def test_another_repository_with_another_default_branch(world):
    world.registry = world.github.repository("acme/next", {"a": "a"}, branch="trunk")
    world.publish(world.folder(), env={"PIPKG_REGISTRY_REPO": "acme/next"})
    assert (world.proposed()["name"], world.pull.base_branch) == ("demo", "trunk")


def test_a_slow_fork_is_waited_for(world):
    world.github.fork_delay = 3
    assert "Waiting for GitHub" in world.publish(world.folder()).err
    assert world.proposed()["name"] == "demo"


def test_a_fork_may_have_any_name(world):
    world.github.repository("Alice/registry", {"unrelated": "Not a fork"})
    world.publish(world.folder())
    assert world.pull.head.name == "Alice/registry-1"


def test_a_stale_fork_with_work_of_its_own_adds_nothing(world):
    world.github.fork("acme/registry", "Alice", as_name="mine").change({"notes.md": "Mine"})
    world.list_entry("bob/tool")
    world.publish(world.folder())
    assert (world.proposed()["name"], world.pull.head.name) == ("demo", "Alice/mine")


def test_a_fork_that_cannot_be_synced(world):
    world.github.fork("acme/registry", "Alice").change({"README.md": "Mine"})
    world.registry.change({"README.md": "Theirs"})
    assert "Sync fork" in world.publish(world.folder(), code=1).err
    world.github.refuse_stale_refs = False
    world.publish(world.folder())
    assert world.proposed()["name"] == "demo"


def test_an_open_pull_request_follows_the_latest_publish(world):
    world.publish(world.folder())
    assert "Already opened pull request #1" in world.publish(world.folder()).err
    said = world.publish(world.folder("1.0.1")).err
    assert "replaces        Add alice/demo 1.0.0" in said
    assert "Updated pull request #1 to publish alice/demo 1.0.1" in said
    assert [pull.title for pull in world.github.pulls] == ["Add alice/demo 1.0.1"]
    (version,) = world.proposed()["versions"]
    assert version["version"] == "1.0.1"
    assert version["commit"] in world.pull.body


def test_a_branch_that_gained_other_files_is_rebuilt(world):
    world.publish(world.folder())
    world.github.push(world.pull, {"stray.txt": "Stray"})
    world.publish(world.folder())
    assert (world.proposed()["name"], len(world.github.pulls)) == ("demo", 1)
