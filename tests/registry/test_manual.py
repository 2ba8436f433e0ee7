from tests.support.manual import shell_blocks


def test_the_commands_of_the_registry_page_run(box):
    assert "Passed: alice/demo" in box.run("sh", "-ec", "".join(shell_blocks("registry"))).out
    assert (box.project / "registry/_site/index.html").is_file()
