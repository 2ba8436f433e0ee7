import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipkg.base.config import load_config
from pipkg.base.errors import PipkgError
from pipkg.deps.model import Dependency
from pipkg.manage.plan import Drop, Hide, Plan, Put, Switch
from pipkg.scope import entries
from pipkg.scope.lockfile import Locked, format_lockfile, parse_lockfile
from pipkg.scope.scope import Scope
from pipkg.scope.state import State
from tests.support.builders import write_files

DIGEST = "tree1-" + "0" * 64
names = st.sampled_from(["a", "b.c", "@s/d", "alice/e"])
packages = st.dictionaries(
    names,
    st.builds(
        Locked,
        source=st.text().map("npm:".__add__),
        version=st.none() | st.text() | st.text('\x7f\x00"\\/\u2028😀'),
        allow=st.lists(st.text(), max_size=2),
        digest=st.just(DIGEST),
        dependencies=st.dictionaries(
            st.text(), st.builds(Dependency, version=st.text()), max_size=2
        ),
    ),
)


@pytest.fixture
def scope(box):
    return Scope("project", box.project / ".pi")


@given(packages)
def test_a_lockfile_reads_back_whatever_its_text_and_order(scope, locked):
    data = format_lockfile(locked, scope)
    assert data == format_lockfile(dict(reversed(locked.items())), scope)
    assert parse_lockfile(data.decode(), scope) == locked
    assert parse_lockfile(data.decode().replace("\n", "\r\n\r\n"), scope) == locked


@given(packages, st.integers(0, 400), st.integers(0, 9), st.text('[]{}="\\.,~/\n a1\0'))
def test_a_damaged_lockfile_is_read_or_refused_in_words(scope, locked, start, length, noise):
    text = format_lockfile(locked, scope).decode()
    with contextlib.suppress(PipkgError):
        read = parse_lockfile(text[:start] + noise + text[start + length :], scope)
        assert all(scope.link(name).parent == scope.links for name in read)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version = 2", "format version 2"),
        (f'version = 1\n[package."../x"]\nsource = "npm:x"\ndigest = "{DIGEST}"', "invalid"),
        ('version = 1\n[package.x]\nsource = "npm:x"\ndigest = "../../x"', "digest"),
        (
            f'version = 1\n[package.x]\nsource = "git:a.b/c/d"\ndigest = "{DIGEST}"\ncommit = "-x"',
            "commit",
        ),
        ("version = 1\n<<<<<<< HEAD\n", "merge-conflict markers at line 2"),
        ("a = " + "[" * 50_000, "nested too deeply"),
        ("a." * 500_000 + "a = 1", "nested too deeply"),
    ],
    ids=range(7),
)
def test_a_bad_lockfile_is_refused_with_its_cause(scope, text, cause):
    with pytest.raises(PipkgError, match=cause):
        parse_lockfile(text, scope)


steps = st.one_of(
    st.builds(
        Put,
        st.just("install"),
        names,
        st.just(Locked(source="npm:x", digest=DIGEST)),
        st.just("target"),
        enabled=st.none() | st.booleans(),
        takes_over=st.lists(st.just("npm:taken"), max_size=1),
    ),
    st.builds(Drop, names, st.none()),
    st.builds(Switch, names, st.booleans()),
    st.builds(Hide, names, st.booleans()),
)
FOREIGN = ["npm:one", {"source": "./two", "skills": []}, "git:a.b/c/d"]


@given(
    st.lists(st.lists(steps, unique_by=lambda step: step.name), max_size=5),
    st.permutations([*FOREIGN, "npm:taken"]),
)
def test_plans_can_be_repeated_and_leave_other_entries_alone(scope, plans, start):
    state = State(scope, {}, start)
    for plan in (Plan.of(scope, each) for each in plans):
        state = plan.outcome(state)
        again = plan.outcome(state)
        assert (again.packages, again.entries) == (state.packages, state.entries)
        assert [e for e in state.entries if e in FOREIGN] == [e for e in start if e in FOREIGN]
        assert state.packages.keys() <= state.named.keys()
        links = list(filter(None, map(entries.link_of, state.entries)))
        assert len(links) == len(set(links))
        assert not links or links[-1] == entries.MASK


@pytest.mark.parametrize("text", ['min-age = "3d"', '\ufeff\r\n\tMIN_AGE = "72 H"\r\n'])
def test_the_configuration_is_read_as_people_save_it(box, text):
    write_files(box.pipkg_home, {"config.toml": text})
    assert load_config().min_age == 3 * 86400


@pytest.mark.parametrize(
    "text", ["waiver = false", "min-age = 3", 'waivers = "no"', "min-age = 3d"]
)
def test_a_mistake_in_the_configuration_is_never_passed_over(box, text):
    write_files(box.pipkg_home, {"config.toml": text})
    assert "config.toml" in box.pipkg("list", code=1).err


def test_the_home_may_not_overlap_a_scope_s_links(box):
    for home in (box.agent / "pipkg" / "home", box.project):
        assert "overlaps" in box.pipkg("list", env={"PIPKG_HOME": home}, code=1).err
