"""Broken downloads and oversized input, each under a cap on memory and processor time."""

import gzip
import itertools
import json
import resource
import tarfile
import threading

import pytest

from pipkg.base import http
from pipkg.base.errors import Unavailable
from tests.support.builders import integrity, package, tarball, write_files
from tests.support.scenes import stored_trees
from tests.support.server import Reply, ScriptedServer

MB = 1024**2
GOOD = tarball(package("demo"))


def refusal(box, *args, env=None):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (512 * MB,) * 2)
        # Far above the need: it tells an end from no end, and measures nothing.
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    process = box.start("pipkg", *args, env=env, preexec_fn=cap)
    _, err = process.communicate()
    assert (process.returncode, "Traceback" in err, "hint:" in err) == (1, False, True), err
    assert (stored_trees(box), box.snapshot()) == ([], {})
    return err


def serve(server, reply):
    dist = {"tarball": server.reply("/x.tgz", reply), "integrity": integrity(GOOD)}
    server.reply("/demo", {"versions": {"1.0.0": {"dist": dist}}})
    return {"npm_config_registry": server.url}


def header(name, size=0, type=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.size, member.type = size, type
    return member.tobuf(tarfile.GNU_FORMAT)


def gigabytes_after(start):
    return gzip.compress(start) + gzip.compress(bytes(16 * MB)) * 256


ARCHIVES = {
    "one huge file": (lambda: gigabytes_after(header("package/a", 4096 * MB)), "too-large"),
    "a huge stray file": (lambda: gigabytes_after(header("stray", 4096 * MB)), "besides its files"),
    "a huge header": (lambda: gigabytes_after(header("x", 4096 * MB, tarfile.XHDTYPE)), "headers"),
    "a million files": (
        lambda: gzip.compress(b"".join(header(f"package/{n}") for n in range(25_000))) * 40,
        "too-many-files",
    ),
    "a million repeats": (lambda: gzip.compress(header("package/a") * 10_000) * 100, "entries"),
    "a million folders": (
        lambda: gzip.compress(header("package/a", 0, tarfile.DIRTYPE) * 10_000) * 100,
        "besides",
    ),
    "chained names": (
        lambda: gzip.compress(header("x", 0, tarfile.GNUTYPE_LONGNAME) * 10_000),
        "tarball",
    ),
}


@pytest.mark.parametrize("kind", ARCHIVES)
def test_an_archive_bomb(box, kind):
    build, cause = ARCHIVES[kind]
    path = write_files(box.root, {"x.tgz": build()}) / "x.tgz"
    assert cause in refusal(box, "install", path, "--allow=too-large,too-many-files")


def test_a_git_tree_that_repeats_itself_a_billion_times(box, git):
    repository = git.repository("acme/bomb")
    entry = "100644 blob " + repository.run("hash-object", "-w", "--stdin")
    for _ in range(9):
        listing = "".join(f"{entry}\t{name}\n" for name in range(10))
        entry = "040000 tree " + repository.run("mktree", input=listing.encode())
    repository.run(
        "update-ref", "refs/heads/main", repository.run("commit-tree", "-m", "x", entry[-40:])
    )
    assert "too many files" in refusal(box, "install", repository.url)


def test_a_git_tree_whose_names_lead_out(box, git):
    repository = git.repository("acme/escape")
    repository.commit(package("demo"))
    inner = repository.run("rev-parse", "main^{tree}")
    tree = repository.run(
        "mktree", input=f"{repository.run('ls-tree', 'main')}\n040000 tree {inner}\t..\n".encode()
    )
    repository.run("update-ref", "refs/heads/main", repository.run("commit-tree", "-m", "x", tree))
    assert "leaves the package" in refusal(box, "install", repository.url)


def endless(request):
    return Reply(itertools.repeat(b" " * MB))


DOCUMENTS = {
    "endless": endless,
    "a page": "<html>Sign in</html>",
    "deep": '{"schemaVersion": 1, "extensions": [' + "[" * 200_000,
    "deep inside": '{"versions": {"1.0.0": ' + "[" * 200_000 + "]" * 200_000 + "}}",
    "compressed": lambda _: Reply(
        gzip.compress(bytes(200 * MB), 1), headers={"Content-Encoding": "gzip"}
    ),
    "many items": lambda _: '{"schemaVersion": 1, "extensions": [' + "0," * 15_000_000 + "0]}",
    "many versions": lambda _: json.dumps(
        {"versions": dict.fromkeys(map("1.0.{}".format, range(60_000)), 0)}
    ),
}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_a_bad_packument_or_index(box, server, kind):
    env = {
        "npm_config_registry": server.url,
        "PIPKG_REGISTRY": server.reply("/demo", DOCUMENTS[kind]),
    }
    refusal(box, "install", "npm:demo", env=env)
    refusal(box, "install", "registry:acme/demo", env=env)


def truncated(request):
    return Reply(iter([GOOD[:100]]), headers={"Content-Length": str(len(GOOD))})


DOWNLOADS = {
    "truncated": truncated,
    "endless": endless,
    "a page": "<html>",
    "other bytes": tarball(package("demo", "6.6.6")),
    "429": Reply(status=429, headers={"Retry-After": "0"}),
    "503": Reply(status=503),
}


@pytest.mark.parametrize("kind", DOWNLOADS)
def test_a_bad_download_leaves_nothing_and_the_next_one_works(box, server, kind):
    refusal(box, "install", "npm:demo", env=serve(server, DOWNLOADS[kind]))
    box.pipkg("install", "npm:demo", env=serve(server, GOOD))


def test_what_another_host_sends_after_a_redirect_is_verified_too(box, server):
    with ScriptedServer() as other:
        address = other.reply("/y.tgz", DOWNLOADS["other bytes"], GOOD)
        env = serve(server, Reply(status=302, headers={"Location": address}))
        refusal(box, "install", "npm:demo", env=env)
        box.pipkg("install", "npm:demo", env=env)
    assert box.pi().commands == {"demo": "1.0.0"}


@pytest.mark.parametrize("kind", ["truncated", "a page", "429", "503"])
def test_a_bad_answer_from_a_git_server(box, git, server, kind):
    repository = git.repository("acme/demo")
    repository.commit(package("demo"))
    source = f"{server.url}/acme/demo"
    server.reply("/acme/demo/info/refs", git.respond)
    server.reply("/acme/demo/git-upload-pack", DOWNLOADS[kind])
    refusal(box, "install", source)
    server.reply("/acme/demo/git-upload-pack", git.respond)
    box.pipkg("install", source)


def test_a_truncated_download_is_tried_again(box, server):
    env = serve(server, GOOD)
    server.reply("/x.tgz", truncated, Reply(status=429), GOOD)
    box.pipkg("install", "npm:demo", env=env)


@pytest.mark.parametrize(("pause", "cause"), [(5, "no answer"), (0.02, "too slow")])
def test_a_stalled_or_trickling_download_ends(box, server, monkeypatch, pause, cause):
    over = threading.Event()

    def drip():
        while not over.wait(pause):
            yield b"x"

    monkeypatch.setattr(http, "STALL_SECONDS", 0.5)
    with pytest.raises(Unavailable, match=cause):
        http.Http(box.tmp).request(server.reply("/x", lambda _: Reply(drip())), MB)
    over.set()


@pytest.mark.parametrize(
    "wanted", [">=1 " * 400, "1" * 1500, "1.0.0-" + "a." * 400 + " - x"], ids=range(3)
)
def test_a_pathological_range(box, server, wanted):
    refusal(box, "install", f"npm:demo@{wanted}>9", env=serve(server, GOOD))
