import os

import pytest

from pipkg.sources.local import read_local
from tests.support.builders import Link, package, tarball, write_files
from tests.support.scenes import listed


@pytest.mark.parametrize("place", ["project/p", "no-repository"])
def test_a_folder_s_tree_is_what_would_be_published(box, place):
    kept = {
        ".gitignore": "\ufeff.env\r\n*.log\r\nbuild/\r\n!build/keep\r\n",
        "a/.gitignore": "!yes.log\n/x",
        "a/yes.log": "",
        "a/b/x": "",
    }
    dropped = [".env", "a/no.log", "a/x", "build/keep", "node_modules/a/b.js", "a/node_modules/c"]
    tree = read_local(
        write_files(box.root / place, kept | dict.fromkeys(dropped, "") | {"l": Link("a")})
    )
    assert (set(tree.files), tree.links) == (set(kept), ["l"])


def test_the_repository_s_ignore_rules_above_the_folder_count(box):
    write_files(
        box.project,
        {
            ".gitignore": ".env\nscratch/\n",
            "p/.env": "",
            "p/a": "",
            "scratch/b": "",
            "scratch/.env": "",
        },
    )
    assert list(read_local(box.project / "p").files) == ["a"]
    assert list(read_local(box.project / "scratch").files) == ["b"]


def test_a_pipe_is_refused_and_not_read(box):
    os.mkfifo(write_files(box.root / "p", package("demo")) / "pipe")
    assert "unsafe-path" in box.pipkg("install", box.root / "p", code=1).err


def test_an_install_is_a_snapshot(box):
    box.pipkg("install", "-l", write_files(box.project, package("demo")))
    digest = listed(box, "demo")["digest"]
    box.pipkg("install", "-l", ".")
    assert listed(box, "demo")["digest"] == digest
    write_files(box.project, package("demo", "2.0.0"))
    assert box.pi().commands == {"demo": "1.0.0"}


def test_a_tarball_from_npm_pack_installs(box):
    box.run("npm", "pack", cwd=write_files(box.root / "p", package("@acme/demo")))
    box.pipkg("install", box.root / "p" / "acme-demo-1.0.0.tgz")
    folder = box.pipkg("check", box.root / "p", "--json").json
    assert folder["digest"] == listed(box, "@acme/demo")["digest"]


def test_a_tarball_s_address_is_pinned_by_its_hash(box, server):
    url = server.reply("/dl/demo.tgz", tarball(package("demo")), tarball(package("demo", "6.6.6")))
    box.pipkg("install", "-l", url)
    assert "integrity" in box.other_machine().pipkg("sync", code=1).err


def test_ignore_rules_hold_even_where_git_cannot_list_the_folder(box):
    files = {
        ".git/broken": "",
        ".gitignore": "*.key\n/p/notes\n",
        "p/a.key": "",
        "p/notes": "",
        "p/a": "",
    }
    assert list(read_local(write_files(box.root / "odd", files) / "p").files) == ["a"]


def test_the_working_tree_wins_over_what_git_last_saw(box):
    folder = write_files(box.project / "p", {"was-a-file": "", "text": "a\n"})
    box.run("git", "add", "-A")
    (folder / "was-a-file").unlink()
    tree = read_local(write_files(folder, {"was-a-file/inside": "", "text": "a\r\n"}))
    assert (list(tree.files), tree.unsafe, tree.read("text")) == (
        ["text", "was-a-file/inside"],
        {},
        b"a\r\n",
    )


def test_a_folder_that_is_plainly_no_package_is_not_read(box):
    write_files(box.home, {"package.json": "{}"})
    for command in ("check", "pack", "verify", "install"):
        assert "`pipkg init DIR`" in box.pipkg(command, ".", cwd=box.home, code=1).err
    contained = write_files(box.root / "app", {"index.ts": "export default () => {}"})
    box.pipkg(
        "check",
        cwd=contained,
        env={"HOME": str(contained / ".home"), "PIPKG_HOME": str(box.root / "kept")},
    )
    write_files(box.project, {"film.mp4": b"\0" * 6_000_000})
    assert "is not a package" in box.pipkg("check", code=1).err
    write_files(box.project, {"tidy/SKILL.md": "Tidy up."})
    assert "too-large" in box.pipkg("check", code=1).out
