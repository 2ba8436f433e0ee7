"""Works backwards from an expression to the code that gives it its value."""

import itertools
from collections.abc import Iterator

from pipkg.package.scan.imports import Import
from pipkg.package.scan.modules import Modules
from pipkg.package.scan.source import Source
from pipkg.package.scan.syntax import CLASSES, FUNCTIONS, MEMBERS, NAMES, Code

# What is still to be done to a value: read a property, take any element, or call it.
Steps = tuple["str | Code", ...]
ELEMENT = "[]"
MAX_CHOICES = 64
_MAX_STEPS = 600
_NEARBY_STEPS = 24
_SMALL_MODULE_BYTES = 16 * 1024
_MAX_DEPTH = 40
_PASS_THROUGH = ("defineTool", "freeze", "URL", "Request", "String")
_ITERATORS = ("forEach", "map", "flatMap")


class Values:
    """Answers are nodes that cannot be reduced further; None stands for one that is unknown.

    A `nearby` search suits questions that are asked thousands of times: it is shorter, and leaves
    the part where it starts only for small modules.
    """

    def __init__(self, modules: Modules, nearby: bool = False) -> None:
        self._modules = modules
        self._nearby = nearby
        self._home = "", 0, 0
        self._steps = self._depth = 0
        # The call through which each function that is being read was entered.
        self._calls: dict[tuple[str, int], Code] = {}

    def of(self, code: Code | None, *steps: str) -> list[Code | None]:
        self._begin(code)
        return self._reduce(code, steps)

    def also(self, code: Code | None, *steps: str) -> list[Code | None]:
        """Like `of`, but as part of the last question and within what is left of its effort."""
        return self._reduce(code, steps)

    def exported(self, path: str, name: str) -> list[Code | None]:
        self._begin(None)
        return self._export(path, (name,))

    def _begin(self, code: Code | None) -> None:
        self._steps = _MAX_STEPS - _NEARBY_STEPS if self._nearby else 0
        if code and self._nearby:
            self._home = code.source.path, *code.source.surroundings(code.start)

    def _is_far(self, source: Source, position: int) -> bool:
        path, start, end = self._home
        at_home = source.path == path and start <= position < end
        return self._nearby and not at_home and len(source.data) > _SMALL_MODULE_BYTES

    def _references(self, name: Code) -> Iterator[Code]:
        outline = self._modules.outline(name.source.path)
        is_large = self._is_far(name.source, -1)
        return outline.references(name, self._home[1:] if is_large else None)

    def _reduce(self, code: Code | None, steps: Steps) -> list[Code | None]:
        self._steps += 1
        if not code or self._steps > _MAX_STEPS or self._depth > _MAX_DEPTH:
            return [None]
        self._depth += 1
        try:
            return self._expression(code.unwrapped(), steps)
        finally:
            self._depth -= 1

    def _each(self, codes: list[Code], steps: Steps) -> list[Code | None]:
        return [found for code in codes for found in self._reduce(code, steps)]

    def _expression(self, code: Code, steps: Steps) -> list[Code | None]:
        if alternatives := code.alternatives():
            return self._each(alternatives, steps)
        if code.type in NAMES or code.type.endswith(("identifier_pattern", "type_identifier")):
            return self._name(code, steps)
        if code.type in MEMBERS:
            key = code.key
            return self._reduce(code.field("object"), (key, *steps)) if key else [None]
        if code.type in ("call_expression", "new_expression"):
            return self._result(code, steps)
        if not steps:
            return [code]
        step, rest = steps[0], steps[1:]
        if isinstance(step, Code):
            return self._returned(code, step, rest) if code.type in FUNCTIONS else [None]
        if code.type == "array" and step == ELEMENT:
            return [
                found
                for item in code.children
                for found in (
                    self._each(item.children, steps)
                    if item.type == "spread_element"
                    else self._reduce(item, rest)
                )
            ]
        if code.type == "object":
            return self._property(code, step, rest)
        if code.type in CLASSES or code.type == "enum_declaration":
            return self._property(code.field("body") or code, step, rest) or [None]
        return [None]

    def _property(self, holder: Code, key: str, rest: Steps) -> list[Code | None]:
        """Empty if the object certainly lacks it."""
        unknown: list[Code | None] = []
        for member in reversed(holder.children):
            if member.type == "spread_element":
                found = self._each(member.children, (key, *rest))
                if any(found):
                    return found
                unknown = unknown or found
            elif member.key == key:
                return self._reduce(member.field("value") or member, rest)
        return unknown

    def _result(self, call: Code, steps: Steps) -> list[Code | None]:
        name, arguments, callee = call.callee_name, call.arguments, call.callee
        if name in _PASS_THROUGH and arguments:
            return self._reduce(arguments[0], steps)
        if name in ("bind", "filter", "toString") and callee and callee.type in MEMBERS:
            return self._reduce(callee.field("object"), steps)
        outline = self._modules.outline(call.source.path)
        if name == "require" or (callee and callee.type == "import"):
            item = next((i for i in outline.imports if i.span == (call.start, call.end)), None)
            return self._imported(item, call.source.path, steps) if item else [None]
        if call.type == "new_expression":
            return self._reduce(callee, steps) if steps else [call]
        found = self._reduce(callee, (call, *steps))
        if found != [None]:
            return found
        # What Pi's tool builders make is named after them.
        return [call] if not steps or (steps == ("name",) and self._is_pis(callee)) else [None]

    def _is_pis(self, callee: Code | None) -> bool:
        item = callee and self._modules.outline(callee.source.path).imported.get(callee.text)
        return bool(callee and item and self._modules.target(item, callee.source.path)[0] == "pi")

    def _returned(self, function: Code, call: Code, steps: Steps) -> list[Code | None]:
        body = function.field("body")
        results = [body] if body and body.type != "statement_block" else list(function.returned())
        key = function.source.path, function.start
        if key in self._calls:
            return [None]
        self._calls[key] = call
        try:
            return self._each(results, steps) if results else [None]
        finally:
            del self._calls[key]

    def _name(self, name: Code, steps: Steps) -> list[Code | None]:
        source = name.source
        outline = self._modules.outline(source.path)
        binding = outline.binding(name)
        if binding is None:
            return [] if name.text == "undefined" else [None]
        if (item := outline.imported.get(name.text)) and binding == outline.bindings[name.text]:
            original = item.names[name.text]
            return self._imported(
                item, source.path, steps if original == "*" else (original, *steps)
            )
        if self._is_far(source, binding):
            return [None]
        declared = source.at(binding)
        holder = declared.parent
        if holder.field("name") == declared and holder.type != "variable_declarator":
            return self._reduce(holder, steps)
        if holder.type == "variable_declarator" and (
            not holder.field("value") or holder.parent.has_token("let")
        ):
            writes = [each.parent for each in self._references(declared) if each.is_assigned]
            if len(writes) == 1 and not holder.field("value"):
                return self._reduce(writes[0].field("right"), steps)
            if writes:
                return [None]
        return self._pattern(declared, steps)

    def _pattern(self, pattern: Code, steps: Steps) -> list[Code | None]:
        for holder in pattern.ancestors():
            if holder.type == "variable_declarator":
                return self._reduce(holder.field("value"), steps)
            if holder.type == "for_in_statement" and holder.has_token("of"):
                return self._reduce(holder.field("right"), (ELEMENT, *steps))
            if holder.type in FUNCTIONS:
                places = [i for i, each in enumerate(holder.parameters) if each.contains(pattern)]
                return self._argument(holder, places[0], steps) if places else [None]
            if holder.type == "object_pattern":
                key = (pattern.field("left") or pattern).key
                if not key:
                    return [None]
                steps = (key, *steps)
            elif not holder.type.endswith(("pair_pattern", "assignment_pattern", "parameter")):
                if holder.type != "formal_parameters":
                    return [None]
                continue
            if not holder.type.endswith("parameter"):
                pattern = holder
        return [None]

    def _argument(self, function: Code, index: int, steps: Steps) -> list[Code | None]:
        """What a parameter receives, from the call in hand or else from every call of it."""
        holder = function.parent
        if call := self._calls.get((function.source.path, function.start)):
            calls = [call]
        elif holder.type == "arguments" and holder.parent.callee_name in _ITERATORS and not index:
            callee = holder.parent.callee
            return self._reduce(callee and callee.field("object"), (ELEMENT, *steps))
        else:
            if not (name := function.own_name):
                return [None]
            mentions = itertools.chain(self._references(name), self._uses_elsewhere(name))
            limited = itertools.islice(mentions, MAX_CHOICES)
            calls = [each.parent for each in limited if each.parent.callee == each]
        given = [call.arguments[index] for call in calls if index < len(call.arguments)]
        return self._each(given, steps) if given else [None]

    def _uses_elsewhere(self, name: Code) -> Iterator[Code]:
        """The mentions of an exported function in the modules that import it."""
        path, modules = name.source.path, self._modules
        modules.outline(path).read_mentions(name.text)
        if self._nearby or name.text not in modules.outline(path).exports:
            return
        for importer in modules.importers(path):
            outline = modules.outline(importer)
            for local, item in outline.imported.items():
                if item.names[local] == name.text and modules.target(item, importer)[1] == path:
                    yield from self._references(outline.source.at(outline.bindings[local]))

    def _imported(self, item: Import, importer: str, steps: Steps) -> list[Code | None]:
        kind, path = self._modules.target(item, importer)
        return (
            self._export(path, steps)
            if kind == "code" and not self._is_far(self._modules.source(path), -1)
            else [None]
        )

    def _export(self, path: str, steps: Steps) -> list[Code | None]:
        self._steps += 1
        if self._steps > _MAX_STEPS or self._depth > _MAX_DEPTH:
            return [None]
        outline = self._modules.outline(path)
        outline.read_through(len(outline.source.data))
        name = steps[0] if steps and isinstance(steps[0], str) else ""
        if span := outline.exports.get(name):
            return self._reduce(outline.source.at(*span), steps[1:])
        self._depth += 1
        try:
            for item in outline.imports:
                if item.kind == "export" and (name in item.names or not item.names):
                    original = item.names.get(name, name)
                    onward = steps[1:] if original == "*" else (original, *steps[1:])
                    if any(found := self._imported(item, path, onward)):
                        return found
        finally:
            self._depth -= 1
        for target, value in outline.commonjs_exports():
            if target == name:
                return self._reduce(value, steps[1:])
            if not target:
                return self._reduce(value, steps[1:] if name == "default" else steps)
        return [None]
