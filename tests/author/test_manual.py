import os

from pipkg.author.programs import ESBUILD
from scripts import toolchain
from tests.support.manual import shell_blocks
from tests.support.programs import offer_program


def test_the_commands_of_the_authoring_page_run(box, npm, registry):
    offer_program(npm, ESBUILD)
    box.env["PATH"] += os.pathsep + str(toolchain.tsc().parent)

    result = box.run("sh", "-ec", "".join(shell_blocks("authoring")))

    assert "greet_greeter: Hello, Ada!" in result.out
    assert "warning" not in result.out + result.err
