"""Follows `pi`, Node's modules and the globals forwards, to each place where they are used."""

from collections.abc import Callable, Iterable

from pipkg.package.scan import vocabulary as known
from pipkg.package.scan.agenda import Agenda
from pipkg.package.scan.budget import MAX_PLACES
from pipkg.package.scan.modules import Modules, module_value
from pipkg.package.scan.seeds import seed_at, stray_call_at
from pipkg.package.scan.source import Source
from pipkg.package.scan.strings import HOLE, strings
from pipkg.package.scan.syntax import (
    CALLS,
    CLASSES,
    FUNCTIONS,
    MEMBERS,
    NAMES,
    TESTS,
    WRAPPERS,
    Code,
    Unreadable,
)
from pipkg.package.scan.values import Values

# Hears of a value, the code that has it, and the call if it is being called.
Listener = Callable[[str, Code, Code | None], None]

_PI_OBJECTS = ("pi", "ctx", "ui")
_ADAPTERS = ("promisify", "__toESM", "__importDefault", "__importStar", "_interopRequireDefault")


class Tracer:
    def __init__(self, modules: Modules, values: Values, listener: Listener) -> None:
        self._modules = modules
        self._values = values
        self._nearby = Values(modules, nearby=True)
        self._listener = listener
        self._agenda = Agenda(modules.failures)
        self._seen: set[tuple[str, int, int, str]] = set()
        # Whether `pi` may have come to where no trace follows.
        self.pi_has_strayed = False

    def trace(self, path: str) -> None:
        self._agenda.run(path, lambda: self._start(path))

    def trace_strays(self, path: str, word: str) -> None:
        outline = self._modules.outline(path)

        def visit(code: Code) -> None:
            if code.text == word and (stray := stray_call_at(code, outline, self._nearby)):
                self._follow(*stray)

        self._agenda.run(
            path, lambda: self._agenda.at_each(outline.source, outline.positions(word), visit)
        )

    def _start(self, path: str) -> None:
        outline = self._modules.outline(path)
        source = outline.source
        for word in sorted(self._modules.seeds(path)):
            self._agenda.at_each(source, outline.positions(word), self._plant)
        for item in outline.imports:
            value = module_value(self._modules.target(item, path))
            if not value:
                continue
            if item.kind == "call":
                self._agenda.at(source, *item.span, self._following(value))
            elif item.kind == "export":
                for original in item.names.values() or ["*"]:
                    self._agenda.at(
                        source, *item.span, self._reporting(known.member(value, original))
                    )
            else:
                for name, original in item.names.items():
                    if member := known.member(value, original):
                        self._watch(source, outline.bindings[name], outline.positions(name), member)
        if path in self._modules.entries:
            self._enter(self._values.exported(path, "default"))

    def _enter(self, factories: list[Code | None]) -> None:
        self._pass(factories, 0, "pi")
        self.pi_has_strayed |= not all(
            factory and factory.type in FUNCTIONS and not _reads_arguments(factory)
            for factory in factories
        )

    def _following(self, value: str) -> Callable[[Code], None]:
        return lambda code: self._follow(code, value)

    def _reporting(self, value: str | None) -> Callable[[Code], None]:
        return lambda code: self._listener(value, code, None) if value else None

    def _plant(self, word: Code) -> None:
        outline = self._modules.outline(word.source.path)
        if seed := seed_at(word, outline, self._nearby):
            code, value = seed
            if value in ("renderCall", "renderResult"):
                self._listener(value, code, None)
            elif code.type in MEMBERS or (code.type in NAMES and outline.binding(code) is None):
                self._follow(code, value)
            else:
                self._bind(code, value)

    def _is_new(self, code: Code, value: str) -> bool:
        key = code.source.path, code.start, code.end, value
        if key in self._seen:
            return False
        if len(self._seen) > MAX_PLACES:
            raise Unreadable("has more findings than the scan keeps")
        self._seen.add(key)
        return True

    def _follow(self, code: Code, value: str | None) -> None:
        """Climb from an expression for as long as the one around it is still of interest."""
        while value and self._is_new(code, value):
            parent = code.parent
            if parent.type in WRAPPERS or code in parent.alternatives():
                pass
            elif parent.type in MEMBERS and parent.field("object") == code:
                key = parent.key or self._computed_key(parent)
                if key in ("bind", "call", "apply", "then") and parent.parent.callee == parent:
                    parent = parent.parent
                    if key == "then":
                        return self._pass(list(parent.arguments[:1]), 0, value)
                    if key != "bind":
                        return self._listener(value, code, parent)
                elif key is None or value.startswith("process.env."):
                    return self._listener(value, parent, None)
                else:
                    value = known.member(value, key)
            elif parent.type in CALLS and parent.callee == code:
                if value != "process.getBuiltinModule":
                    return self._listener(value, code, parent)
                name = strings(self._values, next(iter(parent.arguments), None))[0]
                if HOLE in name:
                    return self._listener(value, code, parent)
                value = module_value(self._modules.resolve(name, ""))
            elif parent.type == "arguments" and parent.parent.callee_name in _ADAPTERS:
                parent = parent.parent
            else:
                return self._hand_over(code, parent, value)
            code = parent
        return None

    def _computed_key(self, member: Code) -> str | None:
        keys = self._nearby.of(member.field("index"))
        return keys[0].literal if len(keys) == 1 and keys[0] else None

    def _hand_over(self, code: Code, holder: Code, value: str) -> None:
        """The value is stored, passed or merely read."""
        target = None
        if code in (holder.field("value"), holder.field("right")):
            if holder.type.endswith(("declarator", "parameter", "definition")):
                target = holder.field("name") or holder.field("pattern") or holder.field("property")
            elif "assignment" in holder.type:
                target = holder.field("left")
        is_local = bool(target and (target.type in NAMES or target.type.endswith("pattern")))
        stays = holder.type in TESTS or (is_local and not _is_exported(holder))
        if value in _PI_OBJECTS:
            self.pi_has_strayed |= value == "pi" and holder.type not in TESTS
            if holder.type == "arguments":
                self._pass_to_callee(holder.parent, holder.children.index(code), value)
                if value == "pi":
                    self._tools_passed(holder.parent)
            elif holder.type == "pair":
                target = holder.field("key")
            elif code.type == "shorthand_property_identifier":
                self._watch_property(code.source, code.text, value)
        elif value.startswith("process.env.") or not stays:
            return self._listener(value, code, None)
        elif value == "process.env" and holder.type in TESTS:
            self._listener(value, code, None)
        return self._bind(target, value) if target else None

    def _tools_passed(self, call: Code) -> None:
        """A helper such as `registerMyTool(pi, tool)` may keep the tool where no trace follows."""
        if call.callee_name.startswith("register") and call.callee_name.endswith("Tool"):
            for argument in call.arguments:
                if any(self._values.of(argument, "execute")):
                    self._listener("pi.registerTool", argument, call)

    def _pass_to_callee(self, call: Code, index: int, value: str) -> None:
        callee, path = call.callee, call.source.path
        if not callee:
            return
        outline = self._modules.outline(path)
        item = outline.imported.get(callee.text.partition(".")[0])
        if item and self._modules.target(item, path)[1] not in self._modules.may_use_pi:
            return
        if callee.type != "identifier":
            self._pass((self._values if item else self._nearby).of(callee), index, value)
        elif (binding := outline.binding(callee)) is not None:
            # The function may be in another part, so the rest waits for that part's turn.
            self._agenda.at(
                call.source, binding, 0, lambda at: self._pass(self._values.of(at), index, value)
            )

    def _pass(self, functions: list[Code | None], index: int, value: str) -> None:
        for function in functions:
            if function and function.type in CLASSES and (body := function.field("body")):
                function = next((m for m in body.children if m.key == "constructor"), None)
            if function and function.type in FUNCTIONS and index < len(function.parameters):
                parameter = function.parameters[index]
                self._bind(parameter, value)
                if function.key == "constructor":
                    self._watch_property(function.source, parameter.text, value)

    def _bind(self, target: Code, value: str) -> None:
        pending: list[tuple[Code | None, str | None]] = [(target, value)]
        while pending:
            code, held = pending.pop()
            if not code or not held or not self._is_new(code, "=" + held):
                continue
            if code.type == "object_pattern":
                for part in code.children:
                    key = (part.field("left") or part).key
                    pending.append((part, known.member(held, key) if key else held))
            elif held.startswith("process.env."):
                self._listener(held, code, None)
            elif code.type in ("identifier", "shorthand_property_identifier_pattern"):
                binding, positions = self._modules.outline(code.source.path).mentions(code)
                self._watch(code.source, binding, positions, held)
            elif code.type in MEMBERS or code.type.endswith("property_identifier"):
                self._watch_property(code.source, code.key or code.text, held)
            elif code.type.endswith("pattern"):
                inner = code.field("value") or code.field("left") or next(iter(code.children), None)
                pending.append((inner, held))

    def _watch(
        self, source: Source, binding: int | None, positions: Iterable[int], value: str
    ) -> None:
        outline = self._modules.outline(source.path)

        def visit(code: Code) -> None:
            if outline.refers_to(code, binding) and not code.is_assigned:
                self._follow(code, value)

        self._agenda.at_each(source, positions, visit)

    def _watch_property(self, source: Source, name: str, value: str) -> None:
        """Take each property of this name in the module for the value that one was given."""

        def visit(code: Code) -> None:
            holder = code.parent
            if holder.type == "member_expression" and holder.field("property") == code:
                if not holder.is_assigned:
                    self._follow(holder, value)
            elif code.type == "shorthand_property_identifier_pattern":
                self._bind(code, value)

        if (
            value in _PI_OBJECTS
            and (key := (source.path, -1, -1, f"{name}={value}")) not in self._seen
        ):
            self._seen.add(key)
            self._agenda.at_each(source, self._modules.outline(source.path).positions(name), visit)


def _reads_arguments(function: Code) -> bool:
    return any(word.function() == function for word in function.find("arguments"))


def _is_exported(declarator: Code) -> bool:
    return declarator.parent.parent.type == "export_statement"
