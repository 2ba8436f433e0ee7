"""Steps that many scenarios begin with."""

import os
import tomllib
from pathlib import Path

from pipkg.cli.main import dispatch
from tests.support.builders import extension, package

OFF = {"extensions": [], "skills": [], "prompts": [], "themes": []}
MASK = {"source": "./pipkg/.mask", **OFF}


def tooled(name, version="1.0.0", tools=("probe",), body="", **options):
    """A package with a tool, so that loading it twice stops Pi."""
    code = extension({name: version}, tools=tools, body=body)
    return package(name, version, {"index.ts": code}, **options)


def install(box, origin, files, *options):
    """Publish and install; returns the installed name."""
    box.pipkg("install", origin.publish(files), *options)
    return origin.name(files)


def pipkg(*words):
    """Run a command that must succeed in this process, which is quicker than `box.pipkg`."""
    assert dispatch([*map(str, words), "-q"]) == 0


def committed(box, scopes=(False, True)):
    """The bytes of settings.json and of the lockfile in each scope; None where there is none."""
    paths = (box.scope(s) / name for s in scopes for name in ("settings.json", "pipkg.lock"))
    return [path.read_bytes() if path.exists() else None for path in paths]


def listed(box, name=None, **options):
    """`pipkg list` by name, or one package of it. A project's package hides a global one."""
    packages = {each["name"]: each for each in box.pipkg("list", "--json", **options).json}
    return packages[name] if name else packages


def locked(box, local=False):
    path = box.scope(local) / "pipkg.lock"
    return tomllib.loads(path.read_text())["package"] if path.exists() else {}


def stored_trees(box):
    return sorted(path.name for path in box.pipkg_home.glob("store/v1/trees/*"))


def tamper(path, content="throw new Error('changed');\n", keep_time=False):
    """Change a stored file in place, as a careless editor running as its owner could."""
    path = Path(path)
    before = path.stat()
    path.chmod(0o644)
    path.write_text(content)
    path.chmod(before.st_mode)
    if keep_time:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
