"""Asking real Pi what it loaded, over RPC, with no model and no network."""

import json
from dataclasses import dataclass
from pathlib import Path

PROBE = Path(__file__).with_name("probe.ts")
ARGUMENTS = ["--mode", "rpc", "--no-session", "-e", PROBE]
REQUESTS = (
    '{"id": "commands", "type": "get_commands"}\n'
    '{"id": "tools", "type": "prompt", "message": "/harness-probe"}\n'
)


@dataclass
class Loaded:
    """What packages gave Pi, as names with descriptions. Pi's built-ins are left out.

    A command that loaded twice shows as `name:1` and `name:2`. `paths` has the file behind each
    name, with skills as `skill:name`.
    """

    commands: dict[str, str]
    skills: dict[str, str]
    prompts: dict[str, str]
    tools: dict[str, str]
    paths: dict[str, Path]
    err: str


def read_answers(result):
    lines = [json.loads(line) for line in result.out.split("\n") if line.startswith("{")]
    answers = [line["data"]["commands"] for line in lines if line.get("id") == "commands"]
    notices = [line["message"] for line in lines if line.get("method") == "notify"]
    tools = [json.loads(text)["probedTools"] for text in notices if '"probedTools"' in text]
    assert answers, f"Pi did not list its commands\n{result}"
    assert tools, f"Pi did not list its tools\n{result}"
    items = [
        item
        for item in answers[0] + tools[0]
        if not item["sourceInfo"]["path"].startswith(("builtin:", "<", str(PROBE)))
    ]

    def described(source, prefix=""):
        chosen = (item for item in items if item["source"] == source)
        return {item["name"].removeprefix(prefix): item.get("description", "") for item in chosen}

    return Loaded(
        commands=described("extension"),
        skills=described("skill", prefix="skill:"),
        prompts=described("prompt"),
        tools=described("tool"),
        paths={item["name"]: Path(item["sourceInfo"]["path"]) for item in items},
        err=result.err,
    )
