"""Where things are and what the user has chosen."""

import os
import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from pipkg.base.errors import PipkgError
from pipkg.base.formats import convert, parse_toml, read_text

DEFAULT_REGISTRY = "https://extension.piwinwin.com/index.json"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


class ConfigFile(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    """pipkg's config.toml."""

    waivers: Annotated[bool, Meta(description="Whether any rule may be waived.")] = True
    min_age: Annotated[
        str | int, Meta(description="How old a release must be for `update`: 12h, 3d or 0.")
    ] = "24h"


class Config(Struct, frozen=True):
    cwd: Path
    home: Path
    agent_dir: Path
    registry: str
    offline: bool
    waivers: bool
    min_age: int

    @property
    def cache(self) -> Path:
        return self.home / "cache" / "v1"

    @property
    def scratch(self) -> Path:
        return self.home / "tmp"


def load_config(*, offline: bool = False, min_age: int | None = None) -> Config:
    try:
        cwd = Path.cwd()
    except FileNotFoundError:
        raise PipkgError("the current folder no longer exists", "Change to another.") from None
    home = _folder("PIPKG_HOME", "~/.pi/pipkg-home")
    agent_dir = _folder("PI_CODING_AGENT_DIR", "~/.pi/agent")
    for links in (agent_dir / "pipkg", cwd / ".pi" / "pipkg"):
        ours, theirs = Path(os.path.realpath(home)), Path(os.path.realpath(links.parent), "pipkg")
        if ours.is_relative_to(theirs) or theirs.is_relative_to(ours):
            raise PipkgError(
                f"PIPKG_HOME ({home}) overlaps {links}, where pipkg keeps its links",
                "Set PIPKG_HOME to a folder of its own.",
            )
    path = home / "config.toml"
    chosen = _read_config_file(path)
    try:
        configured_age = parse_age(str(chosen.min_age))
    except ValueError as error:
        raise PipkgError(f"{path}: min-age: {error}", "Correct it and try again.") from None
    return Config(
        cwd=cwd,
        home=home,
        agent_dir=agent_dir,
        registry=os.environ.get("PIPKG_REGISTRY", "").strip() or DEFAULT_REGISTRY,
        offline=offline,
        waivers=chosen.waivers,
        min_age=configured_age if min_age is None else min_age,
    )


def parse_age(text: str) -> int:
    """Seconds, from `90m`, `12h`, `3d`, `1w` or `0`."""
    match = re.fullmatch(r"0|([0-9]{1,6}) ?([smhdw])", text.strip().lower())
    if not match:
        raise ValueError(f"`{text}` is not an age such as 12h, 3d or 0")
    return int(match[1]) * _SECONDS[match[2]] if match[1] else 0


def _folder(variable: str, default: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get(variable) or default)))


def _read_config_file(path: Path) -> ConfigFile:
    text = read_text(path)
    if text is None:
        return ConfigFile()
    values = parse_toml(text, str(path))
    spelled = {key.lower().replace("_", "-"): value for key, value in values.items()}
    return convert(spelled, ConfigFile, str(path), "Its keys are `waivers` and `min-age`.")
