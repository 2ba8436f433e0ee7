"""Local sources. A folder's tree is what would be published from it."""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from msgspec import Struct

from pipkg.base.errors import NotFound, PipkgError
from pipkg.base.files import repository_root
from pipkg.base.formats import read_bytes
from pipkg.package.findings import RESOURCE_KINDS
from pipkg.package.manifest import read_package_json
from pipkg.package.patterns import Effort, IgnoreRules
from pipkg.package.tree import (
    MAX_PATH_DEPTH,
    STRICT_LIMITS,
    WAIVED_LIMITS,
    File,
    Limits,
    Tree,
    TreeBuilder,
)
from pipkg.sources.parse import TARBALL_SUFFIXES

_LEFT_OUT = {".git", "node_modules"}
_INDEX = "index.*[jt]s*"
_SIGNS = ("package.json", _INDEX, *RESOURCE_KINDS, "SKILL.md", "*/SKILL.md", "*/*/SKILL.md")
# A package installed into its own project would otherwise change by being installed.
_SCOPE_FILES = (".pi/pipkg", ".pi/pipkg.lock", ".pi/settings.json")

# An ignore file, with what to cut from a path and what to put before it for that file to judge.
_Ignores = tuple[str, str, IgnoreRules]


class _InGit(Struct, frozen=True):
    """What a checkout on Windows hides, and a teammate's digest must not depend on."""

    executable: bool = False
    # git holds LF where the file has CRLF.
    converted: bool = False
    submodule: bool = False


def read_local(path: Path) -> Tree:
    if path.is_dir():
        return _read_folder(path)
    if not path.is_file():
        raise NotFound(f"there is no folder or file at {path}", "Check the path.")
    if path.name.endswith(TARBALL_SUFFIXES):
        from pipkg.sources.archive import read_archive

        with open(path, "rb") as packed:
            return read_archive(packed, str(path))
    if path.suffix not in (".ts", ".js"):
        raise PipkgError(f"{path} is not a package", "Give a folder, or a .tgz, .ts or .js file.")
    builder = TreeBuilder()
    _add_file(builder, path.name, path, path.stat(), _InGit())
    return builder.build()


def _read_folder(folder: Path) -> Tree:
    """A folder that is plainly no package is refused before much of it is read."""
    hint = "Name the package's own folder, or start one with `pipkg init DIR`."
    holds_home = Path(os.path.expanduser("~")).resolve().is_relative_to(folder.resolve())
    # A container can keep its home in the package, and a real home can have a stray package.json.
    if holds_home and "pi" not in read_package_json(folder).data and not any(folder.glob(_INDEX)):
        raise PipkgError(f"{folder} holds all your files, and is not a package", hint)
    has_sign = any(any(folder.glob(sign)) for sign in _SIGNS)
    tracked = _tracked_paths(folder)
    paths = tracked or _unignored_paths(folder, "", _rules_above(folder))
    tree = _snapshot(folder, paths, tracked, WAIVED_LIMITS if has_sign else STRICT_LIMITS)
    if not (has_sign or tree.whole):
        raise PipkgError(f"{folder} is not a package: it is large, and has no package.json", hint)
    return tree


def read_in_place(path: Path) -> Tree:
    """What Pi sees when it loads a path directly: ignored files too."""
    return (
        _snapshot(path, _unignored_paths(path, "", None), {}) if path.is_dir() else read_local(path)
    )


def tarball_stem(name: str) -> str:
    """What `npm pack` and `pipkg pack` put before the version."""
    return name.removeprefix("@").replace("/", "-")


def _is_own_tarball(folder: Path, path: str) -> bool:
    if "/" in path or not path.endswith(".tgz"):
        return False
    stem = tarball_stem(read_package_json(folder).text("name") or folder.name)
    return re.fullmatch(rf"{re.escape(stem)}(-v?\d+\.\d+\.\d+.*)?\.tgz", path) is not None


def _snapshot(
    folder: Path,
    paths: Iterable[str],
    tracked: Mapping[str, _InGit],
    limits: Limits = WAIVED_LIMITS,
) -> Tree:
    builder = TreeBuilder(limits)
    for path in paths:
        if _is_own_tarball(folder, path):
            continue
        try:
            status = os.lstat(folder / path)
        except (FileNotFoundError, NotADirectoryError):
            continue  # git still lists a file that was deleted.
        if stat.S_ISREG(status.st_mode):
            _add_file(builder, path, folder / path, status, tracked.get(path, _InGit()))
        elif stat.S_ISLNK(status.st_mode):
            builder.add_link(path)
        elif stat.S_ISDIR(status.st_mode):
            if path in tracked and not tracked[path].submodule:
                continue  # It was a file, and what it holds now is listed too.
            builder.add_unsafe(path.rstrip("/"), "is a git submodule, or is nested too deeply")
        else:
            builder.add_unsafe(path, "is a device, a pipe or another special file")
        if builder.full:
            break
    return builder.build()


def _add_file(
    builder: TreeBuilder, path: str, file: Path, status: os.stat_result, git: _InGit
) -> None:
    executable = git.executable if os.name == "nt" else bool(status.st_mode & 0o100)
    if git.converted and status.st_size <= WAIVED_LIMITS.bytes:
        builder.add_lazy(path, File.of(file.read_bytes().replace(b"\r\n", b"\n"), executable))
    else:
        builder.add_file(path, status.st_size, executable, lambda: file.open("rb"))


def _is_left_out(path: str) -> bool:
    own = any(path == name or path.startswith(name + "/") for name in _SCOPE_FILES)
    return own or not _LEFT_OUT.isdisjoint(path.split("/"))


def _tracked_paths(folder: Path) -> dict[str, _InGit]:
    """What git would commit. Empty outside a repository, or in a folder that it ignores."""
    real = folder.resolve()
    if repository_root(real) is None:
        return {}
    from pipkg.base.git import GitError, run_git

    options = ("--stage", "--eol", "--others", "--exclude-standard", "--exclude=node_modules")
    try:
        listing = os.fsdecode(run_git("ls-files", "-z", *options, cwd=folder))
    except GitError:
        return {}
    rows = re.findall(r"(?:(\d+) \w+ \d\t)?i/(\S*) +w/(\S*) +attr/([^\t]*)\t([^\0]*)\0", listing)
    # A tracked folder may since have become a link, which leads out of the package.
    parents = {os.path.dirname(row[-1]) for row in rows}
    moved = {parent for parent in parents if (real / parent).resolve() != real / parent}

    @cache
    def converts_all() -> bool:
        asked = run_git("config", "--default=false", "core.autocrlf", cwd=folder)
        return asked.strip().lower() not in (b"false", b"no", b"off", b"0")

    return {
        path: _InGit(
            executable=mode == "100755",
            converted=(held, here) == ("lf", "crlf")
            and "-text" not in attributes
            and (bool(attributes.strip()) or converts_all()),
            submodule=mode == "160000" or path.endswith("/"),
        )
        for mode, held, here, attributes, path in rows
        if path != "./" and not _is_left_out(path) and os.path.dirname(path) not in moved
    }


def _ignore_lines(folder: Path) -> list[str]:
    file = folder / ".gitignore"
    data = read_bytes(file) if file.is_file() else None
    return (data or b"").decode("utf-8-sig", "replace").splitlines()


def _rules_above(folder: Path) -> list[_Ignores]:
    """The repository's rules for a folder that git cannot list, less those that drop all of it."""
    real, found = folder.resolve(), []
    root = repository_root(real)
    for above in (each for each in real.parents if root and each.is_relative_to(root)):
        down = real.relative_to(above).as_posix() + "/"
        lines = _ignore_lines(above)
        narrow = [x for x in lines if not IgnoreRules([x], Effort()).verdict(down + "any-name")]
        found.append(("", down, IgnoreRules(narrow, Effort())))
    return found


def _unignored_paths(root: Path, prefix: str, above: list[_Ignores] | None) -> Iterator[str]:
    """With None for `above`, no ignore file counts."""
    rules = above
    if above is not None and (lines := _ignore_lines(root / prefix)):
        rules = [(prefix, "", IgnoreRules(lines, Effort())), *above]
    with os.scandir(root / prefix) as scan:
        entries = {prefix + entry.name: entry.is_dir(follow_symlinks=False) for entry in scan}
    for path, is_folder in sorted(entries.items()):
        name = path + "/" * is_folder
        verdicts = (each.verdict(add + name.removeprefix(cut)) for cut, add, each in rules or ())
        if _is_left_out(path) or next((v for v in verdicts if v is not None), False):
            continue
        if is_folder and path.count("/") < MAX_PATH_DEPTH:
            yield from _unignored_paths(root, name, rules)
        else:
            yield path
