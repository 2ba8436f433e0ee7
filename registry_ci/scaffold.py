"""The files of a new registry."""

import os
import re
from contextlib import suppress
from pathlib import Path

import tomlkit
from jinja2 import Environment, PackageLoader, StrictUndefined
from msgspec import Struct
from msgspec.structs import asdict, replace

from pipkg.base.errors import PipkgError
from pipkg.base.files import write_atomic
from pipkg.base.formats import read_bytes, read_text
from pipkg.base.git import run_git
from pipkg.registry.index import RegistryFacts
from pipkg.sources.parse import parse_git
from registry_ci.checkout import PLACEHOLDER, SETTINGS_FILE
from registry_ci.pinning import REQUIREMENTS

CODE_OWNERS = ".github/CODEOWNERS"


class Blueprint(Struct, frozen=True):
    """`pipkg` is a pinned address, or a wheel to copy in."""

    about: RegistryFacts
    maintainers: list[str]
    branch: str
    pipkg: str | Path | None


class Scaffolded(Struct, frozen=True):
    """Of the files that were there and are `kept`, some may be `updated` to suit the options."""

    written: list[str]
    kept: list[str]
    updated: list[str]


def scaffold(folder: Path, blueprint: Blueprint, earlier: RegistryFacts | None) -> Scaffolded:
    """`earlier` are the settings so far. A file that nobody has edited follows the new ones."""
    done = Scaffolded([], [], [])
    blank = earlier and replace(blueprint, about=earlier, maintainers=[], pipkg=None)
    unedited = _files(blank) if blank else {}
    for path, content in _files(blueprint).items():
        if not os.path.lexists(folder / path):
            write_atomic(folder / path, content)
            done.written.append(path)
            continue
        done.kept.append(path)
        was = unedited.get(path, content)
        if was != content and was == read_bytes(folder / path):
            write_atomic(folder / path, content)
            done.updated.append(path)
    return done


def amend_settings(folder: Path, values: dict[str, str]) -> None:
    """Set keys in a file that its maintainers edit, keeping their comments and layout."""
    path = folder / SETTINGS_FILE
    text = read_text(path) or ""
    for key in values.keys() - tomlkit.parse(text).keys():
        # The key takes the place of its example, under the comment that explains it.
        text = re.sub(rf"(?m)^# ?{key} = [^\r\n]*", f'{key} = ""', text, count=1)
    document = tomlkit.parse(text)
    document.update(values)
    write_atomic(path, document.as_string().encode())


def github_origin(folder: Path) -> str | None:
    """`owner/repo`, if the folder is a clone from GitHub."""
    with suppress(PipkgError):
        origin = parse_git(_ask_git(folder, "config", "remote.origin.url"))
        return origin.path if origin.host == "github.com" else None
    return None


def current_branch(folder: Path) -> str:
    return _ask_git(folder, "branch", "--show-current") or "main"


def _ask_git(folder: Path, *question: str) -> str:
    with suppress(PipkgError):
        if (folder / ".git").exists():
            return run_git(*question, cwd=folder).decode(errors="replace").strip()
    return ""


def _files(blueprint: Blueprint) -> dict[str, bytes]:
    files, source = {PLACEHOLDER: b""}, blueprint.pipkg
    requirement = source and f"pipkg @ {source}"
    if isinstance(source, Path):
        files[f".github/{source.name}"] = source.read_bytes()
        requirement = f"./.github/{source.name}"
    # Workflows use Jinja's usual brackets themselves.
    templates = Environment(
        "<%", "%>", "<<", ">>", "<#", "#>",
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )  # fmt: skip
    publishing = "publish-private.yml" if blueprint.about.private else "publish-pages.yml"
    for path, name in {
        SETTINGS_FILE: "registry.toml",
        "README.md": "readme.md",
        "CONTRIBUTING.md": "contributing.md",
        ".gitignore": "gitignore",
        CODE_OWNERS: "codeowners",
        REQUIREMENTS: "requirements.txt",
        ".github/workflows/validate.yml": "validate.yml",
        ".github/workflows/publish.yml": publishing,
    }.items():
        text = templates.get_template(name).render(asdict(blueprint), requirement=requirement)
        files[path] = text.encode()
    return files
