from pipkg.author.programs import ESBUILD
from tests.support.manual import shell_blocks
from tests.support.programs import offer_program


def test_the_commands_of_the_publishing_page_run(world, box, npm):
    offer_program(npm, ESBUILD)
    for block in shell_blocks("publishing"):
        box.run("sh", "-ec", block)
        world.merge()
    assert [pull.title for pull in world.github.pulls] == [
        "Add alice/greeter 0.1.0",
        "Release alice/greeter 0.2.0",
        "Yank alice/greeter 0.1.0",
    ]
