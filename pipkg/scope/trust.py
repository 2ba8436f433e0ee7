"""Whether Pi will read a project's settings."""

import os
from pathlib import Path
from typing import Any

from pipkg.base.errors import PipkgError
from pipkg.base.formats import parse_json, read_text


def is_trusted(project: Path, agent_dir: Path) -> bool:
    """The nearest folder in trust.json decides, and then `defaultProjectTrust`."""
    decisions = {os.path.normcase(k): v for k, v in _read(agent_dir / "trust.json").items()}
    real = project.resolve()
    for folder in (real, *real.parents):
        if isinstance(decision := decisions.get(os.path.normcase(folder)), bool):
            return decision
    return _read(agent_dir / "settings.json").get("defaultProjectTrust") == "always"


def _read(path: Path) -> dict[str, Any]:
    try:
        data = parse_json(read_text(path) or "{}", str(path))
    except (PipkgError, OSError):
        return {}
    return data if isinstance(data, dict) else {}
