"""pipkg.lock: the exact thing behind each name. In a cloned project it is a stranger's input."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from pipkg.base.errors import PipkgError
from pipkg.base.formats import convert, parse_toml, read_text
from pipkg.base.versions import COMMIT_PATTERN
from pipkg.deps.model import Dependency
from pipkg.package.tree import DIGEST_PATTERN
from pipkg.scope.scope import Scope, is_valid_name
from pipkg.sources.model import Pin

FORMAT_VERSION = 1
RESTORE_HINT = "pipkg writes this file: restore it from version control, or correct it."
_HEADER = "# Written by pipkg. `pipkg sync` installs exactly what is here."


class Locked(Pin, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One package. A local `source` is absolute in memory, and relative in the file."""

    allow: list[str] = field(default_factory=list)
    digest: Annotated[str, Meta(pattern=DIGEST_PATTERN)]
    dependencies: dict[str, Dependency] = field(default_factory=dict)

    @property
    def pin(self) -> Pin:
        return Pin(**{name: getattr(self, name) for name in Pin.__struct_fields__})

    @property
    def mark(self) -> str:
        """What tells this release from the others of its source."""
        versioned = self.source.startswith(("npm:", "registry:"))
        return (self.version if versioned else self.commit) or self.digest

    @property
    def label(self) -> str:
        """The release, for people."""
        if self.mark == self.version:
            return self.mark
        short = self.mark.rpartition("-")[2][:7]
        return f"{self.version} ({short})" if self.version else short


class Lockfile(Struct, forbid_unknown_fields=True):
    """pipkg.lock."""

    version: Literal[1]
    package: dict[str, Locked] = {}


def read_lockfile(scope: Scope) -> dict[str, Locked]:
    return parse_lockfile(read_text(scope.lockfile) or "", scope)


def parse_lockfile(text: str, scope: Scope) -> dict[str, Locked]:
    label = str(scope.lockfile)
    values = parse_toml(text, label) if text else {}
    if not values:
        return {}
    if isinstance(version := values.get("version"), int) and version > FORMAT_VERSION:
        raise PipkgError(f"{label} has format version {version}", "Upgrade pipkg to read it.")
    packages = convert(values, Lockfile, label, RESTORE_HINT).package
    seen: set[str] = set()
    for name, locked in packages.items():
        if not is_valid_name(name) or name.lower() in seen:
            raise PipkgError(f"{label} has an invalid or repeated name: {name[:80]}", RESTORE_HINT)
        seen.add(name.lower())
        if locked.digest.endswith("\n") or not re.fullmatch(
            COMMIT_PATTERN, locked.commit or "0" * 40
        ):
            raise PipkgError(f"{label} has no valid digest or commit for {name}", RESTORE_HINT)
        if not re.match(r"[a-z]{3,}:", locked.source):
            if "\0" in locked.source:
                raise PipkgError(f"{label} has no valid source for {name}", RESTORE_HINT)
            path = os.path.abspath(scope.base.parent / os.path.expanduser(locked.source))
            packages[name] = replace(locked, source=path)
    return packages


def format_lockfile(packages: dict[str, Locked], scope: Scope) -> bytes:
    """One sorted block a package and one line a dependency, so that diffs and merges are small."""

    def value(item: object) -> str:
        if isinstance(item, dict):
            return "{ " + ", ".join(f"{key} = {value(inner)}" for key, inner in item.items()) + " }"
        # JSON's strings, booleans and lists are TOML's too, but for this one character. A TOML
        # library would add a fifth to the time of a rollback.
        return json.dumps(item, ensure_ascii=False).replace("\x7f", "\\u007f")

    lines = [_HEADER, f"version = {FORMAT_VERSION}"]
    for name, locked in sorted(packages.items()):
        fields = msgspec.to_builtins(replace(locked, source=portable_source(locked.source, scope)))
        dependencies = fields.pop("dependencies", {})
        lines += ["", f"[package.{value(name)}]"]
        lines += (f"{key} = {value(item)}" for key, item in fields.items())
        if dependencies:
            lines += ["", f"[package.{value(name)}.dependencies]"]
            lines += (f"{value(place)} = {value(d)}" for place, d in sorted(dependencies.items()))
    return "".join(line + "\n" for line in lines).encode()


def portable_source(source: str, scope: Scope) -> str:
    """A local path as it reads on any machine."""
    if not os.path.isabs(source):
        return source
    if scope.is_project:
        relative = os.path.relpath(os.path.realpath(source), scope.base.parent.resolve())
        return re.sub(r"^(?!\.\.?(/|$))", "./", relative.replace(os.sep, "/"))
    if Path(source).is_relative_to(Path.home()):
        return "~/" + Path(source).relative_to(Path.home()).as_posix()
    return source
