"""One file of code, parsed on demand within bounded time and memory."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from pipkg.package.scan import words
from pipkg.package.scan.budget import PARSE_SECONDS, Budget, Clock
from pipkg.package.scan.skim import skim
from pipkg.package.scan.syntax import Code, Unreadable

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# A syntax tree takes 30 times its source or more, so a large file is parsed in parts, cut between
# top-level statements.
PART_BYTES = 192 * 1024
PART_WEIGHT = 30_000
# A part grows to hold one long statement, for as long as it weighs no more than this.
MAX_WEIGHT = 90_000
_READ_BYTES = 2048
_TEXT = ("comment", "string_fragment", "regex_pattern", "jsx_text", "hash_bang_line")


class Source:
    def __init__(self, path: str, data: bytes, budget: Budget) -> None:
        self.path = path
        self.data = data
        self.skim = skim(data)
        self.words = self.skim.words
        self.budget = budget
        self.is_typescript = path.endswith(("ts", "tsx"))
        # The names that each inner scope declares, by its span.
        self.scopes: dict[tuple[int, int], dict[str, int]] = {}
        # Where each part starts, and last, where parsing has got to.
        self._cuts = [0]

    def parts(self, through: int) -> Iterator[list[Code]]:
        """Parse on, at least as far as `through`, giving each part's top-level statements."""
        if head := self._up_to_export(through):
            yield head
            return
        while (start := self._cuts[-1]) < len(self.data):
            for end in self._ends(start):
                root = self._parse(start, end)
                statements = root.children
                if end == len(self.data) or (statements := _whole(statements)):
                    break
                del root
            else:
                raise Unreadable("has a statement that is too large or too broken to parse")
            self.budget.keep((self.path, start), root)
            self._cuts.append(end if end == len(self.data) else statements[-1].end_byte)
            if root.is_error and end == len(self.data):
                statements = [*statements, root]
            yield [Code(self, node) for node in statements]

    def _up_to_export(self, through: int) -> list[Code]:
        """`export` can only begin a statement, so code before it that parses cleanly is whole."""
        data, start = self.data, self.parsed_bytes
        end = data.find(b"\nexport ", through) + 1
        comment = data.rfind(b"/*", start, end)
        if not end or (comment >= 0 and data.find(b"*/", comment + 2, end) < 0):
            return []
        root = self._parse(start, end)
        if root.has_error or not root.child_count:
            return []
        self.budget.keep((self.path, start), root)
        self._cuts.append(end)
        return [Code(self, node) for node in root.children]

    def _ends(self, start: int) -> Iterator[int]:
        """Ever later places at which to try cutting a part."""
        data, end = self.data, min(start + PART_BYTES, len(self.data))
        while self._weight(start, end) > PART_WEIGHT:
            end = (start + end) // 2
        yield end
        while end < len(data):
            step = end - start
            while self._weight(start, end + step) > MAX_WEIGHT:
                if (step := step // 2) < (end - start) // 8:
                    return
            end = min(end + step, len(data))
            yield end

    def _weight(self, start: int, end: int) -> int:
        return words.weight_of(self.data[start:end])

    @property
    def parsed_bytes(self) -> int:
        return self._cuts[-1]

    def surroundings(self, position: int) -> tuple[int, int]:
        """The stretch around a position that is cheap to search."""
        is_small = len(self.data) <= PART_BYTES
        return (0, len(self.data)) if is_small else self.part_around(position)

    def part_around(self, position: int) -> tuple[int, int]:
        part = bisect_right(self._cuts, position, hi=len(self._cuts) - 1)
        return self._cuts[part - 1], self._cuts[part]

    def root_at(self, position: int) -> Node:
        start, end = self.part_around(position)
        root = self.budget.recall((self.path, start))
        if not root:
            root = self._parse(start, end)
            self.budget.keep((self.path, start), root)
        return root

    def at(self, start: int, end: int = 0) -> Code:
        """The smallest node that covers these bytes."""
        self.budget.tick()
        root = self.root_at(start)
        return Code(self, root.descendant_for_byte_range(start, end or start + 1) or root)

    def text_of(self, node: Node) -> str:
        return self.data[node.start_byte : node.end_byte].decode(errors="replace")

    def line_at(self, position: int) -> int:
        return self.data.count(b"\n", 0, position) + 1

    def positions(self, word: str, start: int = 0, end: int | None = None) -> Iterator[int]:
        """Where the word stands alone in the parsed text."""
        data, needle = self.data, word.encode()
        end = min(end or len(data), self.parsed_bytes)
        for at, stop in self.skim.stretches(needle, start, end) if needle else ():
            while (at := data.find(needle, at, stop)) >= 0:
                self.budget.tick()
                after = at + len(needle)
                if words.stands_alone(data, at, after):
                    yield at
                at = after

    def find(self, word: str, start: int = 0, end: int | None = None) -> Iterator[Code]:
        """The names and keywords that are spelled `word`."""
        for position in self.positions(word, start, end):
            code = self.at(position)
            if code.type not in _TEXT and code.text == word:
                yield code

    def _parse(self, start: int, end: int) -> Node:
        from tree_sitter import Parser, Range

        self.budget.tick()
        self.budget.make_room(min(end - start, 3 * self._weight(start, end)))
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
