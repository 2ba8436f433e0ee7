"""Warnings for a package's author: things that load, but will not work as intended."""

import re

from pipkg.package.advice.code import advise_on_code
from pipkg.package.advice.files import advise_on_files
from pipkg.package.advice.metadata import advise_on_metadata
from pipkg.package.advice.piwin import advise_on_piwin
from pipkg.package.findings import Advice, Report
from pipkg.package.manifest import governing_manifests
from pipkg.package.scan.analysis import Analysis
from pipkg.package.tree import Tree

_SILENCER = rb"pipkg-ignore[ \t:]+([\w, \t-]+)"


def advise(tree: Tree, report: Report) -> list[Advice]:
    if not tree.whole:
        return []
    extensions = report.resources.extensions
    manifests = governing_manifests(tree, extensions)
    analysis = Analysis(tree, extensions, manifests, whole=True)
    found = {
        *advise_on_code(analysis),
        *advise_on_piwin(tree, report),
        *advise_on_metadata(tree, manifests, analysis.modules),
        *advise_on_files(tree, report),
    }
    paths = {"package.json", *(advice.path for advice in found)}
    comments = {path: _silenced(tree.read(path)) for path in paths if path in tree.files}

    def is_silenced(advice: Advice) -> bool:
        lines = comments.get(advice.path, {}).get(advice.rule, set())
        if advice.line is None:
            return bool(lines) or advice.rule in comments.get("package.json", {})
        return advice.line in lines or advice.line - 1 in lines

    kept = (advice for advice in found if not is_silenced(advice))
    return sorted(kept, key=lambda each: (each.path, each.line or 0, each.rule, each.message))


def _silenced(data: bytes) -> dict[str, set[int]]:
    """The lines on which a comment names each rule."""
    found: dict[str, set[int]] = {}
    for number, line in enumerate(data.split(b"\n") if b"pipkg-ignore" in data else [], 1):
        if match := re.search(_SILENCER, line):
            for rule in match[1].decode().lower().replace(",", " ").split():
                found.setdefault(rule, set()).add(number)
    return found
