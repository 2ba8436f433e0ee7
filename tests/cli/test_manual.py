"""The commands that the manual shows really run. Authors' pages are tested beside their code."""

import re

import pytest

from scripts import toolchain
from tests.support.builders import package
from tests.support.manual import shell_blocks
from tests.support.scenes import listed


@pytest.fixture
def stand_ins(npm, registry):
    """Packages under the names that the pages use."""
    npm.publish({"package.json": '{"name": "lib", "version": "1.0.0"}'})
    needy = {"dependencies": {"lib": "1"}, "scripts": {"prepare": "husky"}}
    npm.publish(package("@aliou/pi-processes", **needy))
    for name in ("pi-aliases", "pi-system-theme"):
        npm.publish(package(name, keywords=["pi-package"]))


@pytest.mark.parametrize(
    ("page", "left"),
    [("using", []), ("teams", ["pi-system-theme"]), ("rules", ["@aliou/pi-processes"])],
)
def test_a_page_s_commands_run(box, stand_ins, page, left):
    box.run("sh", "-ec", "".join(shell_blocks(page)))
    assert list(listed(box)) == left


def test_the_post_merge_hook_syncs(box, stand_ins):
    box.run("git", "commit", "--allow-empty", "-m", "Start")
    box.run("git", "switch", "-c", "side")
    box.run("sh", "-ec", "".join(shell_blocks("teams")))
    box.run("git", "switch", "main")
    (box.scope(True) / "pipkg/pi-system-theme").unlink()
    box.run("git", "merge", "side")
    assert list(box.pi().commands) == ["pi-system-theme"]


def test_every_page_with_commands_is_tested_and_every_link_leads_somewhere():
    pages = list((toolchain.ROOT / "docs").glob("*.md"))
    tested = {"using", "teams", "rules", "authoring", "publishing", "registry"}
    assert {page.stem for page in pages if shell_blocks(page.stem)} == tested
    for page in [*pages, *toolchain.ROOT.glob("*.md")]:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
