import json

from tests.support.builders import extension, package
from tests.support.scenes import listed, locked
from tests.support.server import Reply


def test_the_listed_commit_is_installed_and_not_the_branch(box, registry, git):
    commit = registry.publish("user/ext", {"index.ts": extension({"ext": "listed"})}, "1.0", "pi")
    git.repository("user/ext").commit({"pi/index.ts": extension({"ext": "later"})})
    box.pipkg("install", "--registry", "User/Ext")
    assert box.pi().commands == {"ext": "listed"}
    assert locked(box)["user/ext"] == {
        "source": "registry:user/ext",
        "subdir": "pi",
        "registry": registry.index_url,
        "repository": "https://github.com/user/ext",
        "version": "1.0",
        "commit": commit,
        "digest": listed(box, "user/ext")["digest"],
    }


def test_which_version_is_chosen(box, registry):
    def chosen(suffix=""):
        box.pipkg("install", "--registry", "user/ext" + suffix)
        return listed(box, "user/ext")["version"]

    registry.publish("user/ext", package("ext", "0.7.1-piwin.2"))
    assert chosen() == "0.7.1-piwin.2"
    for version in ("1.0.0", "1.1.0", "2.0.0-rc.1"):
        registry.publish("user/ext", package("ext", version))
    registry.yank("user/ext", "1.1.0", "It eats files")
    assert (chosen(), chosen("@2.0.0-rc.1")) == ("1.0.0", "2.0.0-rc.1")
    assert "It eats files" in box.pipkg("install", "--registry", "user/ext@1.1.0", code=1).err
    assert "`user/ext`" in box.pipkg("install", "--registry", "user/exd", code=1).err


def test_one_bad_item_spoils_only_itself_and_an_index_may_be_a_file(box, registry):
    registry.publish("user/ext", package("ext"))
    index = registry.index()
    short = {
        **index["extensions"][0],
        "id": "user/short",
        "versions": [{"version": "1", "commit": "abc"}],
    }
    local = {**index["extensions"][0], "id": "user/local", "repository": "file:///etc"}
    index["extensions"][:0] = [None, 5, {"id": "user/bad", "versions": "x"}, short, local]
    path = box.root / "index.json"
    path.write_text("\ufeff" + json.dumps(index))
    env = {"PIPKG_REGISTRY": path}
    box.pipkg("install", "-l", "registry:user/ext", env=env)
    assert "registry" not in locked(box, local=True)["user/ext"]
    for name in ("bad", "short", "local"):
        assert "maintainers" in box.pipkg("install", f"registry:user/{name}", env=env, code=1).err


def test_the_index_is_revalidated(box, registry):
    registry.publish("user/ext", package("ext"))
    for _ in range(2):
        box.pipkg("install", "registry:user/ext")
    assert [bool(request.headers["If-None-Match"]) for request in registry.requests] == [
        False,
        True,
    ]


def test_a_page_in_place_of_the_index_is_named(box, server):
    env = {"PIPKG_REGISTRY": server.reply("/index.json", Reply("<html>Sign in</html>"))}
    assert "not a registry index" in box.pipkg("install", "registry:a/b", env=env, code=1).err


def test_a_piwin_backend_is_explained(box, registry):
    registry.publish("user/backend", {"piwin.json": '{"sessionBackend": {}}', "dist/agent.mjs": ""})
    assert "piwin session backend" in box.pipkg("install", "registry:user/backend", code=1).err


def test_the_index_s_digest_is_verified(box, registry):
    registry.publish("user/ext", package("ext"))
    registry.release("user/ext", "1.0.0")["pipkg"] = {"digest": "tree1-" + "0" * 64}
    assert (
        "not the ones that were recorded" in box.pipkg("install", "registry:user/ext", code=1).err
    )
