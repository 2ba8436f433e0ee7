from tests.support.manual import shell_blocks


def test_the_commands_of_the_publishing_page_run(world, box):
    for block in shell_blocks("publishing"):
        box.run("sh", "-ec", block)
        world.merge()
    titles = [pull.title for pull in world.github.pulls]
    assert titles == ["Add alice/greeter 0.1.0", "Yank alice/greeter 0.1.0"]
