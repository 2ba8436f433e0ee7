"""Files that will not be, or do, what they seem."""

import re
from collections.abc import Iterator

from pipkg.package.findings import Advice, Report
from pipkg.package.tree import Tree

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
# ELF, and Mach-O in its 32-bit and 64-bit forms.
_EXECUTABLES = (b"\x7fELF", b"\xce\xfa\xed\xfe", b"\xcf\xfa\xed\xfe")
_NATIVE_SUFFIXES = (".node", ".so", ".dylib", ".dll", ".exe")
# U+202A to U+202E and U+2066 to U+2069, which reorder the text around them.
_BIDIRECTIONAL = rb"\xe2(?:\x80[\xaa-\xae]|\x81[\xa6-\xa9])"
_MAX_FRONT_MATTER = 64 * 1024


def advise_on_files(tree: Tree, report: Report) -> Iterator[Advice]:
    for path in tree.files:
        if "node_modules" in path.split("/"):
            continue
        data = tree.read(path)
        if data.startswith(_LFS_POINTER):
            message = "is a Git LFS pointer, not the file. Commit the content itself."
            yield Advice("lfs-pointer", path, None, message)
        elif data.startswith(_EXECUTABLES) or path.endswith(_NATIVE_SUFFIXES):
            message = "is a native binary: it runs on one platform only, and cannot be scanned."
            yield Advice("native-binary", path, None, message)
        elif b"\0" not in data[:8192] and (match := re.search(_BIDIRECTIONAL, data)):
            message = (
                f"U+{ord(match[0].decode()):04X} makes text read in another order than it runs. "
                "Remove it, or write it as an escape."
            )
            yield Advice("hidden-bidi", path, data.count(b"\n", 0, match.start()) + 1, message)
    yield from syntax_warnings(report)
    for path in report.resources.skills:
        # A loose README beside the skills is not meant as one.
        is_meant = path.endswith("SKILL.md") or tree.read(path).startswith(b"---")
        if is_meant and (problem := _skill_problem(tree.read(path))):
            yield Advice("skill-description", path, None, f"Pi drops this skill: {problem}.")


def syntax_warnings(report: Report) -> Iterator[Advice]:
    for gap in report.scan.parse_errors:
        message = "seems to have a syntax error, so Pi may not start. `pipkg verify` will tell."
        yield Advice("syntax-error", gap.path, gap.line, message)


def _skill_problem(data: bytes) -> str | None:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    text = data[:_MAX_FRONT_MATTER].decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    block, closed, _ = text[3:].partition("\n---")
    try:
        fields = YAML(typ="safe").load(block) if text.startswith("---") and closed else None
    except (YAMLError, ValueError, TypeError, RecursionError):
        return "its front matter is not valid YAML. Quote any value that holds a colon"
    description = fields.get("description") if isinstance(fields, dict) else None
    if isinstance(description, str) and description.strip():
        return None
    return "its front matter has no `description`"
