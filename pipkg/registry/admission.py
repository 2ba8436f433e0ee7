"""Which packages a registry takes."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from typing import Literal

from pipkg.base.errors import PipkgError
from pipkg.package.findings import Report, Violation
from pipkg.package.manifest import read_manifest
from pipkg.package.tree import Tree
from pipkg.package.waivers import LOAD_RULES
from pipkg.registry.backend import BACKEND_FILE, check_backend, read_piwin_json

RULE = "registry-entry"


def publish_violations(
    tree: Tree, report: Report, accepts: Literal["piwin", "any"], *, is_folder: bool = False
) -> list[Violation]:
    """The report's violations, with `registry-entry` in place of `no-resources`.

    A tree of one .ts file counts as a single file, unless the entry's `subdir` `is_folder`.
    """
    if not tree.whole:
        return report.violations
    # A backend's `main` is a program for piwin to start, so Pi's way of loading is no test of it.
    moot = ("no-resources", *(LOAD_RULES if is_backend_only(tree) else ()))
    kept = [violation for violation in report.violations if violation.rule not in moot]
    added = [*_check_piwin_json(tree), *_check_entry_point(tree, report, accepts, is_folder)]
    if accepts == "piwin":
        added += _check_byte_order_marks(tree)
    return sorted(kept + added, key=lambda violation: violation.rule)


def single_module(paths: Iterable[str]) -> str | None:
    """The path, if there is nothing but one .ts file at the top."""
    match list(paths):
        case [lone] if "/" not in lone and lone.endswith(".ts") and not lone.endswith(".d.ts"):
            return lone
    return None


def _declares_backend(tree: Tree) -> bool:
    try:
        return "sessionBackend" in read_piwin_json(tree)
    except PipkgError:
        return False


def is_backend_only(tree: Tree) -> bool:
    """Whether it is a session backend that names no extension for Pi."""
    return (
        _declares_backend(tree)
        and "index.ts" not in tree.files
        and "extensions" not in tree.folders
        and not read_manifest(tree).resources.get("extensions")
    )


def _check_piwin_json(tree: Tree) -> Iterator[Violation]:
    try:
        settings = read_piwin_json(tree)
    except PipkgError as error:
        problems = [error.message.removeprefix("it ")]
    else:
        declared = "sessionBackend" in settings
        problems = list(check_backend(settings["sessionBackend"], tree)) if declared else []
    for problem in problems:
        yield Violation(RULE, BACKEND_FILE, problem, "Correct the file.")


def _check_byte_order_marks(tree: Tree) -> Iterator[Violation]:
    for path in ("package.json", BACKEND_FILE):
        if path in tree.files and tree.read(path).startswith(BOM_UTF8):
            message = "starts with a byte order mark (BOM), which piwin's registry cannot parse"
            yield Violation(RULE, path, message, "Save it as plain UTF-8.")


def _check_entry_point(
    tree: Tree, report: Report, accepts: str, is_folder: bool
) -> Iterator[Violation]:
    single_file = not is_folder and single_module(tree.files)
    if single_file or "index.ts" in tree.files or _declares_backend(tree):
        return
    if accepts == "any":
        empty = (violation for violation in report.violations if violation.rule == "no-resources")
        yield from (Violation(RULE, v.path, v.message, v.fix) for v in empty)
        return
    if report.resources.extensions:
        fix = "Bundle it with `pipkg publish --bundle`, which makes a root index.ts."
    else:
        fix = "Add an index.ts, or use a registry made by `registry-ci init`, which takes any kind."
    message = "piwin's registry wants a root index.ts, a single .ts file or a session backend"
    yield Violation(RULE, ".", message, fix)
