"""Installs pipkg for this user, and then the Pi packages that are named.

    python3 scripts/install.py [SOURCE...]

pipkg gets an environment of its own in ~/.local/share/pipkg, and commands in ~/.local/bin.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMMANDS = ("pipkg", "registry-ci")


def main(sources: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before anything has checked)
        sys.exit("pipkg needs Python 3.11 or later.")
    environment = Path.home() / ".local" / "share" / "pipkg"
    programs = environment / ("Scripts" if os.name == "nt" else "bin")
    print(f"Installing pipkg in {environment}", file=sys.stderr)
    venv.create(environment, with_pip=True, symlinks=os.name != "nt")
    pip = [str(programs / "python"), "-m", "pip", "--disable-pip-version-check", "--quiet"]
    if failed := subprocess.call([*pip, "install", str(ROOT)]):
        return failed

    folder = programs if os.name == "nt" else link_commands(programs)
    if str(folder) not in os.environ.get("PATH", "").split(os.pathsep):
        print(f"Add {folder} to your PATH to run `pipkg`.", file=sys.stderr)
    return subprocess.call([str(programs / "pipkg"), "install", *sources]) if sources else 0


def link_commands(programs: Path) -> Path:
    folder = Path.home() / ".local" / "bin"
    folder.mkdir(parents=True, exist_ok=True)
    for name in COMMANDS:
        link = folder / name
        if not os.path.lexists(link):
            link.symlink_to(programs / name)
        elif link.resolve() != (programs / name).resolve():
            print(f"{link} is something else, and was left alone.", file=sys.stderr)
    return folder


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
