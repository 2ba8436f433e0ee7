"""Real packages from npm, with just the waivers that their refusal prints."""

import re
import shlex

import pytest

from tests.deps.libraries import contents, installed

NAMES = [
    "@agentuity/pi",
    "@aliou/pi-processes",
    "pi-aliases",
    "pi-mcp-adapter",
    "pi-mermaid",
    "pi-prompt-template-model",
    "pi-subagents",
    "pi-system-theme",
]


@pytest.mark.parametrize("name", NAMES)
def test_a_real_package_installs_loads_and_is_rebuilt_from_the_lockfile(box, corpus, name):
    assert sorted(corpus) == NAMES
    record = corpus[name]
    source = f"npm:{name}@{record['version']}"
    first = box.pipkg("install", "-l", source, code=1 if record["violations"] else 0)
    if record["violations"]:
        command = shlex.split(re.search("`(pipkg install .*)`", first.err)[1])
        assert command[-1].split(",") == sorted(record["violations"])
        box.run(*command)

    if record["pi"]:
        loaded = box.pi()
        skills = [f"skill:{skill}" for skill in loaded.skills]
        assert sorted([*loaded.commands, *loaded.prompts, *skills]) == record["pi"]["commands"]
        assert sorted(loaded.tools) == record["pi"]["tools"]

    teammate = box.other_machine()
    teammate.pipkg("sync", "--frozen")
    assert contents(installed(teammate, name)) == contents(installed(box, name))
