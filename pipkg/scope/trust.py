"""Whether Pi will read a project's settings."""

import os
from pathlib import Path

from pipkg.base.formats import read_object


def is_trusted(project: Path, agent_dir: Path) -> bool:
    """The nearest folder in trust.json decides, and then `defaultProjectTrust`."""
    decisions = {os.path.normcase(k): v for k, v in read_object(agent_dir / "trust.json").items()}
    real = project.resolve()
    for folder in (real, *real.parents):
        if isinstance(decision := decisions.get(os.path.normcase(folder)), bool):
            return decision
    return read_object(agent_dir / "settings.json").get("defaultProjectTrust") == "always"
