"""Packages as dicts of path to content, and ways to turn them into folders and tarballs."""

import base64
import hashlib
import io
import json
import os
import secrets
import shutil
import stat
import tarfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(frozen=True)
class Executable:
    content: str | bytes


def unique(prefix="pkg"):
    return f"{prefix}-{secrets.token_hex(4)}"


def bare_name(name):
    return name.rpartition("/")[2]


def extension(commands=(), tools=(), flags=(), body=""):
    """TypeScript that registers these names. `commands` may map each name to its description."""
    if not isinstance(commands, dict):
        commands = {name: name for name in commands}
    statements = [
        f"pi.registerCommand({json.dumps(name)}, "
        f"{{ description: {json.dumps(description)}, handler: async () => {{}} }});"
        for name, description in commands.items()
    ]
    statements += [
        f"pi.registerTool({{ name: {name}, label: {name}, description: {name}, "
        'parameters: { type: "object", properties: {} }, '
        "execute: async () => ({ content: [], details: {} }) });"
        for name in map(json.dumps, tools)
    ]
    statements += [f'pi.registerFlag({json.dumps(name)}, {{ type: "boolean" }});' for name in flags]
    lines = "".join(f"  {statement}\n" for statement in [*statements, body] if statement)
    return (
        'import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";\n\n'
        f"export default function (pi: ExtensionAPI) {{\n{lines}}}\n"
    )


def skill(name):
    """The text of a SKILL.md."""
    return f"---\nname: {name}\ndescription: Explains {name}.\n---\n\nUse {name} with care.\n"


def package(name, version="1.0.0", files=None, **package_json):
    """A package whose one command has its bare name, with its version as the description.

    `files` and `package_json` add to the defaults or replace them; None removes one.
    """
    manifest = {"name": name, "version": version, "pi": {"extensions": ["./index.ts"]}}
    defaults = {
        "package.json": json.dumps(_without_none(manifest | package_json), indent=2) + "\n",
        "index.ts": extension({bare_name(name): version}),
    }
    return _without_none(defaults | (files or {}))


def _without_none(mapping):
    return {key: value for key, value in mapping.items() if value is not None}


def manifest_of(files):
    """The package's package.json, or {} if it has none that can be read."""
    try:
        manifest = json.loads(files["package.json"])
    except (KeyError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def as_bytes(content):
    match content:
        case Link(inner) | Executable(inner):
            return as_bytes(inner)
        case str():
            return content.encode()
    return content


def write_files(folder, files):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content.target)
        else:
            path.write_bytes(as_bytes(content))
            path.chmod(_mode(content))
    return folder


def tarball(files, prefix="package/"):
    """The bytes of a .tgz laid out as `npm pack` does it."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=6) as archive:
        for name, content in files.items():
            member, data = tarfile.TarInfo(prefix + name), as_bytes(content)
            member.mode = _mode(content)
            if isinstance(content, Link):
                member.type, member.linkname = tarfile.SYMTYPE, content.target
            else:
                member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def _mode(content):
    return 0o755 if isinstance(content, Executable) else 0o644


def integrity(data):
    return "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()


def make_writable(folder):
    """Undo the store's read-only modes below `folder`, so that it can be deleted."""
    for parent, folders, files in os.walk(folder):
        # Only Windows refuses to delete a read-only file.
        for name in folders + files if os.name == "nt" else folders:
            path = Path(parent, name)
            if not path.is_symlink():
                path.chmod(path.stat().st_mode | stat.S_IRWXU)


def remove_tree(folder):
    if Path(folder).exists():
        make_writable(folder)
        shutil.rmtree(folder)
