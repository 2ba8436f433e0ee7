import os
import signal
import sys
import time

import pytest

from pipkg.base.concurrency import each, in_halves

if sys.platform != "linux":
    pytest.skip("only Linux uses a second process", allow_module_level=True)

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded")
WEIGHTS = {"a": 9, "b": 1, "c": 4, "d": 4}


def where(items):
    return items, os.getpid()


@pytest.fixture
def forks(monkeypatch):
    """The test runner has threads of its own, which would forbid it."""
    monkeypatch.setattr("threading.active_count", lambda: 1)
    if len(cores := os.sched_getaffinity(0)) < 2:
        pytest.skip("there is no second core")
    yield
    assert os.sched_getaffinity(0) == cores


def test_halves_of_equal_weight_go_to_two_processes(forks):
    (first, here), (second, there) = in_halves(where, WEIGHTS, least=9)
    assert (first, second) == (["a"], ["b", "c", "d"])
    assert here == os.getpid() != there


@pytest.mark.parametrize("weights", [WEIGHTS, {"a": 100}, {}])
def test_light_or_lopsided_work_stays_whole(forks, weights):
    assert in_halves(where, weights, least=10) == [(list(weights), os.getpid())]


def test_a_half_is_not_split_again(forks):
    nested = in_halves(lambda _: in_halves(len, WEIGHTS, least=1), WEIGHTS, least=1)
    assert nested == [[4], [4]]


def test_a_process_with_threads_is_not_copied():
    results = each(lambda _: in_halves(where, WEIGHTS, least=1), range(2))
    assert results == [[(list(WEIGHTS), os.getpid())]] * 2


def test_the_half_of_a_killed_copy_is_done_again(forks):
    here = os.getpid()

    def work(items):
        if os.getpid() != here:
            os.kill(os.getpid(), signal.SIGKILL)
        return items

    assert in_halves(work, WEIGHTS, least=1) == [["a"], ["b", "c", "d"]]


def test_an_error_in_the_copy_is_raised_here(forks):
    with pytest.raises(ValueError, match="not in list"):
        in_halves(lambda items: items.index("a"), WEIGHTS, least=1)


def test_both_halves_are_done_if_no_process_can_start(forks, monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert in_halves(len, WEIGHTS, least=1) == [1, 3]


def test_ctrl_c_leaves_no_copy_behind(forks, monkeypatch):
    copies = []
    monkeypatch.setattr("pipkg.base.forking._move_apart", copies.append)

    def work(items):
        if "a" in items:
            raise KeyboardInterrupt
        time.sleep(3600)

    with pytest.raises(KeyboardInterrupt):
        in_halves(work, WEIGHTS, least=1)
    with pytest.raises(ProcessLookupError):
        os.kill(copies[0], 0)
