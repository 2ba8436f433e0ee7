"""Writes schemas/ from the models that the code uses: .venv/bin/python scripts/schemas.py"""

import json
from pathlib import Path

import msgspec

from pipkg.base.config import ConfigFile
from pipkg.cli.failures import Failure
from pipkg.cli.main import COMMANDS, load_command
from pipkg.cli.outcome import Outcome
from pipkg.registry.entry import Entry, PublishedIndex
from pipkg.scope.lockfile import Lockfile
from registry_ci.commands import build, init, validate

FOLDER = Path(__file__).resolve().parents[1] / "schemas"
DIALECT = "https://json-schema.org/draft/2020-12/schema"


def schema_name(command: str) -> str:
    """The commands that change a scope share one shape."""
    return "outcome" if load_command(command)[0].SHAPE is Outcome else command


def generate() -> dict[str, str]:
    models = {
        "lockfile": Lockfile,
        "config": ConfigFile,
        "entry": Entry,
        "index": PublishedIndex,
        "failure": Failure,
    }
    models |= {schema_name(command): load_command(command)[0].SHAPE for command in COMMANDS}
    models |= {
        "verdict": validate.SHAPE,
        "registry-build": build.SHAPE,
        "registry-init": init.SHAPE,
    }
    schemas = {name: msgspec.json.schema(model) for name, model in models.items() if model}
    return {
        f"{name}.json": json.dumps({"$schema": DIALECT, **schema}, indent=2) + "\n"
        for name, schema in schemas.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for stale in FOLDER.glob("*.json"):
        stale.unlink()
    for file, text in generate().items():
        (FOLDER / file).write_text(text, encoding="utf-8", newline="\n")
