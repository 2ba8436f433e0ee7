"""From an empty folder to a package that Pi loads, through a registry, and on to its yank."""

import json

from tests.support.server import Reply


def test_the_whole_loop(box, github, server):
    registry_files, site, package = (box.root / name for name in ("registry", "site", "greeter"))
    box.run("registry-ci", "init", registry_files, "--repository", "acme/registry")
    paths = (path for path in registry_files.rglob("*") if path.is_file())
    files = {path.relative_to(registry_files).as_posix(): path.read_bytes() for path in paths}
    github.repository("acme/registry", files)
    index = server.reply("/index.json", lambda _: Reply((site / "index.json").read_bytes()))
    box.env["PIPKG_REGISTRY"] = index
    author = {"GITHUB_TOKEN": github.user("alice")}
    github.fork_delay = 2

    def build():
        box.run("registry-ci", "build", github.checkout("acme/registry"), "--out", site)

    def propose_and_merge(*command):
        address = box.pipkg(*command, "-y", env=author).out.strip()
        pull = github.pulls[-1]
        assert (address, pull.state) == (pull.url, "open")
        job = github.actions(pull)
        box.run("registry-ci", "github", cwd=job.workspace, env=job.env)
        assert "alice/greeter" in pull.comments[0].body
        github.merge(pull)
        build()

    def installed():
        return [(each["name"], each["version"]) for each in box.pipkg("list", "--json").json]

    build()
    box.pipkg("init", package)
    propose_and_merge("publish", package)
    assert "alice/greeter" in box.pipkg("search", "greeter", "--from", "registry").out
    box.pipkg("install", "registry:alice/greeter")
    assert installed() == [("alice/greeter", "0.1.0")]
    assert "greeter" in box.pi().commands

    manifest, code = package / "package.json", package / "index.ts"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"version": "0.2.0"}))
    code.write_text(code.read_text().replace('registerCommand("greeter"', 'registerCommand("hail"'))
    propose_and_merge("publish", package)
    box.pipkg("update", "-y")
    assert installed() == [("alice/greeter", "0.2.0")]
    assert {"greeter", "hail"} & set(box.pi().commands) == {"hail"}
    box.pipkg("audit")

    propose_and_merge("yank", "alice/greeter@0.2.0", "--reason", "It greets the wrong people")
    assert "It greets the wrong people" in str(box.pipkg("audit", code=1))
    assert "yanked" in box.pipkg("install", "registry:alice/greeter@0.2.0", code=1).err
