"""What build_site leaves on disk."""

import re
from urllib.parse import urljoin, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipkg.base.errors import PipkgError
from pipkg.package.findings import RESOURCE_KINDS, Capability, Compatibility
from registry_ci.site import build_site, wording
from registry_ci.site.pages import PAGE_SIZE
from registry_ci.site.text import language, web_address
from tests.site.entries import entry, index, numbered, version


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def test_a_rebuild_equals_a_first_build(tmp_path):
    build_site(index(*numbered(PAGE_SIZE + 1), entry("bob/gone")), tmp_path / "rebuilt")
    for name in ("rebuilt", "fresh"):
        build_site(index(*numbered(2)), tmp_path / name)
    assert contents(tmp_path / "rebuilt") == contents(tmp_path / "fresh")


def test_a_rebuild_keeps_files_that_it_did_not_write(tmp_path):
    build_site(index(entry("bob/gone")), tmp_path)
    theirs = ["CNAME", "index.json", "assets/logo.png", "packages/bob/notes.html"]
    for path in theirs:
        (tmp_path / path).write_bytes(b"mine")
    build_site(index(), tmp_path)
    assert [contents(tmp_path)[path] for path in theirs] == [b"mine"] * 4
    assert not (tmp_path / "packages/bob/gone.html").exists()


def test_no_id_collides_with_the_sites_own_files(tmp_path):
    ids = ["assets/cards", "browse/2", "index/index", "packages/index", "a-b/c", "a/b-c"]
    build_site(index(*map(entry, ids)), tmp_path)
    files = contents(tmp_path)
    for id in ids:
        assert f"<title>{id} ".encode() in files[f"packages/{id}.html"]
    assert b"6 packages" in files["index.html"]


@pytest.mark.parametrize(
    "bad", [entry("../index"), entry("a/b\n"), entry("a/b", version("1; echo hello"))]
)
def test_an_invalid_id_or_version_is_refused_before_writing(tmp_path, bad):
    with pytest.raises(PipkgError, match="is not valid"):
        build_site(index(entry("a/a"), bad), tmp_path)
    assert contents(tmp_path) == {}


def test_every_link_inside_the_site_leads_to_a_file(tmp_path):
    forks = [
        entry("bob/fork", forkOf={"id": "alice/tool-000", "version": "1.0.0"}, keywords=["a/b"]),
        entry("bob/orphan", forkOf={"id": "nobody/here", "version": "1.0.0"}),
    ]
    build_site(index(*numbered(2 * PAGE_SIZE), *forks), tmp_path)
    files = {path: content for path, content in contents(tmp_path).items() if content}
    targets = {
        urlsplit(urljoin(f"/sub/{path}", link)).path.removeprefix("/sub/")
        for path, content in files.items()
        if path.endswith(".html")
        for link in re.findall(r'(?:href|src|action)="(?!https:)([^"]*)"', content.decode())
    }
    assert targets == {*files, "index.json"} - {"assets/search.svg"}


def test_the_search_data_changes_address_with_its_content(tmp_path):
    addresses = set()
    for count in (1, 2):
        build_site(index(*numbered(count)), tmp_path)
        addresses.add(re.search(rb"cards\.js\?v=\w+", contents(tmp_path)["index.html"])[0])
    assert len(addresses) == 2


@pytest.mark.parametrize(
    ("published", "shown"),
    [("2026-09-20T23:30:00-02:00", [b"2026-09-21"]), ("foo 1", []), (20260920, [])],
)
def test_only_a_readable_date_is_shown(tmp_path, published, shown):
    build_site(index(entry("a/b", version() | {"publishedAt": published})), tmp_path)
    page = contents(tmp_path)["packages/a/b.html"]
    assert re.findall(rb"<time>(.*?)</time>", page) == [*shown, b"2026-10-01"]


def test_every_term_of_the_index_has_plain_words():
    assert set(wording.CAPABILITIES) == set(Capability.__args__)
    assert set(wording.COMPATIBILITY) == set(Compatibility.__args__)
    assert set(wording.KINDS) > set(RESOURCE_KINDS)


@pytest.mark.parametrize(
    ("text", "tag"),
    [("git", "en"), ("用 git 提交", "zh"), ("変更を保存", "ja"), ("저장", "ko"), ("été", "")],
)
def test_language(text, tag):
    assert language(text) == tag


@given(st.text(st.characters()))
def test_an_address_needs_no_more_than_single_quotes_in_a_shell(text):
    assert re.fullmatch(r"https://[\w/:?#\[\]@&=+,;%.~-]*", web_address(f"https://{text}"), re.A)
