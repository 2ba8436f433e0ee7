"""Small pieces of wording that every layer shares."""

import re
from collections.abc import Iterable

# Controls, line separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """One line in which nothing can move the cursor, change colour or reorder text."""
    if text.isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1], text)


def without_credentials(text: str) -> str:
    return re.sub(r"(?i)\b(https?://)[^/\s]*@", r"\1", text)


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def place(path: str, line: int | None) -> str:
    return f"{path}:{line}" if line else path


def byte_size(count: int) -> str:
    if count < 1024:
        return f"{count} B"
    if count < 1024**2:
        return f"{count / 1024:.1f} KB"
    return f"{count / 1024**2:.1f} MB"


def duration(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600)):
        if seconds >= 2 * length:
            return plural(round(seconds / length), unit)
    return plural(max(1, round(seconds / 60)), "minute")


def some(items: Iterable[str], most: int = 5) -> str:
    """A list cut to a readable length."""
    listed = list(items)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A question to put before a hint, or nothing."""
    import difflib

    close = difflib.get_close_matches(word[:100], list(choices), n=1)
    return f"Did you mean `{close[0]}`? " if close else ""
