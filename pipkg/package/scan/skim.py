"""The first pass over one module, which reads its text and parses nothing."""

from collections.abc import Iterator

from msgspec import Struct

from pipkg.package.scan import words

BLOCK_BYTES = 192 * 1024
_OVERLAP = 64
_FILTER_BYTES = 64 * 1024


class Skim(Struct, gc=False):
    # The words of the scan's vocabulary that may occur as code.
    words: set[str]
    # All that the module may import, or None if it takes a parse to tell.
    specifiers: list[str] | None
    looks_odd: bool
    # Which names each block of a large file may hold, by hash, so that a search skips the rest.
    blocks: list[bytearray]

    def stretches(self, word: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The stretches between two positions in which the word may stand."""
        if not self.blocks or len(word) >= _OVERLAP or not word.isascii() or b"#" in word:
            yield start, end
            return
        for block in range(start // BLOCK_BYTES, (end - 1) // BLOCK_BYTES + 1):
            if self.blocks[block][hash(word) % _FILTER_BYTES]:
                first = block * BLOCK_BYTES
                yield max(start, first), min(end, first + BLOCK_BYTES + len(word) - 1)


def skim(data: bytes) -> Skim:
    known: set[str] = set()
    blocks = []
    for start in range(0, len(data), BLOCK_BYTES):
        names = words.names_in(data[start : start + BLOCK_BYTES + _OVERLAP])
        known |= words.known_words(names, data)
        if len(data) > 2 * BLOCK_BYTES:
            blocks.append(block := bytearray(_FILTER_BYTES))
            for name in set(names):
                block[hash(name) % _FILTER_BYTES] = 1
    return Skim(known, words.plain_specifiers(data, known), words.looks_odd(data), blocks)
