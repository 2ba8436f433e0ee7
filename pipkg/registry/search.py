"""Scoring a package against a query, as piwin's registry does."""

import re
import unicodedata
from collections.abc import Sequence

MAX_WORDS = 16
_EQUALS_NAME, _IN_NAME, _IN_KEYWORD, _IN_DESCRIPTION = 8, 4, 2, 1


def fold(text: str) -> str:
    """Letter case and full-width forms make no difference."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()


def haystack(package_id: str, title: str, keywords: Sequence[str], description: str) -> str:
    return fold("\n".join([package_id, title, description, *keywords]))


class Query:
    def __init__(self, text: str) -> None:
        self.text = " ".join(fold(text).split())
        # Chinese puts no space before a Latin word.
        self._words = re.findall(r"[\u2e80-\u9fff]+|[^\s\u2e80-\u9fff]+", self.text)[:MAX_WORDS]

    def is_exact(self, package_id: str, title: str = "") -> bool:
        return self.text in (fold(package_id), fold(package_id).rpartition("/")[2], fold(title))

    def matches(self, everything: str) -> bool:
        for word in self._words:
            if word not in everything and not _mostly_present(word, everything):
                return False
        return True

    def score(
        self, package_id: str, title: str, keywords: Sequence[str], description: str
    ) -> float:
        """Each word's best score, added up; nothing if any word is missing."""
        everything = haystack(package_id, title, keywords, description)
        if not self.matches(everything):
            return 0
        total = 0.0
        for word in self._words:
            if word not in everything:
                total += _IN_DESCRIPTION / 2
            elif word in (fold(title), fold(package_id).rpartition("/")[2]):
                total += _EQUALS_NAME
            elif word in fold(f"{package_id}\n{title}"):
                total += _IN_NAME
            else:
                total += _IN_KEYWORD if word in fold("\n".join(keywords)) else _IN_DESCRIPTION
        return total


def _mostly_present(word: str, text: str) -> bool:
    """Chinese words are not spaced either, so a phrase matches through its pairs of characters."""
    if len(word) < 3 or word[0] < "\u2e80":
        return False
    pairs = [word[i : i + 2] for i in range(len(word) - 1)]
    return 2 * sum(pair in text for pair in pairs) > len(pairs)
