"""The front page in a browser: search, filters, paging and the keyboard."""

import json
import random

import pytest
from playwright.sync_api import expect

from pipkg.registry.search import Query
from registry_ci.site.pages import PAGE_SIZE
from tests.site.entries import entry, index, numbered, version

CATALOGUE = index(
    entry("a/described", version(kinds=["skills"]), description="Wraps Git (and c++) nicely"),
    entry("b/tagged", version(compatibility="degraded"), keywords=["GitHub", "vcs"]),
    entry("c/git-tools", version(kinds=["extensions", "skills"]), description="For any vcs"),
    entry("d/git", version(compatibility="incompatible")),
    entry("e/named", version(kinds=["backend"]), name="GIT"),
    entry("f/cards", name="记忆闪卡", description="支持间隔重复，零外部依赖。"),
    entry("g/git", version(yanked="Broken")),
)
LISTED = ["a/described", "b/tagged", "c/git-tools", "d/git", "e/named", "f/cards"]


def expect_ids(page, ids):
    expect(page.locator("#cards .id")).to_have_text(ids)


@pytest.fixture
def front(site, page):
    site.build(CATALOGUE)
    page.goto(site.root)
    return page


def test_search_is_scored(front):
    for query, ids in {
        " GIT ": ["d/git", "e/named", "c/git-tools", "b/tagged", "a/described"],
        "git vcs": ["c/git-tools", "b/tagged"],
        "git absent": [],
        "闪卡": ["f/cards"],
        "间隔\u3000依赖": ["f/cards"],
        "(and c++)": ["a/described"],
        ".*": [],
        "b/": ["b/tagged"],
        "": LISTED,
    }.items():
        front.get_by_role("searchbox").fill(query)
        expect_ids(front, ids)


def test_the_page_ranks_as_the_command_line_does(site, page):
    pieces = [
        "git",
        "Git",
        "ＧＩＴ",
        "hub",
        "a",
        "闪卡",
        "记忆",
        "复习",
        "间隔重复",
        "，",
        " ",
        " ",
    ]
    chance = random.Random(1)

    def text(most):
        return "".join(chance.choices(pieces, k=chance.randint(1, most))).strip() or "hub"

    entries = [
        entry(
            f"o{n:02}/{chance.choice(['git', 'x'])}",
            name=text(2),
            description=text(9),
            keywords=[text(2)],
        )
        for n in range(40)
    ]
    site.build(index(*entries))
    page.goto(site.root)
    for words in (text(4) for _ in range(30)):
        score = Query(words).score
        scored = [
            (-score(e["id"], e["name"], e["keywords"], e["description"]), e["id"]) for e in entries
        ]
        page.get_by_role("searchbox").fill(words)
        expect_ids(page, [id for points, id in sorted(scored) if points])


def test_a_result_is_its_listed_card_with_the_match_marked(front):
    listed = front.locator(".card").nth(2).inner_text()
    front.get_by_role("searchbox").fill("ANY vcs")
    expect(front.locator("mark")).to_have_text(["any", "vcs"])
    assert front.locator(".card").inner_text() == listed


def test_the_list_waits_for_half_typed_pinyin(front):
    front.get_by_role("searchbox").focus()
    keyboard = front.context.new_cdp_session(front)
    typed = {"text": "shanka", "selectionStart": 6, "selectionEnd": 6}
    keyboard.send("Input.imeSetComposition", typed)
    expect(front.get_by_role("searchbox")).to_have_value("shanka")
    expect_ids(front, LISTED)
    keyboard.send("Input.insertText", {"text": "闪卡"})
    expect_ids(front, ["f/cards"])


def test_search_and_filters_live_in_the_address(site, front):
    front.get_by_role("searchbox").fill("git")
    front.get_by_label("Extension").check()
    expect_ids(front, ["d/git", "c/git-tools", "b/tagged"])
    expect(front.locator("label", has_text="Skills")).to_have_text("Skills 2")
    front.get_by_label("Best in a terminal").check()
    expect(front).to_have_url(f"{site.root}?q=git&kind=extensions&compatibility=degraded")
    front.reload()
    expect_ids(front, ["b/tagged"])
    front.locator("#cards a").click()
    expect(front).to_have_url(site.page_of("b/tagged"))
    front.go_back()
    expect_ids(front, ["b/tagged"])
    expect(front.get_by_label("Extension")).to_be_checked()
    expect(front.locator("#summary")).to_have_text("1 of 6 packages")


def test_no_match_offers_a_way_back(site, front):
    front.goto(f"{site.root}?q=absent&kind=skills&compatibility=nonsense")
    expect(front.get_by_role("radio", name="Any 0")).to_be_checked()
    front.get_by_role("button", name="Show all packages").click()
    expect_ids(front, LISTED)
    expect(front).to_have_url(site.root)


def test_by_keyboard_alone(site, front):
    front.keyboard.type("/git vcs")
    for key in ("ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        front.keyboard.press(key)
    front.wait_for_url(site.page_of("c/git-tools"))
    front.keyboard.type("/d/\n")
    front.wait_for_url("**/index.html?q=d%2F")
    for key in ("/", "Backspace", "Tab", "ArrowDown", "ArrowDown"):
        front.keyboard.press(key)
    expect_ids(front, ["a/described", "c/git-tools"])


def test_a_long_result_comes_in_parts_and_back_keeps_them(site, page):
    site.build(index(*numbered(PAGE_SIZE + 2)))
    page.goto(f"{site.root}browse/2.html?q=tool")
    expect(page.locator(".card")).to_have_count(PAGE_SIZE)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#more")).to_be_hidden()
    page.keyboard.press("Enter")
    page.wait_for_url(site.page_of(f"alice/tool-{PAGE_SIZE:03}"))
    page.go_back()
    expect(page.locator(".card")).to_have_count(PAGE_SIZE + 2)


def test_without_javascript_every_package_can_be_reached(site, new_page):
    site.build(index(*numbered(PAGE_SIZE + 1)))
    page = new_page(java_script_enabled=False)
    page.goto(site.root)
    expect(page.locator("#search")).to_be_hidden()
    page.get_by_role("link", name="Next").click()
    page.wait_for_url("**/browse/2.html")
    page.locator("#cards a").click()
    expect(page.locator("#install code").first).to_contain_text("PIPKG_REGISTRY='INDEX_URL'")
    assert "Replace INDEX_URL" in page.locator("#install").inner_text()
    expect(page.get_by_role("button")).to_have_count(0)


def test_search_works_in_a_page_opened_from_disk(site, front):
    front.goto(f"{site.folder.as_uri()}/index.html?q=闪卡")
    expect_ids(front, ["f/cards"])


def test_missing_search_data_is_reported(site, page, faults):
    site.build(CATALOGUE)
    (site.folder / "assets/cards.js").unlink()
    page.goto(f"{site.root}?q=git")
    expect(page.locator("#summary")).to_contain_text("Search could not be loaded")
    assert "404" in faults.pop()


def test_an_empty_registry_invites_the_first_package(site, page):
    site.build(index())
    page.goto(site.root)
    expect(page.locator("#content")).to_contain_text("No packages yet")
    expect(page.get_by_role("searchbox")).to_have_count(0)


def test_real_entries(site, page, shared_data):
    files = sorted(shared_data.glob("piwin-registry/extensions/*/*.json"))
    site.build(
        index(*({"id": f"{f.parent.name}/{f.stem}", **json.loads(f.read_bytes())} for f in files))
    )
    page.goto(f"{site.root}?q=闪卡")
    expect_ids(page, ["mimimaster/piwin-knowledge", "mimimaster/piwin-study-space"])
    expect(page.locator("#filters")).to_have_count(0)


def test_a_phone_shows_every_filter_and_no_key(site, new_page):
    site.build(CATALOGUE)
    page = new_page(viewport={"width": 375, "height": 812})
    page.goto(site.root)
    for label in ("Extensions", "piwin backend", "degraded", "incompatible"):
        expect(page.get_by_label(label)).to_be_in_viewport(ratio=1)
    expect(page.locator("kbd")).to_be_hidden()
