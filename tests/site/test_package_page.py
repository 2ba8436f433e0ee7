"""A package's page in a browser, and how every page treats an entry's text."""

import os
import sysconfig

import pytest
from playwright.sync_api import expect

from pipkg.base.config import DEFAULT_REGISTRY
from scripts import toolchain
from tests.site.entries import entry, index, version
from tests.support.builders import package

INSTALL = "pipkg install registry:alice/tool"


@pytest.fixture
def visit(site, page):
    def build_and_open(*versions, registry=None, **fields):
        site.build(index(entry("alice/tool", *versions, **fields), **registry or {}))
        page.goto(site.page_of("alice/tool"))
        return page

    return build_and_open


def copy(page, name="Copy the command"):
    button = page.get_by_role("button", name=name, exact=True).last
    button.click()
    expect(button).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()").replace("\r\n", "\n")


@pytest.mark.parametrize(
    ("url", "setting"),
    [
        (DEFAULT_REGISTRY, None),
        ("https://acme.test/pi/index.json", "https://acme.test/pi/index.json"),
        ("https://me:secret@acme.test/index.json?key=secret", "https://acme.test/index.json"),
        ("https://acme.test/it's $x/index.json", "https://acme.test/it%27s%20%24x/index.json"),
    ],
)
def test_the_command_names_this_registry(visit, url, setting):
    prefix = f"PIPKG_REGISTRY='{setting}' \\\n  " if setting else ""
    assert copy(visit(registry={"url": url})) == prefix + INSTALL


def test_a_version_is_copied_for_the_shell_on_show(site, visit):
    page = visit(version("2.0.0"), version("1.0.0"))
    page.get_by_text("For PowerShell").click()
    command = f"$env:PIPKG_REGISTRY='{site.root}index.json'; {INSTALL}"
    assert copy(page) == command
    assert copy(page, "Copy the command that installs 1.0.0") == f"{command}@1.0.0"


def test_copying_works_without_the_clipboard_api(visit):
    page = visit(registry={"url": DEFAULT_REGISTRY})
    page.evaluate("navigator.clipboard.writeText = undefined")
    assert copy(page) == INSTALL


@pytest.mark.skipif(toolchain.WINDOWS, reason="the command is for a POSIX shell")
def test_the_copied_command_installs_the_version_shown(box, registry, site, page):
    for number in ("1.0.0", "1.1.0", "2.0.0-beta.1"):
        registry.publish("alice/tool", package("tool", number))
    registry.yank("alice/tool", "1.1.0")
    site.build(registry.index())
    registry.entries.clear()
    page.goto(site.page_of("alice/tool"))
    expect(page.locator(".heading .version")).to_have_text("1.0.0")
    box.env["PATH"] = sysconfig.get_path("scripts") + os.pathsep + box.env["PATH"]
    box.run("sh", "-c", copy(page))
    [installed] = box.pipkg("list", "--json").json
    assert (installed["name"], installed["version"]) == ("alice/tool", "1.0.0")


@pytest.mark.parametrize(
    ("only", "reason"),
    [
        (version(yanked="会删除文件"), "会删除文件"),
        (version(kinds=["backend"]), "session backend"),
        (version(kinds=[]), "nothing for Pi"),
    ],
)
def test_what_cannot_be_installed_has_a_reason_and_no_command(visit, only, reason):
    page = visit(only)
    expect(page.locator("#install")).to_contain_text(reason)
    expect(page.locator(".command, .copy")).to_have_count(0)


def test_versions_show_yanks_gains_and_sources(visit):
    versions = [
        version("3.0.0", yanked="Breaks rebase"),
        version("2.0.0", capabilities=["exec", "fs-read"]),
        version("1.0.0", capabilities=["fs-read"]),
    ]
    page = visit(*versions, subdir="my tools/#1")
    rows = page.locator(".versions li")
    expect(rows.locator(".release")).to_have_text(["3.0.0 Yanked", "2.0.0 Current", "1.0.0"])
    remarks = ["Reason: Breaks rebase", "New capabilities: exec (runs programs)"]
    expect(rows.locator(".remark")).to_have_text(remarks)
    expect(rows.first.locator(".copy")).to_have_count(0)
    expect(page.locator("#capabilities dt")).to_have_text(
        ["exec Runs programs", "fs-read Reads files"]
    )
    new, old = (each["commit"] for each in versions[1:])
    assert [link.get_attribute("href") for link in rows.nth(1).get_by_role("link").all()] == [
        f"https://github.com/alice/tool/compare/{old}...{new}",
        f"https://github.com/alice/tool/tree/{new}/my%20tools/%231",
    ]


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ({"capabilities": []}, "found no use"),
        ({}, "has not been scanned"),
        ({"compatibility": "unverified"}, "could not read all"),
        ({"partlyScanned": True}, "Partly scanned"),
        ({"partlyScanned": True, "capabilities": ["exec"]}, "Partly scanned"),
        ({"kinds": ["skills"]}, "may have it run scripts"),
        ({"digest": None, "kinds": []}, "has not been scanned"),
        ({"kinds": ["backend"]}, "may not have read all"),
        ({"kinds": ["backend"], "capabilities": ["exec"]}, "Runs programs"),
    ],
)
def test_only_a_whole_scan_is_reported_as_finding_nothing(visit, facts, said):
    text = visit(version(**facts)).locator("#capabilities").inner_text()
    assert said in text
    assert ("found no use" in text) == (said == "found no use")


def test_a_fork_and_its_origin_link_to_each_other(site, page):
    fork = entry("bob/tool", forkOf={"id": "alice/tool", "version": "1.0.0"})
    site.build(index(entry("alice/tool"), fork))
    page.goto(site.page_of("alice/tool"))
    page.get_by_role("link", name="bob/tool").click()
    page.get_by_role("link", name="alice/tool 1.0.0").click()
    expect(page.locator("li:target b")).to_have_text("1.0.0")


def test_an_entrys_text_stays_text(site, visit):
    markup = "\"'></script><i id=x>{{ 7 * 7 }}&amp;"
    text, shown = f"{markup}\n\u202e\x1b\ud800", rf"{markup} \u202e\x1b\ud800"
    fields = dict.fromkeys(["name", "description", "license", "subdir"], text)
    versions = version("2.0.0", yanked=text), version("1.0.0")
    page = visit(*versions, **fields, keywords=[text], homepage="javascript:void(0)")
    assert page.locator("main").inner_text().count(shown) == 6
    expect(page.locator("#x, [href^=javascript]")).to_have_count(0)
    page.locator("a.tag").click()
    expect(page.locator("#summary")).to_have_text("1 of 1 package")
    for query in (markup, ""):
        page.get_by_role("searchbox").fill(query)
        expect(page.locator("#cards a, #cards .description")).to_have_text([shown, shown])
        expect(page.locator("#x")).to_have_count(0)


def test_the_policy_stops_inline_script(visit, faults):
    page = visit()
    with page.expect_console_message():
        page.evaluate("document.head.appendChild(document.createElement('script')).text = 'ran=1'")
    assert page.evaluate("typeof ran") == "undefined"
    assert "Content Security Policy" in faults.pop()


def test_the_longest_text_fits_a_small_phone(site, new_page):
    id = f"{'a' * 39}/{'b' * 64}"
    longest = entry(
        id,
        version(
            "1" * 64,
            tools=["W" * 64],
            capabilities=["env"],
            digest="d" * 74,
            kinds=["extensions", "themes"],
        ),
        version("2" * 64, yanked="r" * 300),
        name="W" * 80,
        description="長" * 250 + "m" * 250,
        keywords=["k" * 40] * 20,
        homepage="https://acme.test/" + "p" * 900,
    )
    site.build(index(longest, private=True, repository=id))
    page = new_page(viewport={"width": 320, "height": 640}, has_touch=True)
    for address in (site.root, f"{site.root}?q=m", site.page_of(id)):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_dark_mode_follows_the_system(visit):
    page = visit()

    def brightness(selector, name):
        colour = page.locator(selector).evaluate(f"element => getComputedStyle(element).{name}")
        return sum(map(int, colour[4:-1].split(",")))

    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        paper, ink = brightness("html", "backgroundColor"), brightness("h1", "color")
        assert (paper - ink if scheme == "light" else ink - paper) > 500


def test_tools_and_commands_are_shown_as_text_and_found_by_search(site, visit):
    page = visit(version(tools=["web_fetch", "<i id=x>"], commands=["greet"]))
    expect(page.locator("#adds code")).to_have_text(["web_fetch", "<i id=x>", "/greet"])
    for query, count in (("web_fetch", 1), ("absent", 0), ("/greet", 1)):
        page.goto(f"{site.root}?q={query}")
        expect(page.locator("#summary")).to_have_text(f"{count} of 1 package")


def test_compatibility_has_the_command_lines_words_and_piwin_is_introduced(site, visit):
    page = visit(version(compatibility="degraded"))
    for address in (page.url, site.root):
        page.goto(address)
        expect(page.locator(".tags .level")).to_have_text("piwin: degraded")
        expect(page.locator(".hero")).to_contain_text("piwin, a host for Pi that has no terminal")


def test_every_kind_of_addition_is_shown_and_so_is_the_way_to_pipkg(visit):
    page = visit(version(shortcuts=["ctrl+b"], skills=["tidy"], prompts=["ask"], themes=["dusk"]))
    expect(page.locator("#adds dt")).to_have_text(["Shortcuts", "Skills", "Prompts", "Themes"])
    expect(page.locator("#adds code")).to_have_text(["ctrl+b", "tidy", "/ask", "dusk"])
    page.get_by_role("link", name="How to get pipkg").click()
    expect(page.locator("#get-pipkg")).to_be_in_viewport()
