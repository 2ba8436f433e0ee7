import pytest

from pipkg.registry.changes import check_change
from tests.registry.helpers import COMMIT, entry, yanked

OTHER = "2" * 40
TWO = entry(versions={"1.1.0": OTHER, "1.0.0": COMMIT})


def check(before, after, author="alice", id="alice/demo", original=None):
    is_member, entry_of = {"acme"}.__contains__, {"bob/demo": original}.get
    return check_change(id, before, after, author, is_member=is_member, entry_of=entry_of)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, entry()),
        (entry(), TWO),
        (TWO, TWO | {"versions": TWO["versions"][::-1]}),
        (TWO, yanked(TWO, "1.0.0")),
        (entry(), entry(owners=["bob"], license="ISC", name="Other")),
    ],
)
def test_an_owner_may(before, after):
    assert check(before, after, author="Alice") == []


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (entry(), None, "cannot be removed or renamed"),
        (None, entry(owners=["bob"]), "must include the author"),
        (entry(owners=["bob"]), entry(), "not one of the entry's owners (bob)"),
        (entry(), entry(repository="https://github.com/alice/new"), "`repository` cannot change"),
        (entry(), entry(subdir="src"), "`subdir` cannot change"),
        (TWO, entry(), "1.1.0 cannot be removed"),
        (entry(), entry(versions={"1.0.0": OTHER}), "`commit` of published version 1.0.0"),
        (entry(), entry() | {"versions": [TWO["versions"][1] | {"publishedAt": "2026"}]}, "At`"),
        (yanked(TWO, "1.0.0"), TWO, "cannot be undone"),
        (yanked(TWO, "1.0.0"), yanked(TWO, "1.0.0", "Nothing much"), "or reworded"),
    ],
)
def test_nobody_may(before, after, said):
    [problem] = check(before, after)
    assert said in problem


def test_a_namespace_is_ones_own_or_an_organisations():
    assert check(None, entry(), id="acme/demo") == []
    assert "cannot add an entry under bob/" in check(None, entry(), id="bob/demo")[0]


@pytest.mark.parametrize(
    ("original", "licence", "said"),
    [
        (yanked(entry(), "1.0.0"), "Proprietary", None),
        (entry(license="GPL-3.0-only"), "GPL-3.0-only", None),
        (entry(license="GPL-3.0-only"), "GPL-3.0-or-later", "must keep its licence"),
        (entry(license="MPL-2.0"), "MIT", "must keep its licence"),
        (entry(license="GPL-3.0"), "GPL-3.0", "not one that allows a fork"),
        (entry(versions={"2": COMMIT}), "MIT", "does not have"),
        (None, "MIT", "not in the registry"),
    ],
)
def test_a_fork_answers_to_its_original(original, licence, said):
    fork = entry(license=licence, forkOf={"id": "bob/demo", "version": "1.0.0"})
    for before in (None, fork):
        problems = check(before, fork, original=original)
        assert [said in problem for problem in problems] == ([True] if said else [])
