"""Spells out the text that an expression stands for."""

import itertools
import re

from pipkg.package.scan.syntax import Code
from pipkg.package.scan.values import MAX_CHOICES, Values

# Stands in a string for a part that is computed.
HOLE = "\0"
_MAX_DEPTH = 12


def strings(values: Values, code: Code | None, *steps: str) -> list[str]:
    """Each text that the expression can have, with a HOLE for every computed part."""
    return _texts(values, values.of(code, *steps), 0)


def _texts(values: Values, found: list[Code | None], depth: int) -> list[str]:
    texts = (text for each in found for text in _spell(values, each, depth))
    return list(dict.fromkeys(texts))[:MAX_CHOICES] or [HOLE]


def _spell(values: Values, code: Code | None, depth: int) -> list[str]:
    def inner(piece: Code) -> list[str]:
        return _texts(values, values.also(piece), depth + 1)

    if not code or depth > _MAX_DEPTH:
        return [HOLE]
    if (literal := code.literal) is not None:
        return [literal]
    glue = ""
    if code.type == "template_string":
        pieces = [
            inner(piece.children[0]) if piece.children else [piece.text] for piece in code.children
        ]
    elif code.type == "binary_expression" and code.field_text("operator") == "+":
        pieces = [inner(piece) for piece in code.children]
    elif re.fullmatch(r"(\w*path\w*\.)?(join|resolve)", code.field_text("function")[:40]):
        glue, pieces = "/", [inner(piece) for piece in code.arguments]
        pieces = [[text or HOLE for text in piece] for piece in pieces]
    elif code.callee_name == "homedir":
        return ["~"]
    elif tool := re.fullmatch("create([A-Z][a-z]+)Tool(Definition)?", code.callee_name):
        return [tool[1].lower()]
    else:
        return [HOLE]
    texts = map(glue.join, itertools.islice(itertools.product(*pieces), MAX_CHOICES))
    return [text if len(text) < 4096 else HOLE for text in texts]
