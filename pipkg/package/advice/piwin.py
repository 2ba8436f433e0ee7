"""piwin rates an extension by the words in its index file, which can differ from the scan."""

import re
from collections.abc import Iterator

from pipkg.package.findings import Advice, Compatibility, Report
from pipkg.package.tree import Tree

_RAW = r"""\bprocess\.stdin\.setRawMode\s*\(|\b(from|require\s*\()\s*["'](neo-)?blessed["']"""
_TERMINAL = (
    r"\b(render(Call|Result)|register(MessageRenderer|EntryRenderer|MarkdownTransformer|Theme"
    r"|Shortcut|Keybinding)|keybinding|set(Theme|EditorComponent|Header|Footer)"
    r"|addAutocompleteProvider|onTerminalInput)\b|\b(ui\.custom|reload)\s*\("
    r"|\bsetWidget\s*\([^,()]{0,200},\s*((async|function|new)\b|(\([^()]{0,200}\)|\w+)\s*=>)"
)
_AGENT = r"\bregister(Tool|Provider|Command)\b|\b(pi\.on|ui\.(confirm|select|input|notify))\s*\("


def advise_on_piwin(tree: Tree, report: Report) -> Iterator[Advice]:
    extensions = report.resources.extensions
    candidates = extensions if len(tree.files) == 1 else ["index.ts", "index.js"]
    path = next((path for path in candidates if path in tree.files), None)
    ours = report.scan.compatibility
    if path is None or path not in extensions or ours == "unverified":
        return
    text = tree.read(path).decode(errors="replace")
    theirs, marker = rate_like_piwin(text)
    if theirs == ours:
        return
    message = f"piwin will show this as {theirs}, where the scan finds it {ours}: "
    if marker and theirs != "compatible":
        word = re.split(r"\s*\(", marker[0])[0]
        message += f"it searches this one file for words, comments included, and finds `{word}`."
        yield Advice("piwin-level", path, text.count("\n", 0, marker.start()) + 1, message)
    else:
        first = report.scan.terminal_calls[0]
        message += f"it does not see `{first.call}` at {first.path}:{first.line}."
        yield Advice("piwin-level", path, None, message)


def rate_like_piwin(text: str) -> tuple[Compatibility, re.Match[str] | None]:
    """The level, and the words that lower it."""
    if raw := re.search(_RAW, text):
        return "incompatible", raw
    if terminal := re.search(_TERMINAL, text):
        return "degraded" if re.search(_AGENT, text) else "incompatible", terminal
    return "compatible", None
