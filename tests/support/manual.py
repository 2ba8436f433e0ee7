"""The commands that a page of the manual shows."""

import re

from scripts import toolchain


def shell_blocks(page):
    text = (toolchain.ROOT / "docs" / f"{page}.md").read_text("utf-8")
    return re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
