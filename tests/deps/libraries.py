"""Libraries to depend on, and ways to look at an installed tree."""

import os
import tomllib
import zlib

from pipkg.base.files import walk
from pipkg.scope.scope import Scope
from tests.support.builders import extension, package


def library(name, version="1.0.0", needs=None, files=None, **package_json):
    """Exports `name@version`, followed by what it requires in brackets."""
    code = (
        f"const below = {list(needs or {})}.map((name) => require(name));\n"
        f'module.exports = "{name}@{version}" + (below.length ? `(${{below.join(" ")}})` : "");\n'
    )
    files = {"index.ts": None, "index.js": code} | (files or {})
    return package(name, version, files, pi=None, dependencies=needs, **package_json)


def reporter(command, imports):
    """An extension whose command is described by what its imports export."""
    lines = "".join(f'import m{n} from "{name}";\n' for n, name in enumerate(imports))
    values = ", ".join(f"m{n}" for n in range(len(imports)))
    body = (
        f'pi.registerCommand("{command}", {{ description: [{values}].join(" "), handler() {{}} }});'
    )
    return lines + extension(body=body)


def app(needs, version="1.0.0", files=None, name="app", imports=None, **package_json):
    files = {"index.ts": reporter(name, needs if imports is None else imports)} | (files or {})
    return package(name, version, files, dependencies=needs, **package_json)


def install(box, source, *args, allow="dependencies", **options):
    __tracebackhide__ = True
    return box.pipkg("install", "-l", source, "--allow", allow, *args, **options)


def lockfile(box):
    return box.scope(local=True) / "pipkg.lock"


def locked(box, name="app"):
    return tomllib.loads(lockfile(box).read_text())["package"][name].get("dependencies", {})


def versions(box, name="app"):
    """Each locked version, by a place written as `a/b`."""
    return {p.replace("node_modules/", ""): d["version"] for p, d in locked(box, name).items()}


def installed(box, name="app"):
    return Scope("project", box.scope(local=True)).link(name).resolve(strict=True)


def contents(folder):
    def content(entry):
        if entry.is_symlink():
            return os.readlink(entry)
        with open(entry, "rb") as file:
            return entry.stat().st_mode, zlib.crc32(file.read())

    return {p: content(e) for p, e in walk(folder) if not e.is_dir(follow_symlinks=False)}


def publish(npm, *packages):
    for files in packages:
        npm.publish(files)
