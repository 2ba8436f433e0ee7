"""The evidence as a YAML file. It is kept outside the tree whose digest it names."""

import io
import os
import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pipkg.author.verify.evidence import LEFT_OUT, LEVELS, Contract
from pipkg.base.config import Config
from pipkg.base.errors import UsageError
from pipkg.base.files import write_atomic
from pipkg.package.tree import DIGEST_PREFIX
from pipkg.sources.local import read_local


def default_path(config: Config, contract: Contract) -> Path:
    subject = contract.subject
    short = subject.digest.removeprefix(DIGEST_PREFIX)[:12]
    name = f"{subject.name[:100]}-{short}-pi-{(subject.pi_version or 'unknown')[:40]}"
    return config.home / "contracts" / (re.sub(r"[^\w.-]+", "-", name).strip("-") + ".yaml")


def check_outside(path: Path, checkout: Path) -> None:
    """Refuse a place where the file would become part of the package."""
    root = checkout.resolve()
    if not path.is_relative_to(root):
        return
    # Only a file that exists can be seen to be ignored.
    made = [place for place in (path, *path.parents) if not os.path.lexists(place)]
    try:
        if made:
            write_atomic(path, b"")
        counted = path.relative_to(root).as_posix() in read_local(root).files
    finally:
        for place in made:
            place.rmdir() if place.is_dir() else place.unlink(missing_ok=True)
    if counted:
        raise UsageError(
            f"{path} would be part of the package, and change the digest that it vouches for",
            "Name a path outside the package, or one that its .gitignore lists.",
        )


def with_earlier_levels(contract: Contract, path: Path) -> Contract:
    """What --only left out is taken from the contract at `path`, if that is of the same code."""
    left_out = [name for name in LEVELS if getattr(contract, name).reason == LEFT_OUT]
    earlier = _read_contract(path) if left_out else None
    if earlier is None:
        return contract
    old, new = earlier.subject, contract.subject
    # Only a level that lays the package out resolves its dependencies.
    drifted = old.dependencies and new.dependencies and old.dependencies != new.dependencies
    if drifted or (old.digest, old.pi_version) != (new.digest, new.pi_version):
        return contract
    merged = replace(contract, **{name: getattr(earlier, name) for name in left_out})
    merged.subject = replace(new, dependencies=new.dependencies or old.dependencies)
    merged.ok = not failed_levels(merged)
    return merged


def failed_levels(contract: Contract) -> list[str]:
    return [name for name in LEVELS if getattr(contract, name).verdict == "failed"]


def _read_contract(path: Path) -> Contract | None:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return msgspec.convert(YAML(typ="safe", pure=True).load(path), Contract)
    except (OSError, ValueError, YAMLError):
        return None


def write_contract(contract: Contract, path: Path) -> None:
    from ruamel.yaml import YAML

    yaml, text = YAML(pure=True), io.BytesIO()
    yaml.width = 4096
    yaml.dump(msgspec.to_builtins(contract), text)
    write_atomic(path, text.getvalue())
