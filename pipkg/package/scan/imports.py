"""An import, and the search for those that are made by calling `import` or `require`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pipkg.package.scan.scopes import declared_by, is_in_type
from pipkg.package.scan.syntax import CLASSES, FUNCTIONS, MEMBERS, NAMES, TESTS, WRAPPERS, Code
from pipkg.package.scan.vocabulary import word_set
from pipkg.package.scan.words import IMPORT_CALL

if TYPE_CHECKING:
    from pipkg.package.scan.outline import Outline

_UNCONDITIONAL = word_set(
    "expression_statement lexical_declaration variable_declaration variable_declarator "
    "export_statement await_expression parenthesized_expression as_expression member_expression "
    "non_null_expression satisfies_expression assignment_expression call_expression arguments "
    "new_expression object pair array spread_element statement_block"
)
_LOADER_OWNER = r"[mM]odule\b|globalThis|global\b|import\.meta"


class Import:
    """A static import or re-export, or a call of `import` or `require`.

    `specifier` is None if it is computed. `names` maps each name that a static import binds, or
    that a re-export passes on, to the one it has in the other module; `*` is the whole module.
    """

    __slots__ = ("kind", "line", "names", "runs_at", "span", "specifier")

    def __init__(self, kind: str, specifier: str | None, code: Code) -> None:
        self.kind = kind
        self.specifier = specifier
        self.line = code.line
        self.span = code.start, code.end
        self.names: dict[str, str] = {}
        # "load", "factory" for the body of the default export, or "" if it may never run.
        self.runs_at = "load"


class ImportCalls:
    """A loader that goes where it cannot be followed counts as a computed import."""

    def __init__(self, outline: Outline) -> None:
        self._outline, self._source = outline, outline.source
        self._names = {"require", "__require", "_load"} & outline.source.words

    def between(self, start: int, end: int) -> Iterator[Import]:
        for loader in self._loaders(start, end):
            held = loader
            while held.parent.type in WRAPPERS or held in held.parent.alternatives():
                held = held.parent
            holder = held.parent
            if holder.type == "call_expression" and holder.callee == held:
                for specifier in holder.arguments[:1]:
                    item = Import("call", specifier.unwrapped().literal, holder)
                    item.runs_at = self._when(holder, loader) if held == loader else ""
                    yield item
            elif not self._stays_in_sight(held):
                item = Import("call", None, held)
                item.runs_at = ""
                yield item

    def _loaders(self, start: int, end: int) -> Iterator[Code]:
        source = self._source
        for match in IMPORT_CALL.finditer(source.data, start, end):
            code = source.at(match.start())
            code = code if code.node.is_named else code.parent
            if code.type == "import" and not is_in_type(code):
                yield code
        if "createRequire" in source.words:
            imported = self._outline.imported
            renamed = [n for n, item in imported.items() if item.names[n] == "createRequire"]
            for name in {"createRequire", *renamed}:
                for code in source.find(name, start, end):
                    call = code.parent.parent if code.type == "property_identifier" else code.parent
                    if call.type == "call_expression":
                        yield call
        # Each loader that is given out can add an alias.
        searched: set[str] = set()
        while self._names - searched:
            searched.add(name := min(self._names - searched))
            for code in source.find(name, start, end):
                if code.type == "property_identifier":
                    owner = code.parent.field_text("object")[-40:]
                    if name in ("require", "_load") and re.search(_LOADER_OWNER, owner):
                        yield code.parent
                elif code.type in NAMES and name != "_load" and self._is_loader(code):
                    yield code

    def _is_loader(self, name: Code) -> bool:
        """Not so when it is a bundler's own `require`, or some other variable of that name."""
        binding = self._outline.binding(name)
        if not self._outline.refers_to(name, binding):
            return False
        if binding is None or name.text == "__require":
            return True
        origin = self._source.data[binding : binding + 200].partition(b";")[0]
        return bool(re.match(rb"[\w$]+[^=,()]*=.*[rR]equire", origin, re.DOTALL))

    def _stays_in_sight(self, loader: Code) -> bool:
        holder = loader.parent
        if holder.type in MEMBERS:
            stays = holder.key not in (None, "call", "apply", "bind")
        elif (
            holder.type == "variable_declarator" and holder.parent.parent.type != "export_statement"
        ):
            name = holder.field("name")
            if stays := bool(name and name.type == "identifier"):
                self._names.add(holder.field_text("name"))
        else:
            stays = holder.type in (*TESTS, "if_statement")
        # esbuild wraps `require` in a `__require`, whose calls are found in their turn.
        return stays or any(
            name.text == "__require" for top in loader.ancestors()[-1:] for name in declared_by(top)
        )

    def _when(self, call: Code, callee: Code) -> str:
        if callee.type == "import":
            if call.parent.type != "await_expression":
                return ""
        elif callee.text != "require" or (
            # A `require` made for another folder resolves from there.
            self._outline.binding(callee) is not None
            and b"createRequire(import.meta.url)" not in self._source.data
        ):
            return ""
        for above in call.ancestors():
            if above.type in FUNCTIONS:
                is_factory = self._outline.exports.get("default") == (above.start, above.end)
                return "factory" if is_factory and not self._may_leave(above.start, call) else ""
            if (
                above.type not in _UNCONDITIONAL
                or above.type in CLASSES
                or "?." in _head(above, call)
            ):
                return ""
        return "" if not self._outline.exports and self._may_leave(0, call) else "load"

    def _may_leave(self, start: int, call: Code) -> bool:
        """Whether a `return` before the call could skip it."""
        start = max(start, call.start - 20_000)
        returns = self._source.find("return", start, call.start)
        return any(code.function() == call.function() for code in returns)


def _head(outer: Code, inner: Code) -> str:
    """What stands before the arguments of a call that `inner` is passed to."""
    callee = outer.callee
    return outer.text[: inner.start - outer.start] if callee and not callee.contains(inner) else ""
