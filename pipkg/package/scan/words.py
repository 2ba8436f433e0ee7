"""What can be told about code from its text alone, at a fraction of the cost of parsing it."""

import re
from functools import cache

from pipkg.package.scan.budget import MAX_IMPORTS
from pipkg.package.scan.vocabulary import LOADERS, PHRASES, WORDS

NAME_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$"
# An escape that spells a letter, as in `\u0065val`.
ESCAPED_LETTER = rb"\\u(?:00|\{0*)[4-7][0-9a-fA-F]"
CONFLICT_MARKER = b"<<<<<<< "
HIDDEN_SHEBANG = b"\xef\xbb\xbf#!"
IMPORT_CALL = re.compile(rb"import\s*[(/]")

_ONLY_NAMES = bytes(byte if byte in NAME_BYTES else 32 for byte in range(256))
_NOT_PUNCTUATION = NAME_BYTES + b" \t\r"
_NOT_BRACKETS = bytes(set(range(256)) - set(b"(){}"))
_WORDS = frozenset(word.encode() for word in WORDS)
# What cannot follow a name in code: another word, unless that is an operator.
_PROSE = rb" (?!(?:in|of|instanceof|as|satisfies)\b)[A-Za-z]"
# Each matches wherever an import could be, and captures its specifier if that is written plainly.
_QUOTED = rb"""["']([^"'\\\n]+)["']"""
_FROM = re.compile(rb"from\s*(?:" + _QUOTED + rb"""|["'/\x80-\xff])""")
_IMPORT = re.compile(
    rb"import\s*(?:\(?" + _QUOTED + rb"""(?![ \t]*[^;)\s])(?!\s+[^\w\s])|["'/(\x80-\xff])"""
)
_REQUIRE = rb"require(?:\(" + _QUOTED + rb"\)|\b(?!" + _PROSE + rb"))"


def names_in(data: bytes) -> list[bytes]:
    return data.translate(_ONLY_NAMES).split()


def weight_of(data: bytes) -> int:
    """Foretells a syntax tree's size: the punctuation, and more where the parser has to guess."""
    marks = data.translate(None, _NOT_PUNCTUATION)
    return len(marks) + 6 * marks.count(b"<") + marks.count(b"[") + data.count(b" ") // 4


def known_words(names: list[bytes], data: bytes) -> set[str]:
    """Those of the names that are in the scan's vocabulary, and may occur in the text as code."""
    return {word.decode() for word in _WORDS.intersection(names) if _as_code(word).search(data)}


def last_mention(name: str, data: bytes, start: int) -> int | None:
    """Where the name last occurs after `start`, if that may be as code."""
    needle, end = name.encode(), len(data)
    while (at := data.rfind(needle, start, end)) >= 0:
        if stands_alone(data, at, at + len(needle)) and (
            needle not in _WORDS or name in PHRASES or _as_code(needle).match(data, at)
        ):
            return at
        end = at
    return None


def stands_alone(data: bytes, start: int, end: int) -> bool:
    return (not start or data[start - 1] not in NAME_BYTES) and (
        end == len(data) or data[end] not in NAME_BYTES
    )


def plain_specifiers(data: bytes, words: set[str]) -> list[str] | None:
    """Everything that the module may import, or None if it takes a parse to tell."""
    found = _FROM.findall(data) + _IMPORT.findall(data)
    if "require" in words or "__require" in words:
        found += re.findall(_REQUIRE, data)
    if b"" in found or len(found) > MAX_IMPORTS or "createRequire" in words or "_load" in words:
        return None
    return [specifier.decode(errors="replace") for specifier in found]


def end_of_imports(data: bytes, words: set[str]) -> int:
    """A position past every import. A module that imports by a call may do so anywhere."""
    if not words.isdisjoint(LOADERS) or IMPORT_CALL.search(data):
        return len(data)
    matches = (*_FROM.finditer(data), *_IMPORT.finditer(data))
    return max((match.end() for match in matches), default=0)


def looks_odd(data: bytes) -> bool:
    """Whether the text may be broken, or hide a name from the search for words."""
    brackets = data.translate(None, _NOT_BRACKETS)
    return (
        brackets.count(b"(") != brackets.count(b")")
        or brackets.count(b"{") != brackets.count(b"}")
        or b"\0" in data
        or CONFLICT_MARKER in data
        or data.startswith(HIDDEN_SHEBANG)
        or (b"\\" in data and re.search(ESCAPED_LETTER, data) is not None)
    )


@cache
def _as_code(word: bytes) -> re.Pattern[bytes]:
    return re.compile(PHRASES.get(word.decode()) or word + rb"(?![\w$]|" + _PROSE + rb")")
