"""Whether the patterns in settings.json leave a file on. Pi tries each spelling of its path."""

from pipkg.package.patterns import Effort
from pipkg.package.resources import MATCH_SECONDS, apply_filters, is_filter


class Filters:
    def __init__(self, patterns: list[str]) -> None:
        self._patterns = patterns
        self._effort = Effort(MATCH_SECONDS)

    def by_rank(self, spellings: list[str]) -> bool:
        """As a rule: includes (everything if there are none), then `!`, then `+`, then `-`."""
        ranked = sorted(self._patterns, key=lambda pattern: "!+-".find(pattern[:1]))
        return self._last_word(ranked, spellings, all(map(is_filter, ranked)))

    def in_turn(self, spellings: list[str], was_on: bool) -> bool:
        """With `autoload: false`, in the order in which they are listed."""
        return self._last_word(self._patterns, spellings, was_on)

    def _last_word(self, patterns: list[str], spellings: list[str], otherwise: bool) -> bool:
        for pattern in reversed(patterns):
            target = pattern[1:] if is_filter(pattern) else pattern
            excluding = ("-" if pattern.startswith(("+", "-")) else "!") + target
            if apply_filters(spellings, [excluding], self._effort) != spellings:
                return not pattern.startswith(("!", "-"))
        return otherwise
