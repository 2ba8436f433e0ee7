"""One file of code, parsed on demand within bounded time and memory."""

from __future__ import annotations

import time
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from pipkg.package.scan.syntax import Code, Unreadable
from pipkg.package.scan.vocabulary import WORDS

if TYPE_CHECKING:
    from tree_sitter import Language, Node

SCAN_SECONDS = 2.2
PARSE_SECONDS = 0.8
# A syntax tree takes 30 times its source or more, so a large file is parsed in parts, cut between
# top-level statements, and only the latest trees are kept.
PART_BYTES = 192 * 1024
MAX_STATEMENT_BYTES = 1024**2
KEPT_BYTES = 768 * 1024
_READ_BYTES = 2048

_NAME_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$"
_ONLY_NAMES = bytes(byte if byte in _NAME_BYTES else 32 for byte in range(256))
_WORDS = frozenset(word.encode() for word in WORDS)
_TEXT = ("comment", "string_fragment", "regex_pattern", "jsx_text", "hash_bang_line")


class Budget:
    """The processor time and the syntax trees of one scan."""

    def __init__(self) -> None:
        self.deadline = time.thread_time() + SCAN_SECONDS
        self._ticks = 0
        self._roots: dict[tuple[str, int], tuple[Node, int]] = {}
        self._kept_bytes = 0

    def tick(self) -> None:
        if not self._ticks:
            if time.thread_time() > self.deadline:
                raise Unreadable("was not finished within the scan's time limit")
            self._ticks = 16
        self._ticks -= 1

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
    """`words` are those of the scan's vocabulary that occur anywhere, in comments too."""

    def __init__(self, path: str, data: bytes, budget: Budget) -> None:
        self.path = path
        self.data = data
        self.budget = budget
        self.is_typescript = path.endswith(("ts", "tsx"))
        self.words: set[str] = set()
        for start in range(0, len(data), PART_BYTES):
            names = data[start : start + PART_BYTES + 64].translate(_ONLY_NAMES).split()
            self.words.update(map(bytes.decode, _WORDS.intersection(names)))
        # The names that each inner scope declares, by its span.
        self.scopes: dict[tuple[int, int], dict[str, int]] = {}
        # Where each part starts, and last, where parsing has got to.
        self._cuts = [0]

    def parts(self) -> Iterator[list[Code]]:
        """Parse the file for the first time, giving each part's top-level statements."""
        while (start := self._cuts[-1]) < len(self.data):
            for size in (PART_BYTES, 3 * PART_BYTES, MAX_STATEMENT_BYTES):
                end = min(start + size, len(self.data))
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

    @property
    def parsed_bytes(self) -> int:
        return self._cuts[-1]

    def part_at(self, position: int) -> int:
        return min(bisect_right(self._cuts, position), len(self._cuts) - 1) - 1

    def root_at(self, position: int) -> Node:
        part = self.part_at(position)
        start, end = self._cuts[part : part + 2]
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
        while needle and (start := data.find(needle, start, end)) >= 0:
            self.budget.tick()
            after = start + len(needle)
            if (not start or data[start - 1] not in _NAME_BYTES) and (
                after == len(data) or data[after] not in _NAME_BYTES
            ):
                yield start
            start = after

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
        deadline = min(self.budget.deadline, time.thread_time() + PARSE_SECONDS)
        data, late = self.data, False

        # Ending the input early is what stops a parse that has run away.
        def read(offset: int, _point: object) -> bytes:
            nonlocal late
            late = late or time.thread_time() > deadline
            return b"" if late else data[offset : min(offset + _READ_BYTES, end)]

        row = self.line_at(start) - 1
        span = Range((row, 0), (row + data.count(b"\n", start, end) + 1, 0), start, end)
        grammar = ("tsx" if self.path.endswith("x") else "ts") if self.is_typescript else "js"
        tree = Parser(_language(grammar), included_ranges=[span]).parse(read)
        if late or not tree:
            raise Unreadable("took too long to parse")
        return tree.root_node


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
