"""The files of a new registry."""

import os
from contextlib import suppress
from pathlib import Path

import tomlkit
from jinja2 import Environment, PackageLoader, StrictUndefined
from msgspec import Struct
from msgspec.structs import asdict

from pipkg.base.errors import PipkgError
from pipkg.base.files import write_atomic
from pipkg.base.formats import read_text
from pipkg.base.git import run_git
from pipkg.registry.index import RegistryFacts
from pipkg.sources.parse import parse_git
from registry_ci.checkout import PLACEHOLDER, SETTINGS_FILE

REQUIREMENTS = ".github/requirements.txt"
CODE_OWNERS = ".github/CODEOWNERS"


class Blueprint(Struct, frozen=True):
    """`pipkg` is a pinned address, or a wheel to copy in."""

    about: RegistryFacts
    maintainers: list[str]
    branch: str
    pipkg: str | Path | None


class Scaffolded(Struct, frozen=True):
    """Files that were already there are `kept` as they were."""

    written: list[str]
    kept: list[str]


def scaffold(folder: Path, blueprint: Blueprint) -> Scaffolded:
    done = Scaffolded([], [])
    for path, content in _files(blueprint).items():
        if os.path.lexists(folder / path):
            done.kept.append(path)
        else:
            write_atomic(folder / path, content)
            done.written.append(path)
    return done


def amend_settings(folder: Path, values: dict[str, str]) -> None:
    """Set keys in a file that its maintainers edit, keeping their comments and layout."""
    path = folder / SETTINGS_FILE
    document = tomlkit.parse(read_text(path) or "")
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
