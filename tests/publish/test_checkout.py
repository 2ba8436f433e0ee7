"""Publishing a commit from the author's own repository."""

import json

import pytest

from tests.support.builders import Link, extension, write_files


def commit(world, folder, files):
    write_files(folder, files)
    world.git(folder, "add", "--all")
    world.git(folder, "commit", "-m", "Change")
    return world.git(folder, "rev-parse", "HEAD")


@pytest.mark.parametrize(
    "address",
    [
        "https://github.com/Alice/demo",
        "git@github.com:Alice/demo.git",
        "https://github.com/Alice/demo/",
    ],
)
def test_a_pushed_checkout_is_named_and_left_alone(world, address):
    folder = world.checkout()
    world.git(folder, "remote", "set-url", "origin", address)
    head = world.git(folder, "rev-parse", "HEAD")
    world.publish(cwd=folder)
    entry = world.proposed()
    assert entry["repository"] == "https://github.com/Alice/demo"
    assert entry["versions"] == [{"version": "1.0.0", "commit": head}]
    assert set(world.github.repositories) == {"acme/registry", "alice/demo", "alice/registry"}
    assert world.github.find("Alice/demo").resolve() == head


def test_a_folder_or_file_of_a_monorepo(world):
    files = {f"packages/[a] b/{path}": text for path, text in world.files().items()}
    folder = world.checkout(files | {"one.ts": extension(["one"]), "link": Link("one.ts")})
    write_files(folder, {"elsewhere.txt": "Not committed, and not part of it"})
    done = world.publish(folder / "packages/[a] b", "--json").json
    assert done["files"] == ["index.ts", "package.json"]
    assert world.proposed()["subdir"] == "packages/[a] b"
    assert world.pull.body.endswith("/packages/%5Ba%5D%20b>")
    world.publish(folder / "one.ts", "--version", "1", "--license", "MIT")
    assert world.proposed("alice/one")["subdir"] == "one.ts"


@pytest.mark.parametrize("path", ["index.ts", "new.ts"])
def test_uncommitted_work_is_refused(world, path):
    folder = write_files(world.checkout(), {path: extension(["draft"])})
    world.git(folder, "config", "status.showUntrackedFiles", "no")
    said = world.refusal(folder)
    assert "not committed" in said
    assert path in said


def test_a_commit_must_be_on_a_branch_of_the_remote(world):
    folder = world.checkout()
    source = world.github.find("Alice/demo")
    first, second = source.resolve(), commit(world, folder, {"a.md": "A"})
    offline = ("--dry-run", "--offline", "--owner", "alice")
    assert "git push" in world.refusal(folder)
    assert "git push" in world.refusal(folder, *offline)
    world.git(folder, "push", "origin", "HEAD:topic")
    assert second[:12] in world.publish(folder, *offline).out
    source.git.run("update-ref", "-d", "refs/heads/topic")
    assert "git push" in world.refusal(folder)
    world.git(folder, "push", "origin", "HEAD:main")
    world.git(folder, "checkout", "--detach", first)
    world.publish(folder)
    assert world.proposed()["versions"][0]["commit"] == first


def test_the_commit_is_checked_and_not_the_working_files(world):
    folder = world.checkout(world.files(dependencies={"left": "1"}))
    world.git(folder, "update-index", "--assume-unchanged", "package.json")
    write_files(folder, world.files())
    assert "`dependencies` lists left" in world.refusal(folder)


@pytest.mark.parametrize("remote", [None, "https://git.example.invalid/team/demo"])
def test_a_checkout_from_elsewhere_is_not_uploaded(world, remote):
    folder = world.checkout()
    world.git(folder, "remote", *(["set-url", "origin", remote] if remote else ["rm", "origin"]))
    assert "no remote on github.com" in world.refusal(folder)


@pytest.mark.parametrize("ignored", ["dist", "other"])
def test_an_untracked_build_folder_is_uploaded(world, ignored):
    folder = world.checkout({".gitignore": ignored})
    said = world.publish(write_files(folder / "dist", world.files())).err
    assert ("git does not track dist" in said) == (ignored == "other")
    assert world.proposed()["repository"] == "https://github.com/Alice/demo-dist"


def test_an_entry_cannot_move(world):
    world.list_entry("alice/demo", repository="https://github.com/Alice/first")
    assert "published from Alice/first, not from Alice/demo" in world.refusal(world.checkout())


def test_a_new_version_keeps_what_was_edited_in_the_registry(world):
    folder = world.checkout(world.files(description="First", keywords=["a"]))
    world.publish(folder)
    edited = {"$schema": "../entry.json"} | world.proposed() | {"description": "改写"}
    edited["versions"][0]["yanked"] = {"reason": "Broken"}
    world.merge()
    world.registry.change({"extensions/alice/demo.json": json.dumps(edited)})
    assert "was yanked" in world.refusal(folder)
    changes = {"description": "Second", "keywords": ["b"], "homepage": "https://a.test"}
    head = commit(world, folder, world.files("1.1.0", **changes))
    world.git(folder, "push", "origin", "HEAD")
    world.publish(folder)
    versions = [{"version": "1.1.0", "commit": head}, *edited["versions"]]
    entry = world.proposed()
    assert entry == edited | changes | {"description": "改写", "versions": versions}
    assert list(entry) == [*list(edited)[:-1], "homepage", "versions"]


def test_a_work_tree_of_a_shallow_clone_at_an_odd_path(world, box):
    source = world.github.repository("Alice/demo", {"first": "First"})
    head = source.git.commit({f"pkg/{path}": text for path, text in world.files().items()})
    world.git(box.root, "clone", "--depth=1", source.git.github_url, "clone")
    world.git(box.root / "clone", "worktree", "add", "--detach", "../$HOME 100%41 @工具")
    world.publish(box.root / "$HOME 100%41 @工具" / "pkg", "--name", "a--b")
    assert world.proposed("alice/a--b")["versions"][0]["commit"] == head


@pytest.mark.parametrize("state", ["no remote", "uncommitted"])
def test_a_broken_rule_is_reported_before_the_checkouts_state(world, state):
    folder = world.checkout(world.files(dependencies={"left": "1"}))
    if state == "no remote":
        world.git(folder, "remote", "rm", "origin")
    else:
        write_files(folder, {"new.md": "New"})
    said = world.refusal(cwd=folder)
    assert "`dependencies` lists left" in said
    assert "`pipkg publish --bundle`" in said


@pytest.mark.parametrize("subdir", ["", "pkg/"])
def test_what_is_no_part_of_the_package_need_not_be_committed(world, box, subdir):
    files = world.files(files={"说明.md": "Read me"})
    folder = world.checkout({subdir + path: text for path, text in files.items()}) / subdir
    box.pipkg("pack", cwd=folder)
    write_files(folder, {"node_modules/left/index.js": ""})
    assert "demo-1.0.0.tgz" not in world.publish("--json", cwd=folder).json["files"]
    write_files(folder, {"other.tgz": "Part of it"})
    assert f"?? {subdir}other.tgz" in world.refusal(cwd=folder)


def test_the_description_follows_package_json_in_whatever_order_versions_are_listed(world):
    folder = world.checkout(world.files("1.0.0", description="First"))
    commits = {"1.0.0": world.git(folder, "rev-parse", "HEAD")}
    commits["1.1.0"] = commit(world, folder, world.files("1.1.0", description="Second"))
    world.list_entry(
        "alice/demo",
        description="Second",
        versions=[{"version": version, "commit": sha} for version, sha in commits.items()],
    )
    commit(world, folder, world.files("1.2.0", description="Third"))
    world.git(folder, "push", "origin", "HEAD")
    world.publish(folder)
    assert world.proposed()["description"] == "Third"
