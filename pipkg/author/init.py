"""Starts a package that already keeps every rule."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from pipkg.base.errors import PipkgError, UsageError

_TEMPLATES = Path(__file__).with_name("templates")
# A tool's name adds to it, and models take tool names of 64 characters at most.
_MAX_NAME_LENGTH = 56
_TAKEN_THEME_NAMES = ("system", "dark", "light")


class Kind(Struct, frozen=True):
    template: str
    path: str
    # What package.json lists under `pi`.
    listed: str
    usage: str


KINDS = {
    "extension": Kind("extension.ts", "index.ts", "./index.ts", "type /{{name}}"),
    "skill": Kind("skill.md", "skills/{{name}}/SKILL.md", "./skills", "type /skill:{{name}}"),
    "prompt": Kind("prompt.md", "prompts/{{name}}.md", "./prompts", "type /{{name}} README.md"),
    "theme": Kind("theme.json", "themes/{{name}}.json", "./themes", "pick {{name}} in /settings"),
}


class Started(Struct, frozen=True):
    """`kept` are files that were there already. `usage` says how to see it work in Pi."""

    name: str
    kind: str
    path: str
    files: list[str]
    kept: list[str]
    usage: str


def start_package(folder: Path, kind: str, name: str | None = None) -> Started:
    # Before the name, as no --name would help.
    _refuse_taken(folder, ["package.json"])
    name = _package_name(name or folder.name, kind)
    words = {"name": name, "tool": f"greet_{name.replace('-', '_')}"}
    words["usage"] = _fill(KINDS[kind].usage, words)
    words["description"] = f"{'An' if kind == 'extension' else 'A'} {kind} for the Pi coding agent."
    needed = {
        "package.json": _manifest(kind, name, words["description"]),
        _fill(KINDS[kind].path, words): _render(KINDS[kind].template, words),
    }
    extras = {"README.md": _render("readme.md", words), ".gitignore": "node_modules/\n*.tgz\n"}

    _refuse_taken(folder, needed)
    present = {name.lower() for name in os.listdir(folder)} if folder.exists() else set()
    kept = sorted(path for path in extras if path.lower() in present)
    files = needed | {path: text for path, text in extras.items() if path not in kept}
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with open(folder / path, "xb") as file:
            file.write(text.encode())
    return Started(name, kind, str(folder), sorted(files), kept, words["usage"])


def _refuse_taken(folder: Path, needed: Iterable[str]) -> None:
    if folder.exists() and not folder.is_dir():
        raise PipkgError(f"{folder} is a file", "Name a folder.")
    if taken := [path for path in needed if os.path.lexists(folder / path)]:
        raise PipkgError(
            f"{folder} already has {' and '.join(taken)}",
            "Nothing was written. Name a new folder, or run `pipkg check` on this one.",
        )


def _package_name(wanted: str, kind: str) -> str:
    """A name that npm, the registry and Pi's rules for skills all take."""
    name = "-".join(re.findall("[a-z0-9]+", wanted.lower()))
    if not 0 < len(name) <= _MAX_NAME_LENGTH:
        raise UsageError(
            f"no package name can be made of `{wanted}`",
            f"Give --name, with up to {_MAX_NAME_LENGTH} letters a-z, digits and hyphens.",
        )
    if kind == "theme" and name in _TAKEN_THEME_NAMES:
        raise UsageError(f"Pi has a theme of its own called {name}", "Give another with --name.")
    return name


def _manifest(kind: str, name: str, description: str) -> str:
    manifest: dict[str, object] = {
        "name": name,
        "version": "0.1.0",
        "description": description,
        "license": "MIT",
        "keywords": ["pi-package"],
        "pi": {f"{kind}s": [KINDS[kind].listed]},
    }
    if kind == "extension":
        peers = {"@earendil-works/pi-coding-agent": "*", "typebox": "*"}
        manifest |= {"type": "module", "peerDependencies": peers}
    return json.dumps(manifest, indent=2) + "\n"


def _render(template: str, words: dict[str, str]) -> str:
    return _fill((_TEMPLATES / template).read_text(encoding="utf-8"), words)


def _fill(text: str, words: dict[str, str]) -> str:
    return re.sub(r"\{\{(\w+)\}\}", lambda match: words[match[1]], text)
