import pytest

from scripts import toolchain
from tests.support.builders import package, write_files

# Each drives the shell's own completion function with the words given as arguments.
DRIVERS = {
    "bash": """eval "$(pipkg completion bash)"
        COMP_WORDS=(pipkg "$@"); COMP_CWORD=$#; _pipkg; printf '%s\\n' "${COMPREPLY[@]}" """,
    "zsh": """compdef() { :; }; compadd() { print -l -- ${(P)2}; }; _files() { :; }
        eval "$(pipkg completion zsh)"
        words=(pipkg "$@"); CURRENT=$#words; PREFIX=$words[-1]; _pipkg""",
    "fish": """pipkg completion fish | source; complete --do-complete "pipkg $argv" """,
}


@pytest.mark.parametrize("shell", DRIVERS)
def test_commands_options_and_installed_names_complete(box, shell):
    program = shell if shell == "bash" else toolchain.shell(shell)
    if program is None:
        pytest.skip(f"{shell} is not to be had here")
    box.pipkg(
        "install", *(write_files(box.root / n, package(f"@acme/{n}")) for n in ("one", "two"))
    )

    def complete(*words):
        return box.run(
            program, "-c", DRIVERS[shell], *[shell] * (shell != "fish"), *words
        ).out.split()

    assert complete("ro") == ["rollback"]
    assert complete("sync", "--fr") == ["--frozen"]
    assert complete("install", "--allow", "too") == ["too-large", "too-many-files"]
    assert complete("disable", "") == ["@acme/one", "@acme/two"]
