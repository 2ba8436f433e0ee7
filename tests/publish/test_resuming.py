"""Whichever call fails, the work ends as one pull request and nothing is made twice."""

import pytest

from pipkg.author.publish import api, proposal
from pipkg.author.publish.draft import Request
from pipkg.author.publish.release import plan_release
from pipkg.author.publish.yank import plan_yank
from pipkg.base.config import load_config
from pipkg.base.errors import Unavailable
from pipkg.base.progress import Progress

FOREVER = 1000


@pytest.fixture(autouse=True)
def _no_backoff(monkeypatch):
    monkeypatch.setattr(api, "FIRST_BACKOFF_SECONDS", 0)


def publish(folder):
    return plan_release(load_config(), Request(folder), Progress()).submit()[1]


def first_release(world, login):
    folder = world.folder(files={"logo.png": b"\x89PNG\0"})
    return lambda: publish(folder)


def yank(world, login):
    world.list_entry(f"{login}/demo")
    return lambda: plan_yank(load_config(), f"{login}/demo@0.9.0", "Bad", Progress()).submit()


def replacing_release(world, login):
    publish(world.folder("0.9.0"))
    folder = world.folder()
    return lambda: publish(folder)


def assert_done_once(world, login, submitted, source_commits):
    github = world.github
    assert [pull.url for pull in github.pulls if pull.author.login == login] == [submitted.url]
    (version,) = world.proposed(f"{login}/demo")["versions"]
    assert len(world.pull.head.branches) == 2
    owned = {name for name in github.repositories if name.startswith(f"{login}/")}
    if not source_commits:
        assert (owned, version["yanked"]) == ({f"{login}/registry"}, {"reason": "Bad"})
        return
    source = github.find(f"{login}/demo-dist")
    assert owned == {f"{login}/registry", source.name}
    assert (version, source.branches) == (
        {"version": "1.0.0", "commit": source.resolve()},
        ["main"],
    )
    assert source.git.run("rev-list", "--count", "--all") == str(source_commits)
    assert "pipkg-upload" in source.topics
    assert world.pull.title == f"Add {login}/demo 1.0.0"
    assert version["commit"] in world.pull.body


@pytest.mark.parametrize("trouble", ["outage", "lost reply"])
@pytest.mark.parametrize(
    ("prepare", "commits"), [(first_release, 2), (replacing_release, 3), (yank, 0)]
)
def test_a_failure_at_every_call(world, prepare, commits, trouble):
    """An outage that starts after one call's effect is also one that starts before the next's."""
    github = world.github
    world.sign_in("rehearsal")
    command = prepare(world, "rehearsal")
    start = len(github.requests)
    command()
    methods = [request.method for request in github.requests[start:]]
    assert len(methods) > 10
    for position, method in enumerate(methods, 1):
        # A read leaves no new state, so trying each read in one way is enough.
        if method == "GET" and (trouble == "lost reply" or prepare is replacing_release):
            continue
        login = f"user{position}"
        world.sign_in(login)
        command = prepare(world, login)
        github.fail(position, status=None, after=True)
        if trouble == "outage":
            github.fail(position + 1, times=FOREVER)
            with pytest.raises(Unavailable, match="no usable answer"):
                command()
            github.faults.clear()
        assert_done_once(world, login, command(), commits)
        assert not any(fault.times for fault in github.faults)


def test_running_it_again_writes_nothing_new(world):
    address = world.publish(world.folder()).out
    tip, start = world.pull.head_sha, len(world.github.calls)
    world.list_entry("bob/tool")
    assert world.publish(world.folder()).out == address
    calls = zip(world.github.calls[start:], world.github.requests[start:], strict=True)
    assert [name for name, request in calls if request.method != "GET"] == ["repos/create-fork"]
    assert world.pull.head_sha == tip


def test_an_outage_says_to_run_it_again(world):
    world.github.fail("pulls/create", times=FOREVER)
    assert "run the same command again" in world.publish(world.folder(), code=1).err


def test_a_fork_that_never_arrives(world, monkeypatch):
    monkeypatch.setattr(proposal, "FORK_PATIENCE_SECONDS", 0)
    world.github.fork_delay = FOREVER
    with pytest.raises(Unavailable, match="Alice/registry still has no main branch"):
        publish(world.folder())
