"""The index's terms in plain words."""

from typing import NamedTuple

from pipkg.package.findings import Capability, Compatibility


class Term(NamedTuple):
    label: str
    meaning: str


BACKEND = "backend"
PIWIN = "piwin, a host for Pi that has no terminal"

KINDS = {
    "extensions": "Extensions",
    "skills": "Skills",
    "prompts": "Prompts",
    "themes": "Themes",
    BACKEND: "piwin backend",
}

# Each kind of name that a package adds to Pi, and what a user types before it.
ADDITIONS = {
    "tools": "",
    "commands": "/",
    "shortcuts": "",
    "skills": "",
    "prompts": "/",
    "themes": "",
}

COMPATIBILITY: dict[Compatibility, Term] = {
    "compatible": Term(
        "Works anywhere",
        "Nothing found needs a terminal, so it suits both Pi and piwin.",
    ),
    "degraded": Term(
        "Best in a terminal",
        "Some of its features need Pi's terminal, and are missing in piwin.",
    ),
    "incompatible": Term(
        "Terminal only",
        "It needs Pi's terminal, and is of no use in piwin.",
    ),
    "unverified": Term(
        "May need a terminal",
        "The scan could not read all of its code, so it may need a terminal.",
    ),
}

# The most far-reaching first.
CAPABILITIES: dict[Capability, Term] = {
    "exec": Term("Runs programs", "Starts other programs or shell commands."),
    "native": Term("Loads native code", "Uses compiled code, which a scan cannot read."),
    "eval": Term("Runs generated code", "Runs code that is chosen or built while it runs."),
    "network": Term("Uses the network", "Sends or receives data over a network."),
    "fs-write": Term("Changes files", "Creates, edits or deletes files."),
    "fs-read": Term("Reads files", "Opens files or lists folders."),
    "env": Term("Reads the environment", "Sees environment variables, which may hold API keys."),
}
