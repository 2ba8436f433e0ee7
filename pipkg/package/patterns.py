"""Globs and ignore files, matched within a bounded effort."""

import math
import re
import time
from collections.abc import Callable, Iterable
from functools import cache

from pipkg.base.errors import TooLarge

MAX_PATTERN_LENGTH = 512
MAX_IGNORE_LINES = 2000
_MAX_BRACE_EXPANSIONS = 64
_MAX_GROUPS = 3
_MAX_WAYS = 100_000


class TooComplex(TooLarge):
    def __init__(self, pattern: str) -> None:
        super().__init__(f"the pattern `{pattern[:60]}` is too costly to match", "Simplify it.")


class Effort:
    """Refuses a match that could backtrack without end, and any match after `seconds` of CPU."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._deadline = time.thread_time() + seconds

    def spend(self, pattern: str, path: str) -> None:
        # A wildcard can end wherever the character that follows it occurs.
        ways = math.prod(1 + (path.count(stop) if stop else len(path)) for stop in _stops(pattern))
        if ways > _MAX_WAYS or time.thread_time() > self._deadline:
            raise TooComplex(pattern)


@cache
def _stops(pattern: str) -> list[str]:
    """The literal after each inner wildcard; empty where any character could follow."""
    return re.findall(r"\*+(?!\*|$)([^\[?\\{},|()@!+]?)", pattern.replace("!(", "*("))


def glob_matcher(pattern: str, effort: Effort) -> Callable[[str], bool]:
    """Matches as minimatch does."""
    if not re.search(r"[*?\[{(\\]", pattern):
        return pattern.__eq__
    from wcmatch import glob
    from wcmatch._wcparse import PatternLimitException

    groups = len(re.findall(r"[?*+@!]\(", pattern))
    repeats_a_choice = re.search(r"[*+]\([^)]*[*?+|]", pattern)
    if len(pattern) > MAX_PATTERN_LENGTH or groups > _MAX_GROUPS or repeats_a_choice:
        raise TooComplex(pattern)
    flags = glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB | glob.FORCEUNIX | glob.CASE
    try:
        compiled = glob.compile(pattern, flags=flags, limit=_MAX_BRACE_EXPANSIONS)
    except (PatternLimitException, RecursionError, re.error):
        raise TooComplex(pattern) from None

    def matches(path: str) -> bool:
        effort.spend(pattern, path)
        return compiled.match(path)

    return matches


class IgnoreRules:
    """The lines of one ignore file. Prune while walking: a folder's verdict covers its files."""

    def __init__(self, lines: Iterable[str], effort: Effort) -> None:
        from pathspec import GitIgnoreSpec

        self._effort = effort
        self._rules: list[tuple[str, re.Pattern[str], bool]] = []
        for line in lines:
            if len(line) > MAX_PATTERN_LENGTH or len(self._rules) > MAX_IGNORE_LINES:
                raise TooComplex(line)
            try:
                [pattern] = GitIgnoreSpec.from_lines([line]).patterns
            except (ValueError, re.error):
                continue  # git and Pi both pass over a line that they cannot read.
            if pattern.include is not None and pattern.regex:
                self._rules.append((line, pattern.regex, pattern.include))

    def verdict(self, path: str) -> bool | None:
        """Whether the last matching line ignores the path, which ends in `/` for a folder."""
        self._effort.spend("the ignore file", path)
        for line, regex, ignores in reversed(self._rules):
            if line.count("*") > 1:
                self._effort.spend(line, path)
            # A match that ends at a parent folder was already weighed on the way down.
            if any(not m.lastgroup or m.end() == len(path) for m in regex.finditer(path)):
                return ignores
        return None
