import json
import os
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipkg.scope import entries, settings
from tests.support.builders import package, write_files
from tests.support.scenes import OFF

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


@pytest.fixture
def demo(box):
    return write_files(box.project / "demo", package("demo"))


@given(
    st.dictionaries(st.text() | st.just("packages"), values, max_size=5),
    st.lists(st.text(), max_size=3),
    st.sampled_from([None, 0, 2, 4, "\t"]),
    st.booleans(),
)
def test_only_packages_is_rewritten(document, packages, indent, escaped):
    before = json.dumps(document, indent=indent, ensure_ascii=escaped).encode()
    after = json.loads(settings.with_entries(before, packages))
    assert list(after.items()) == list((document | {"packages": packages}).items())


@given(
    st.dictionaries(st.sampled_from([*OFF, "note"]), st.lists(st.text(), max_size=2)), st.booleans()
)
def test_switching_off_and_on_gives_the_entry_back(fields, plain):
    entry = "./pipkg/a" if plain else {"source": "./pipkg/a", **fields}
    off = entries.switched(entry, False)
    assert {kind: off[kind] for kind in OFF} == OFF
    if entries.is_enabled(entry):
        assert entries.switched(off, True) == entry


def test_every_other_byte_survives(box, demo):
    head = '\ufeff{\r\n\t"10": 1.0, "主题": "\\ud800", "big": 1e999,\r\n\t"packages": '
    tail = ',\r\n\r\n\t"z": {"packages": []}\r\n}'
    box.write_settings(head + '["npm:别的"]' + tail)
    box.pipkg("install", demo)
    packages = '[\r\n\t\t"npm:别的",\r\n\t\t"./pipkg/demo"\r\n\t]'
    assert box.settings_path().read_bytes().decode() == head + packages + tail


def test_filters_and_place_survive_disable_and_enable(box, demo):
    box.pipkg("install", demo)
    packages = ["./a", {"source": "./pipkg/demo", "skills": ["!x"], "mine": {"k": 1}}, "./z"]
    box.write_settings({"packages": packages})
    box.pipkg("disable", "demo")
    assert box.pi().commands == {}
    box.run("pi", "install", write_files(box.root / "other", package("other")))
    box.pipkg("enable", "demo")
    assert box.settings()["packages"][:3] == packages


@pytest.mark.parametrize("text", ["", " \n", "{}", '{"packages": null}'])
def test_an_empty_file_is_fine(box, demo, text):
    box.write_settings(text)
    box.pipkg("install", demo)
    assert box.settings() == {"packages": ["./pipkg/demo"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  "a": 1\n  "b": 2}', "line 3, column 3"),
        (b'{\n  // mine\n  "a": 1}', "line 2, column 3"),
        (b'{"a": NaN}', "NaN"),
        (b"[]", "not a JSON object"),
        (b'{"packages": {}}', "not a list"),
        (b'{"packages": [{"skills": []}]}', "entry 1"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"packages": [{"source": "a", "x": ' + b"[" * 500 + b"]" * 500 + b"}]}", "too deeply"),
        (b"{\n<<<<<<< HEAD\n=======\n>>>>>>> other\n}", "merge-conflict markers at line 2"),
    ],
    ids=range(10),
)
def test_a_broken_file_is_named_and_left_alone(box, demo, content, cause):
    box.write_settings(content)
    before = box.snapshot()
    assert cause in box.pipkg("install", demo, code=1).err
    assert box.snapshot() == before


def test_a_link_stays_a_link_and_a_mode_stays(box, demo):
    real = write_files(box.home / "dotfiles", {"pi.json": '{"theme": "dark"}'}) / "pi.json"
    real.chmod(0o600)
    box.agent.mkdir(parents=True)
    box.settings_path().symlink_to(real)
    box.pipkg("install", demo)
    assert box.settings_path().is_symlink()
    assert json.loads(real.read_text()) == {"theme": "dark", "packages": ["./pipkg/demo"]}
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_read_only_file_gets_the_entry_to_add(box, demo):
    box.write_settings({"theme": "dark"})
    box.settings_path().chmod(0o444)
    before = box.snapshot()
    assert 'add to `packages`: "./pipkg/demo"' in box.pipkg("install", demo, code=1).err
    assert box.snapshot() == before
    # Someone whose settings are generated adds the entry there, and pipkg does the rest.
    box.settings_path().unlink()
    box.write_settings({"packages": ["./pipkg/demo"]})
    box.settings_path().chmod(0o444)
    box.pipkg("install", demo)
    assert box.pi().commands == {"demo": "1.0.0"}


def test_pi_s_lock_is_waited_for_and_its_write_is_kept(box):
    box.write_settings({})
    lock = settings.lock_path(box.settings_path())
    lock.mkdir()
    writer = threading.Thread(
        target=settings.edit_entries, args=[box.settings_path(), lambda e: [*e, "ours"]]
    )
    writer.start()
    writer.join(0.3)
    assert writer.is_alive()
    box.write_settings({"packages": ["theirs"]})
    lock.rmdir()
    writer.join()
    assert (box.settings(), lock.exists()) == ({"packages": ["theirs", "ours"]}, False)


def test_a_stale_lock_is_taken_over_and_a_file_in_its_place_is_named(box, demo):
    box.write_settings({})
    lock = settings.lock_path(box.settings_path())
    lock.write_text("")
    before = box.snapshot()
    assert str(lock) in box.pipkg("install", demo, code=1).err
    assert box.snapshot() == before | {"home/.pi/agent/pipkg/.gitignore": b"*\n"}
    lock.unlink()
    lock.mkdir()
    os.utime(lock, (time.time() - 11,) * 2)
    box.pipkg("install", demo)
    assert not lock.exists()
