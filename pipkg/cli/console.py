"""All output and every question. Whatever is passed in is shown as text, never obeyed."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise, repeat
from typing import TextIO

from pipkg.base.errors import Declined, PipkgError
from pipkg.base.progress import Progress
from pipkg.base.text import printable

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_BAR_WIDTH = 24

# Text, or text with the name of a style.
Span = str | tuple[str, str]


def width_of(text: str) -> int:
    """Terminal columns: Chinese characters take two, and combining marks none."""
    if text.isascii():
        return len(text)
    from unicodedata import category, east_asian_width

    marks = ("Mn", "Me", "Cf")
    return sum(0 if category(c) in marks else 1 + (east_asian_width(c) in "WF") for c in text)


def shorten(text: str, width: int) -> str:
    if width_of(text) <= width:
        return text
    text = text[:width]
    while text and width_of(text) >= width:
        text = text[:-1]
    return text + "…"


class Console(Progress):
    def __init__(self) -> None:
        self.quiet = self.verbose = self.json = False
        self.json_written = False
        self._bar_shown = False

    @property
    def interactive(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()

    def out(self, *spans: Span, indent: int | None = None) -> None:
        """Data. With --json, only `emit` writes to stdout."""
        if not self.json:
            self._line(sys.stdout, spans, indent)

    def say(self, *spans: Span, indent: int | None = None) -> None:
        """Commentary, which -q drops."""
        if not self.quiet:
            self.tell(*spans, indent=indent)

    def tell(self, *spans: Span, indent: int | None = None) -> None:
        """Commentary that must be seen. With `indent`, long lines wrap to that column."""
        self._line(sys.stderr, spans, indent)

    def emit(self, value: object) -> None:
        if self.json:
            import json

            import msgspec

            self.json_written = True
            print(json.dumps(msgspec.to_builtins(value), indent=2))

    def note(self, message: str) -> None:
        self.say(message, indent=2)

    def detail(self, message: str) -> None:
        if self.verbose:
            self.tell((message, "dim"))

    def warn(self, message: str, hint: str = "") -> None:
        self.say(("warning:", "yellow"), " ", message, indent=2)
        if hint and not self.quiet:
            self.hint(hint)

    def hint(self, hint: str) -> None:
        self.tell("  ", ("hint:", "cyan"), " ", hint, indent=8)

    def error(self, error: PipkgError, body: Iterable[Sequence[Span]] = ()) -> None:
        label: list[Span] = [] if isinstance(error, Declined) else [("error:", "red"), " "]
        self.tell(*label, error.message, indent=2)
        for line in error.details:
            self.tell("  ", line, indent=4)
        for spans in body:
            self.tell(*spans, indent=4)
        if error.hint:
            self.hint(error.hint)

    def confirm(self, question: str, default: bool = False) -> bool:
        """No one to ask means no."""
        while self.interactive:
            self._clear_bar()
            sys.stderr.write(f"{printable(question)} [{'Y/n' if default else 'y/N'}] ")
            sys.stderr.flush()
            line = sys.stdin.readline()
            if not line:
                self.tell()
                break
            if (answer := line.strip().lower()) in ("", "y", "yes", "n", "no"):
                return answer.startswith("y") if answer else default
        return False

    def require_yes(self, question: str, refused: str, hint: str) -> None:
        """A user's no is their choice. Having no one to ask is an error."""
        if not self.confirm(question):
            raise (Declined if self.interactive else PipkgError)(refused, hint)

    def table(
        self,
        header: Sequence[str],
        rows: Sequence[Sequence[Span]],
        elastic: int = -1,
        below: Callable[[int], None] = lambda row: None,
    ) -> None:
        """Aligned columns; empty ones are left out. A terminal cuts column `elastic` to fit.

        `below` is called with each row's number, to write what belongs under it.
        """
        cells = [[(title, "dim") for title in header], *([_styled(c) for c in row] for row in rows)]
        used = [i for i in range(len(header)) if any(row[i][0] for row in cells[1:])]
        widths = {i: max(width_of(row[i][0]) for row in cells) for i in used}
        elastic %= len(header)
        if (columns := _columns(sys.stdout)) and elastic in widths:
            excess = sum(widths.values()) + 2 * (len(used) - 1) - columns
            widths[elastic] = max(widths[elastic] - max(excess, 0), min(widths[elastic], 12))
        for number, row in enumerate(cells, -1):
            spans: list[Span] = []
            for i in used:
                text = shorten(row[i][0], widths[i])
                spans += [(text, row[i][1]), " " * (widths[i] - width_of(text) + 2)]
            self.out(*spans)
            if number >= 0:
                below(number)

    def fitted(self, text: str, column: int) -> str:
        """A long word such as a hash, cut at a terminal's edge unless -v is given."""
        columns = None if self.verbose else _columns(sys.stdout)
        return shorten(text, columns - column) if columns else text

    def fitted_path(self, path: str, column: int) -> str:
        """A path that would pass a terminal's edge loses its first folders."""
        columns = _columns(sys.stdout)
        shown, rest = path, path
        while columns and column + width_of(shown) > columns and "/" in rest:
            rest = rest.partition("/")[2]
            shown = "…/" + rest
        return shown

    def advance(self, activity: str, done: int, total: int) -> None:
        if self.quiet or not _is_fancy(sys.stderr):
            return
        filled = _BAR_WIDTH * done // max(total, 1)
        bar = "━" * filled + "\x1b[2m" + "─" * (_BAR_WIDTH - filled) + "\x1b[0m"
        self._bar_shown = True
        sys.stderr.write(f"\r\x1b[K{printable(activity)} {bar} {done}/{total}\r")
        sys.stderr.flush()

    def close(self) -> None:
        self._clear_bar()
        sys.stdout.flush()
        sys.stderr.flush()

    def _clear_bar(self) -> None:
        if self._bar_shown:
            self._bar_shown = False
            sys.stderr.write("\r\x1b[K")
            sys.stderr.flush()

    def _line(self, stream: TextIO, spans: Sequence[Span], indent: int | None) -> None:
        self._clear_bar()
        pieces = list(map(_styled, spans))
        if indent is not None and (columns := _columns(stream)):
            pieces = _wrapped(pieces, columns, indent)
        colour = _is_fancy(stream) and not os.environ.get("NO_COLOR")
        runs = ((s, "".join(t for t, _ in run)) for s, run in groupby(pieces, key=lambda p: p[1]))
        text = "".join(f"\x1b[{_CODES[s]}m{t}\x1b[0m" if s and t and colour else t for s, t in runs)
        if stream is sys.stderr:
            sys.stdout.flush()
        stream.write(text.rstrip(" ") + "\n")


def _styled(span: Span) -> tuple[str, str]:
    return (printable(span), "") if isinstance(span, str) else (printable(span[0]), span[1])


def _is_fancy(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _columns(stream: TextIO) -> int | None:
    """A pipe gets whole lines, which are easier to search."""
    return os.get_terminal_size(stream.fileno()).columns or 80 if stream.isatty() else None


def _wrapped(pieces: list[tuple[str, str]], columns: int, indent: int) -> list[tuple[str, str]]:
    words = [(*word, style) for text, style in pieces for word in _words(text, columns - indent)]
    wrapped, column = [], 0
    for (gap, word, style), (next_gap, next_word, _) in pairwise([*words, ("", "", "")]):
        # A comma or a colon in another style stays with the word before it.
        trailer = next_word if not next_gap and next_word in (",", ":") else ""
        width = width_of(word + trailer)
        may_break = word and column > indent and (gap or word not in (",", ":"))
        if may_break and column + len(gap) + width > columns:
            gap, column = "", max(2, min(indent, columns - width)) if indent else 0
            wrapped.append(("\n" + " " * column, ""))
        wrapped.append((gap + word, style))
        column += width_of(gap + word)
    return wrapped


def _words(text: str, room: int) -> Iterator[tuple[str, str]]:
    """What a line may not break in, with the spaces before it: a `command`, a path or a word.

    Chinese prose has no spaces, and may break before any character but a closing mark.
    """
    for gap, word in re.findall(r"( *)(`[^`]*`\S*|[^ ]+|$)", text):
        is_path = re.search(r"[/.]\w", word) and width_of(word) <= room
        if not gap and not word:
            continue
        if word.isascii() or word.startswith("`") or is_path:
            yield gap, word
        else:
            parts = re.findall(r"(?:[^\u2e80-\uffef]+|.)[，。、；：！？）」』》]*", word)
            yield from zip(chain([gap], repeat("")), parts, strict=False)


console = Console()
