"""What a module declares, imports and exports, gathered in one pass over its syntax."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pipkg.package.findings import PARSE_ERROR, Gap
from pipkg.package.scan.budget import NAMES_PER_IMPORT
from pipkg.package.scan.imports import Import, ImportCalls
from pipkg.package.scan.scopes import declared_by, hoisted_from, is_in_type, local_binding
from pipkg.package.scan.source import Source
from pipkg.package.scan.syntax import MEMBERS, NAMES, Code, Unreadable
from pipkg.package.scan.words import ESCAPED_LETTER, last_mention

if TYPE_CHECKING:
    from tree_sitter import Node

Span = tuple[int, int]

_NEWER_THAN_THE_GRAMMAR = rb"export\s+type\s*\*|\bwith\s*\{|[<,]\s*(in|out) |import(\s+defer|\()"


class Outline:
    """Given `through`, reads only that far at first, and on when asked about a later name."""

    def __init__(self, source: Source, through: int | None = None) -> None:
        self.source = source
        self.bindings: dict[str, int] = {}
        self.imports: list[Import] = []
        # The specifier and line of each import statement, those of types included.
        self.mentioned: list[tuple[str, int]] = []
        self.imported: dict[str, Import] = {}
        # Each export's expression, or the name that declares it.
        self.exports: dict[str, Span] = {}
        self.gaps: list[Gap] = []
        self.is_cut_short = False
        self._calls = ImportCalls(self)
        self._is_reading = False
        self._asked: set[str] = set()
        self.read_through(len(source.data) if through is None else through)

    def read_through(self, position: int) -> None:
        source = self.source
        if self._is_done() or position < source.parsed_bytes:
            return
        self._is_reading = True
        try:
            for statements in source.parts(position):
                self._read_part(statements)
                del statements
        except Unreadable as error:
            line = source.line_at(source.parsed_bytes) if source.parsed_bytes else None
            self.gaps.append(Gap(str(error), source.path, line))
            self.is_cut_short = True
        self._is_reading = False

    def read_mentions(self, name: str) -> None:
        source = self.source
        if not self._is_done() and name not in self._asked:
            self._asked.add(name)
            if (position := last_mention(name, source.data, source.parsed_bytes)) is not None:
                self.read_through(position)

    def positions(self, name: str, within: Span | None = None) -> Iterator[int]:
        self.read_mentions(name)
        return self.source.positions(name, *within or ())

    def binding(self, name: Code) -> int | None:
        """None for a global."""
        if local := local_binding(name):
            return local[0]
        self.read_mentions(name.text)
        return self.bindings.get(name.text)

    def mentions(self, name: Code, within: Span | None = None) -> tuple[int | None, Iterator[int]]:
        """The name's binding, and each position in its scope where its spelling occurs."""
        if local := local_binding(name):
            return local[0], self.source.positions(name.text, local[1].start, local[1].end)
        positions = self.positions(name.text, within)
        return self.bindings.get(name.text), positions

    def references(self, name: Code, within: Span | None = None) -> Iterator[Code]:
        binding, positions = self.mentions(name, within)
        return (code for code in map(self.source.at, positions) if self.refers_to(code, binding))

    def refers_to(self, code: Code, binding: int | None) -> bool:
        return (
            code.type in NAMES
            and code.start != binding
            and code.parent.type not in ("import_specifier", "import_clause", "namespace_import")
            and self.binding(code) == binding
            and not is_in_type(code)
        )

    def is_kept(self, item: Import) -> bool | None:
        """Whether TypeScript's transform keeps the import; None if a parse error leaves doubt."""
        if item.kind != "import" or not item.names or not self.source.is_typescript:
            return True
        verdict: bool | None = False
        for name in item.names:
            self.read_mentions(name)
            for code in self.source.find(name):
                if self.refers_to(code, self.bindings[name]):
                    if not any(above.node.has_error for above in code.ancestors()[:3]):
                        return True
                    verdict = None
        return None if self.is_cut_short else verdict

    def commonjs_exports(self) -> list[tuple[str, Code | None]]:
        """What is assigned to each name of `exports`, the last first. No name means all of it."""
        found = []
        for code in self.source.find("exports"):
            if code.parent.text == "module.exports":
                code = code.parent
            target = code.parent if code.parent.type in MEMBERS else code
            if target.is_assigned:
                name = "" if target == code else target.key or "?"
                found.append((name, target.parent.field("right")))
        return found[::-1]

    def _is_done(self) -> bool:
        source = self.source
        return self._is_reading or self.is_cut_short or source.parsed_bytes == len(source.data)

    def _size(self) -> int:
        return len(self.bindings) + NAMES_PER_IMPORT * len(self.imports)

    def _read_part(self, statements: list[Code]) -> None:
        known = self._size()
        self.source.budget.tick()
        for statement in statements:
            if statement.node.has_error and not self.gaps:
                self.gaps.append(_parse_gap(statement))
            if statement.type == "import_statement":
                self._read_import(statement)
            elif statement.type == "export_statement":
                self._read_export(statement)
            elif statement.type != "comment":
                for name in (*hoisted_from(statement), *declared_by(statement)):
                    self.bindings[name.text] = name.start
        if statements:
            start, end = min(statements[0].start, statements[-1].start), statements[-1].end
            self.imports += self._calls.between(start, end)
            self._read_escapes(start, end)
        self.source.budget.count_names(self._size() - known)

    def _read_import(self, statement: Code) -> None:
        # A module can have thousands, so this looks at bare nodes.
        parts = {node.type: node for node in statement.node.children}
        clause = parts.get("import_clause") or parts.get("import_require_clause")
        origin = parts.get("string") or (clause and clause.child_by_field_name("source"))
        if not origin:
            return
        source = self.source
        item = Import("import", Code(source, origin).literal, statement)
        self.mentioned.append((item.specifier or "", item.line))
        if "type" in parts:
            return
        erased = False
        for name, original in _bound_by(source, clause) if clause else ():
            if not name:
                erased = True
                continue
            text = source.text_of(name)
            item.names[text] = original
            self.bindings[text], self.imported[text] = name.start_byte, item
        if item.names or not erased:
            self.imports.append(item)

    def _read_export(self, statement: Code) -> None:
        if declaration := statement.field("declaration"):
            names = {name.text: (name.start, name.end) for name in declared_by(declaration)}
            self.bindings.update((text, start) for text, (start, _) in names.items())
            is_default = (
                statement.has_token("default") and declaration.type != "interface_declaration"
            )
            self.exports |= (
                {"default": (declaration.start, declaration.end)} if is_default else names
            )
            return
        children = statement.children
        if not children or re.match(r"export\s+type\b", statement.text):
            return
        if statement.has_token("default") or statement.has_token("="):
            value = statement.field("value") or children[0]
            self.exports["default"] = value.start, value.end
            return
        listed = [each for c in children if c.type == "export_clause" for each in c.children]
        kept = {
            (each.field_text("alias") or each.field_text("name")).strip("'\""): name
            for each in listed
            if (name := each.field("name")) and not each.has_token("type")
        }
        origin = statement.field("source")
        if not origin:
            self.exports.update((alias, (n.start, n.end)) for alias, n in kept.items())
        elif kept or not listed:
            item = Import("export", origin.literal, statement)
            item.names = {alias: name.text for alias, name in kept.items()}
            if children[0].type == "namespace_export":
                item.names = {children[0].text.split()[-1]: "*"}
            self.imports.append(item)

    def _read_escapes(self, start: int, end: int) -> None:
        for match in re.finditer(ESCAPED_LETTER, self.source.data[start:end]):
            code = self.source.at(start + match.start())
            if "identifier" in code.type:
                self.gaps.append(Gap("spells a name with escapes", self.source.path, code.line))


def _bound_by(source: Source, clause: Node) -> Iterator[tuple[Node | None, str]]:
    """Each name that an import binds, or None for a type, with the name that it is exported by."""
    for node in clause.named_children:
        if node.type == "named_imports":
            for each in node.named_children:
                if name := each.child_by_field_name("name"):
                    bound = each.child_by_field_name("alias") or name
                    is_type = each.start_byte != name.start_byte
                    yield None if is_type else bound, source.text_of(name).strip("'\"")
        elif node.type == "identifier":
            yield node, "default" if clause.type == "import_clause" else "*"
        elif node.type == "namespace_import":
            yield from ((name, "*") for name in node.named_children[-1:])


def _parse_gap(code: Code) -> Gap:
    while inner := next((child for child in code.node.children if child.has_error), None):
        code = Code(code.source, inner)
    code = _unmatched_bracket(code) or code
    data = code.source.data
    nearby = data[max(code.start - 120, data.rfind(b"\n", 0, code.start) + 1) : code.start + 120]
    is_new = re.search(_NEWER_THAN_THE_GRAMMAR, nearby.partition(b"\n")[0])
    reason = "uses syntax that the scan cannot parse" if is_new else PARSE_ERROR
    return Gap(reason, code.source.path, code.line)


def _unmatched_bracket(error: Code) -> Code | None:
    """Recovery can wrap a whole file in one error, with the brackets that it could not pair."""
    unclosed: list[Node] = []
    for node in error.node.children:
        if node.type in ("(", "[", "{"):
            unclosed.append(node)
        elif node.type in (")", "]", "}") and (
            not unclosed or unclosed.pop().type + node.type not in ("()", "[]", "{}")
        ):
            return Code(error.source, node)
    return Code(error.source, unclosed[-1]) if unclosed else None
