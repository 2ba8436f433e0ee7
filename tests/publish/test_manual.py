import re

from scripts import toolchain


def test_the_commands_of_the_publishing_page_run(world, box):
    page = (toolchain.ROOT / "docs" / "publishing.md").read_text("utf-8")
    for block in re.findall(r"```sh\n(.*?)```", page, re.DOTALL):
        box.run("sh", "-ec", block)
        world.merge()
    titles = [pull.title for pull in world.github.pulls]
    assert titles == ["Add alice/greeter 0.1.0", "Yank alice/greeter 0.1.0"]
