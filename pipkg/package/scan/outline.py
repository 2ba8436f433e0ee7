"""What a module declares, imports and exports, gathered in one pass over its syntax."""

import re
from collections.abc import Iterator

from pipkg.package.findings import Gap
from pipkg.package.scan.scopes import declared_by, hoisted_from, is_in_type, local_binding
from pipkg.package.scan.source import Source
from pipkg.package.scan.syntax import CLASSES, FUNCTIONS, NAMES, Code, Unreadable
from pipkg.package.scan.vocabulary import word_set

Span = tuple[int, int]

# An escape that spells a letter, as in `\u0065val`.
ESCAPED_LETTER = rb"\\u(?:00|\{0*)[4-7][0-9a-fA-F]"
_IMPORT_CALL = re.compile(rb"import\s*[(/]")
_UNCONDITIONAL = word_set(
    "expression_statement lexical_declaration variable_declaration variable_declarator "
    "export_statement await_expression parenthesized_expression as_expression member_expression "
    "non_null_expression satisfies_expression assignment_expression call_expression arguments "
    "new_expression object pair array spread_element statement_block"
)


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


class Outline:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.bindings: dict[str, int] = {}
        self.imports: list[Import] = []
        # The specifier and line of each import statement, those of types included.
        self.mentioned: list[tuple[str, int]] = []
        self.imported: dict[str, Import] = {}
        # Each export's expression, or the name that declares it.
        self.exports: dict[str, Span] = {}
        self.gaps: list[Gap] = []
        self._loaders = {"require", "__require"} & source.words
        try:
            for statements in source.parts():
                self._read_part(statements)
                del statements
        except Unreadable as error:
            line = source.line_at(source.parsed_bytes) if source.parsed_bytes else None
            self.gaps.append(Gap(str(error), source.path, line))

    def binding(self, name: Code) -> int | None:
        """None for a global."""
        local = local_binding(name)
        return local[0] if local else self.bindings.get(name.text)

    def mentions(self, name: Code, within: Span | None = None) -> tuple[int | None, Iterator[int]]:
        """The name's binding, and each position in its scope where its spelling occurs."""
        if local := local_binding(name):
            return local[0], self.source.positions(name.text, local[1].start, local[1].end)
        return self.bindings.get(name.text), self.source.positions(name.text, *within or ())

    def refers_to(self, code: Code, binding: int | None) -> bool:
        return (
            code.type in NAMES
            and code.start != binding
            and code.parent.type != "import_specifier"
            and self.binding(code) == binding
            and not is_in_type(code)
        )

    def is_kept(self, item: Import) -> bool | None:
        """Whether TypeScript's transform keeps the import; None if a parse error leaves doubt."""
        if item.kind != "import" or not item.names or not self.source.is_typescript:
            return True
        verdict = False if self.source.parsed_bytes == len(self.source.data) else None
        for name in item.names:
            for code in self.source.find(name):
                if self.refers_to(code, self.bindings[name]):
                    if not any(above.node.has_error for above in code.ancestors()[:3]):
                        return True
                    verdict = None
        return verdict

    def _read_part(self, statements: list[Code]) -> None:
        for statement in statements:
            if statement.node.has_error and not self.gaps:
                self.gaps.append(
                    Gap("could not be parsed", self.source.path, _error(statement).line)
                )
            if statement.type == "import_statement":
                self._read_import(statement)
            elif statement.type == "export_statement":
                self._read_export(statement)
            elif statement.type != "comment":
                for name in (*hoisted_from(statement), *declared_by(statement)):
                    self.bindings[name.text] = name.start
        if statements:
            start, end = min(statements[0].start, statements[-1].start), statements[-1].end
            self._read_calls(start, end)
            self._read_escapes(start, end)

    def _read_import(self, statement: Code) -> None:
        clause = statement.children[0]
        origin = statement.field("source") or clause.field("source")
        if not origin:
            return
        item = Import("import", origin.literal, statement)
        self.mentioned.append((item.specifier or "", item.line))
        if statement.has_token("type"):
            return
        pending = clause.children if clause.type.endswith("_clause") else []
        erased = False
        while pending:
            code = pending.pop()
            if code.type == "named_imports":
                pending += code.children
                continue
            if code.type == "import_specifier":
                name, original = code.field("alias") or code.field("name"), code.key or ""
                if code.has_token("type"):
                    name, erased = None, True
            elif code.type == "namespace_import":
                name, original = next(iter(code.children), None), "*"
            else:
                name = code if code.type == "identifier" else None
                original = "default" if clause.type == "import_clause" else "*"
            if name:
                text = name.text
                item.names[text] = original
                self.bindings[text], self.imported[text] = name.start, item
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

    def _read_calls(self, start: int, end: int) -> None:
        source = self.source
        callees = [source.at(m.start()) for m in _IMPORT_CALL.finditer(source.data, start, end)]
        callees = [code.parent if not code.node.is_named else code for code in callees]
        callees = [code for code in callees if code.type == "import" and not is_in_type(code)]
        if "createRequire" in source.words:
            callees += self._made_loaders(start, end)
        names = sorted(self._loaders)
        for name in names:
            for code in source.find(name, start, end):
                if code.type == "property_identifier" and code.parent.text == "module.require":
                    callees.append(code.parent)
                elif code.type == "identifier" and self._is_loader(code):
                    callees.append(code)
                    if alias := self._alias_of(code):
                        names.append(alias)
        for callee in callees:
            call = callee.parent
            if call.type == "call_expression" and call.callee == callee and call.arguments:
                item = Import("call", call.arguments[0].unwrapped().literal, call)
                item.runs_at = self._when(call, callee)
                self.imports.append(item)

    def _made_loaders(self, start: int, end: int) -> Iterator[Code]:
        renamed = [n for n, item in self.imported.items() if item.names[n] == "createRequire"]
        for name in {"createRequire", *renamed}:
            for code in self.source.find(name, start, end):
                call = code.parent.parent if code.type == "property_identifier" else code.parent
                if call.type == "call_expression":
                    self._alias_of(call)
                    yield call

    def _alias_of(self, loader: Code) -> str | None:
        """Note a variable that now holds `require`, and give its name if that is new."""
        holder = loader.parent
        name = holder.field_text("name") if holder.field("value") == loader else ""
        if holder.type != "variable_declarator" or not name or name in self._loaders:
            return None
        self._loaders.add(name)
        return name

    def _is_loader(self, name: Code) -> bool:
        """Not so when it is a bundler's own `require`, or some other variable of that name."""
        binding = self.binding(name)
        if binding is None or name.text == "__require":
            return True
        origin = self.source.data[binding : binding + 200].partition(b";")[0]
        return bool(re.match(rb"[\w$]+[^=,()]*=.*[rR]equire", origin, re.DOTALL))

    def _when(self, call: Code, callee: Code) -> str:
        if callee.type == "import":
            if call.parent.type != "await_expression":
                return ""
        elif callee.text != "require" or (
            # A `require` made for another folder resolves from there.
            self.binding(callee) is not None
            and b"createRequire(import.meta.url)" not in self.source.data
        ):
            return ""
        for above in call.ancestors():
            if above.type in FUNCTIONS:
                is_factory = self.exports.get("default") == (above.start, above.end)
                return "factory" if is_factory and not self._may_leave(above.start, call) else ""
            if (
                above.type not in _UNCONDITIONAL
                or above.type in CLASSES
                or "?." in _head(above, call)
            ):
                return ""
        return "" if not self.exports and self._may_leave(0, call) else "load"

    def _may_leave(self, start: int, call: Code) -> bool:
        """Whether a `return` before the call could skip it."""
        start = max(start, call.start - 20_000)
        returns = self.source.find("return", start, call.start)
        return any(code.function() == call.function() for code in returns)

    def _read_escapes(self, start: int, end: int) -> None:
        for match in re.finditer(ESCAPED_LETTER, self.source.data[start:end]):
            code = self.source.at(start + match.start())
            if "identifier" in code.type:
                self.gaps.append(Gap("spells a name with escapes", self.source.path, code.line))


def _head(outer: Code, inner: Code) -> str:
    """What stands before the arguments of a call that `inner` is passed to."""
    callee = outer.callee
    return outer.text[: inner.start - outer.start] if callee and not callee.contains(inner) else ""


def _error(code: Code) -> Code:
    while not code.node.is_error:
        inner = next((child for child in code.node.children if child.has_error), None)
        if not inner:
            break
        code = Code(code.source, inner)
    return code
