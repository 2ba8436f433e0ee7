"""A verdict as Markdown and as annotations. Outside text is never markup, a link or a mention."""

import re
from collections.abc import Iterator

from pipkg.base.errors import PipkgError
from pipkg.base.text import plural, printable, some
from registry_ci.verdict import (
    NO_SECURITY_REVIEW,
    YANKS_ARE_PERMANENT,
    NewVersion,
    NewYank,
    Verdict,
)

MARKER = "<!-- registry-ci -->"
MAX_MESSAGE_LENGTH = 600
# Four lists of this many bytes fit in a comment, which holds 65,536 characters.
_MAX_LIST_BYTES = 14_000
_WORD = re.compile(r"""(?:`[^`]*`|"(?:\\.|[^"\\])*"|\S)+""")
_MARKED = re.compile(r'`([^`]+)`|"(?! )([^"\\]+)(?<! )"')
# GitHub makes a link of seven hexadecimal digits that start a commit's hash.
_PLAIN_WORD = re.compile(r"(?![0-9A-Fa-f]{7})(?:[A-Za-z]+(?:['-][A-Za-z]+)*|[0-9][0-9.,]*|40-hex)|")


def markdown(verdict: Verdict, commit: str) -> str:
    if verdict.problems:
        title = f"❌ {plural(len(verdict.problems), 'problem')} to mend before this can be merged"
    elif verdict.flags:
        title = f"⚠️ Passed, with {plural(len(verdict.flags), 'flag')} for the reviewer"
    else:
        title = "✅ Passed"
    checked = some(map(_code, verdict.checked), 20)
    parts = [
        f"### {title}",
        f"Checked {checked} at {commit[:12]}." if checked else f"{commit[:12]} touches no entry.",
        _list("Problems", [f"{_code(p.path)}: {_prose(p.message)}" for p in verdict.problems]),
        _list(
            "For the reviewer",
            [
                f"**{flag.kind}** {_code(flag.path)}: {_prose(flag.message)}"
                for flag in verdict.flags
            ],
        ),
        _list("New versions", list(map(_version, verdict.versions))),
        _list("Yanks", list(map(_yank, verdict.yanks))),
        YANKS_ARE_PERMANENT if verdict.yanks else "",
        NO_SECURITY_REVIEW if verdict.versions or not verdict.yanks else "",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def undecided(error: PipkgError, commit: str) -> str:
    return (
        f"### ⏸️ Could not check {commit[:12]}\n\n{_prose(error.message)}\n\n"
        "This says nothing about the change. Push again, or ask a maintainer to re-run the job.\n"
    )


def annotations(verdict: Verdict) -> Iterator[str]:
    for problem in verdict.problems:
        yield annotation("error", f"{problem.path}: {problem.message}", file=problem.path)
    for flag in verdict.flags:
        yield annotation("warning", f"{flag.path}: {flag.message}", file=flag.path, title=flag.kind)


def annotation(level: str, message: str, **properties: str) -> str:
    """A workflow command, on one line whatever it quotes."""
    listed = ",".join(
        f"{name}={_data(value).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    return f"::{level} {listed}".rstrip() + f"::{_data(message)}"


def _data(text: str) -> str:
    return _line(text).replace("%", "%25")


def _line(text: str) -> str:
    line = printable(text[: MAX_MESSAGE_LENGTH + 1])
    return line if len(line) <= MAX_MESSAGE_LENGTH else line[:MAX_MESSAGE_LENGTH] + "…"


def _code(text: str) -> str:
    """In a code span nothing is markup, a link or a mention. No backtick is left to end it."""
    return "`" + (_line(text).replace("`", "'") or " ") + "`"


def _prose(text: str) -> str:
    """Ordinary words stay as they are. What is quoted, or could mean anything, becomes code."""
    return " ".join(map(_inert, _WORD.findall(_line(text))))


def _inert(word: str) -> str:
    rest = word.lstrip("(")
    core = rest.rstrip(").,;:?")
    if _PLAIN_WORD.fullmatch(core):
        return word
    # A code span is quotation enough, unless the marks show a space or stand for an escape.
    marked = _MARKED.fullmatch(core)
    text = marked[1] or marked[2] if marked else core
    return word.removesuffix(rest) + _code(text) + rest.removeprefix(core)


def _yank(yank: NewYank) -> str:
    return f"{_code(f'{yank.id}@{yank.version}')}, with the reason {_code(yank.reason)}"


def _version(new: NewVersion) -> str:
    original = f", [original]({new.original})" if new.original else ""
    return f"{_code(f'{new.id}@{new.version}')} ([source]({new.url}){original}): {new.description}"


def _list(title: str, items: list[str]) -> str:
    lines: list[str] = []
    size = 0
    for item in items:
        size += len(item.encode()) + 3
        if size > _MAX_LIST_BYTES:
            lines.append(f"- and {len(items) - len(lines):,} more, which the job's log has")
            break
        lines.append(f"- {item}")
    return "\n".join([f"#### {title}", "", *lines]) if items else ""
