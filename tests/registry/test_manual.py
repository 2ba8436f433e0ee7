import re

from scripts import toolchain


def test_the_commands_of_the_registry_page_run(box):
    page = (toolchain.ROOT / "docs" / "registry.md").read_text("utf-8")
    blocks = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    assert "Passed: alice/demo" in box.run("sh", "-ec", "".join(blocks)).out
    assert (box.project / "registry/_site/index.html").is_file()
