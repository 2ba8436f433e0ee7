"""One file of code, parsed on demand within bounded time and memory."""

from __future__ import annotations

import re
import time
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from pipkg.package.scan.syntax import Code, Unreadable
from pipkg.package.scan.vocabulary import WORDS

if TYPE_CHECKING:
    from tree_sitter import Language, Node

SCAN_SECONDS = 2.4
# Each module that is read to its end earns more, so that only code that resists the scan runs out.
SECONDS_PER_BYTE = 1e-6
PARSE_SECONDS = 0.8
# A syntax tree takes 30 times its source or more, so a large file is parsed in parts, cut between
# top-level statements, and only the latest trees are kept.
PART_BYTES = 192 * 1024
# A part grows to hold one long statement, for as long as it has no more punctuation than this.
MAX_PUNCTUATION = 120_000
KEPT_BYTES = 1024 * 1024
_READ_BYTES = 2048
_OVERLAP = 64

_NAME_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$"
_ONLY_NAMES = bytes(byte if byte in _NAME_BYTES else 32 for byte in range(256))
_NOT_PUNCTUATION = _NAME_BYTES + b" \t\r\n"
_WORDS = frozenset(word.encode() for word in WORDS)
# What cannot follow a name in code: another word, unless that is an operator.
PROSE = rb" (?!(?:in|of|instanceof|as|satisfies)\b)[A-Za-z]"
_NOT_A_NAME = re.compile(rb"[\w$]|" + PROSE)
_TEXT = ("comment", "string_fragment", "regex_pattern", "jsx_text", "hash_bang_line")


class Clock:
    """Counts this thread's processor time, so that a busy machine changes no result.

    Asking for that time is a system call that gives up the processor, so it is asked for only
    when the wall clock says that the limit could have been reached.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._started: float | None = None
        self._look_at = time.monotonic() + 0.02

    def extend(self, seconds: float) -> None:
        self._seconds += seconds

    def has_run_out(self) -> bool:
        if (now := time.monotonic()) < self._look_at:
            return False
        used = time.thread_time()
        self._started = self._started or used
        left = self._started + self._seconds - used
        self._look_at = now + left
        return left <= 0


class Budget:
    """The processor time and the syntax trees of one scan."""

    def __init__(self) -> None:
        self.clock = Clock(SCAN_SECONDS)
        self._roots: dict[tuple[str, int], tuple[Node, int]] = {}
        self._kept_bytes = 0

    def tick(self) -> None:
        if self.clock.has_run_out():
            raise Unreadable("was not finished within the scan's time limit")

    def recall(self, key: tuple[str, int]) -> Node | None:
        if kept := self._roots.pop(key, None):
            self._roots[key] = kept
        return kept and kept[0]

    def make_room(self, size: int) -> None:
        while self._roots and self._kept_bytes + size > KEPT_BYTES:
            self._kept_bytes -= self._roots.pop(next(iter(self._roots)))[1]

    def keep(self, key: tuple[str, int], root: Node, size: int) -> None:
        self._roots[key] = root, size
        self._kept_bytes += size


class Source:
    """`words` are those of the scan's vocabulary that may occur in it as code."""

    def __init__(self, path: str, data: bytes, budget: Budget) -> None:
        self.path = path
        self.data = data
        self.budget = budget
        self.is_typescript = path.endswith(("ts", "tsx"))
        self.words: set[str] = set()
        # The words of each block of a large file, so that a search can skip most of it.
        self._blocks: list[set[bytes]] = []
        for start in range(0, len(data), PART_BYTES):
            names = data[start : start + PART_BYTES + _OVERLAP].translate(_ONLY_NAMES).split()
            if len(data) > 2 * PART_BYTES:
                self._blocks.append(set(names))
            self.words.update(
                w.decode() for w in _WORDS.intersection(names) if _may_be_code(w, data)
            )
        # The names that each inner scope declares, by its span.
        self.scopes: dict[tuple[int, int], dict[str, int]] = {}
        # Where each part starts, and last, where parsing has got to.
        self._cuts = [0]

    def parts(self) -> Iterator[list[Code]]:
        """Parse the file for the first time, giving each part's top-level statements."""
        while (start := self._cuts[-1]) < len(self.data):
            for end in self._ends(start):
                root = self._parse(start, end)
                statements = root.children
                if end == len(self.data) or (statements := _whole(statements)):
                    break
                del root
            else:
                raise Unreadable("has a statement that is too large or too broken to parse")
            self.budget.keep((self.path, start), root, end - start)
            self._cuts.append(end if end == len(self.data) else statements[-1].end_byte)
            if root.is_error and end == len(self.data):
                statements = [*statements, root]
            yield [Code(self, node) for node in statements]

    def _ends(self, start: int) -> Iterator[int]:
        end = min(start + PART_BYTES, len(self.data))
        yield end
        while end < len(self.data):
            end = min(2 * end - start, len(self.data))
            if len(self.data[start:end].translate(None, _NOT_PUNCTUATION)) > MAX_PUNCTUATION:
                return
            yield end

    @property
    def parsed_bytes(self) -> int:
        return self._cuts[-1]

    def part_around(self, position: int) -> tuple[int, int]:
        part = bisect_right(self._cuts, position, hi=len(self._cuts) - 1)
        return self._cuts[part - 1], self._cuts[part]

    def root_at(self, position: int) -> Node:
        start, end = self.part_around(position)
        root = self.budget.recall((self.path, start))
        if not root:
            root = self._parse(start, end)
            self.budget.keep((self.path, start), root, end - start)
        return root

    def at(self, start: int, end: int = 0) -> Code:
        """The smallest node that covers these bytes."""
        self.budget.tick()
        root = self.root_at(start)
        return Code(self, root.descendant_for_byte_range(start, end or start + 1) or root)

    def line_at(self, position: int) -> int:
        return self.data.count(b"\n", 0, position) + 1

    def positions(self, word: str, start: int = 0, end: int | None = None) -> Iterator[int]:
        """Where the word stands alone in the parsed text."""
        data, needle = self.data, word.encode()
        end = self.parsed_bytes if end is None else end
        for at, stop in self._stretches(needle, start, end) if needle else ():
            while (at := data.find(needle, at, stop)) >= 0:
                self.budget.tick()
                after = at + len(needle)
                if (not at or data[at - 1] not in _NAME_BYTES) and (
                    after == len(data) or data[after] not in _NAME_BYTES
                ):
                    yield at
                at = after

    def _stretches(self, word: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
        if not self._blocks or len(word) >= _OVERLAP or not word.isascii() or b"#" in word:
            yield start, end
            return
        for block in range(start // PART_BYTES, (end - 1) // PART_BYTES + 1):
            if word in self._blocks[block]:
                first = block * PART_BYTES
                yield max(start, first), min(end, first + PART_BYTES + len(word) - 1)

    def find(self, word: str, start: int = 0, end: int | None = None) -> Iterator[Code]:
        """The names and keywords that are spelled `word`."""
        for position in self.positions(word, start, end):
            code = self.at(position)
            if code.type not in _TEXT and code.text == word:
                yield code

    def _parse(self, start: int, end: int) -> Node:
        from tree_sitter import Parser, Range

        self.budget.tick()
        self.budget.make_room(end - start)
        data, clock, late = self.data, Clock(PARSE_SECONDS), False

        # Ending the input early is what stops a parse that has run away.
        def read(offset: int, _point: object) -> bytes:
            nonlocal late
            late = late or clock.has_run_out() or self.budget.clock.has_run_out()
            return b"" if late else data[offset : min(offset + _READ_BYTES, end)]

        row = self.line_at(start) - 1
        span = Range((row, 0), (row + data.count(b"\n", start, end) + 1, 0), start, end)
        grammar = ("tsx" if self.path.endswith("x") else "ts") if self.is_typescript else "js"
        tree = Parser(_language(grammar), included_ranges=[span]).parse(read)
        if late or not tree:
            raise Unreadable("took too long to parse")
        return tree.root_node


def _may_be_code(word: bytes, data: bytes) -> bool:
    end = 0
    for _ in range(100):
        if (start := data.find(word, end)) < 0:
            return False
        end = start + len(word)
        if word == b"var" or not _NOT_A_NAME.match(data, end):
            break
    return True


def _whole(nodes: list[Node]) -> list[Node]:
    """The leading statements of a part that its arbitrary end cannot have changed."""
    for count, node in enumerate(nodes):
        if not node.type.endswith(("statement", "declaration", "comment", "hash_bang_line")):
            return nodes[: max(count - 1, 0)]
        # Recovery can close a statement that was cut short. One that ends far from the cut, with
        # others after it, merely holds syntax that the grammar lacks.
        if node.has_error and count:
            return nodes[:count]
        if node.has_error and (len(nodes) < 3 or nodes[1].has_error or nodes[2].has_error):
            return []
    return nodes[:-1]


@cache
def _language(grammar: str) -> Language:
    from tree_sitter import Language

    if grammar == "js":
        import tree_sitter_javascript

        return Language(tree_sitter_javascript.language())
    import tree_sitter_typescript as typescript

    return Language(
        typescript.language_tsx() if grammar == "tsx" else typescript.language_typescript()
    )
