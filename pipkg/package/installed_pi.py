"""The Pi on this machine."""

import shutil
import subprocess
from pathlib import Path

from pipkg.base.versions import exact_version
from pipkg.package.host_modules import PI_ITSELF
from pipkg.package.manifest import read_package_json


def pi_package_above(script: Path) -> tuple[Path, str] | None:
    """The folder and version of the copy of Pi that holds this file."""
    for folder in script.resolve().parents:
        manifest = read_package_json(folder)
        if manifest.text("name") in PI_ITSELF and (version := manifest.text("version")):
            return folder, version
    return None


def pi_version() -> str | None:
    """From its package.json where there is one, as starting Pi takes a third of a second."""
    program = shutil.which("pi")
    if program is None:
        return None
    if installed := pi_package_above(Path(program)):
        return installed[1]
    try:
        answer = subprocess.run([program, "--version"], capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return exact_version((answer.stdout or answer.stderr).decode(errors="replace"))
