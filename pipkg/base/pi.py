"""The Pi on this machine."""

import json
import shutil
import subprocess
from pathlib import Path

from pipkg.base.versions import exact_version


def pi_version() -> str | None:
    """From its package.json where there is one, as starting Pi takes a third of a second."""
    program = shutil.which("pi")
    if program is None:
        return None
    try:
        for folder in Path(program).resolve().parents:
            if folder.name == "pi-coding-agent" and (folder / "package.json").is_file():
                return exact_version(json.loads((folder / "package.json").read_bytes())["version"])
        answer = subprocess.run([program, "--version"], capture_output=True, timeout=20)
    except (OSError, ValueError, KeyError, subprocess.TimeoutExpired):
        return None
    return exact_version((answer.stdout or answer.stderr).decode(errors="replace"))
