"""Making an entry's text fit for a page, a link or a command."""

import re
from urllib.parse import quote

from pipkg.base.text import printable

_SCRIPTS = (
    ("ja", re.compile("[\u3041-\u30fa]")),
    ("ko", re.compile("[\uac00-\ud7a3]")),
    ("zh", re.compile("[\u4e00-\u9fff]")),
)


def line(text: str) -> str:
    """One line, with control and reordering characters spelled out."""
    return printable(" ".join(text.split()))


def language(text: str) -> str:
    """A `lang` for fonts and screen readers: the same character is drawn differently in each."""
    if text.isascii():
        return "en"
    return next((tag for tag, script in _SCRIPTS if script.search(text)), "")


def web_address(url: str | None) -> str | None:
    """An http(s) address with no quote, space or backslash left in it; None for anything else."""
    if not url or not url.lower().startswith(("https://", "http://")):
        return None
    return quote(url, safe="/:?#[]@&=+,;%", errors="replace")
