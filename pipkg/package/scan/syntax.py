"""A syntax node together with the source that it came from."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import TYPE_CHECKING

from pipkg.package.scan.vocabulary import word_set

if TYPE_CHECKING:
    from tree_sitter import Node

    from pipkg.package.scan.source import Source

MAX_DEPTH = 1000
FUNCTIONS = word_set(
    "arrow_function function_expression function_declaration method_definition "
    "generator_function generator_function_declaration"
)
CLASSES = frozenset(["class", "class_declaration", "abstract_class_declaration"])
CALLS = ("call_expression", "new_expression")
MEMBERS = ("member_expression", "subscript_expression")
# Expressions that look at a value, or drop it, without keeping it.
TESTS = ("unary_expression", "binary_expression", "ternary_expression", "expression_statement")
STRINGS = ("string", "template_string")
NAMES = ("identifier", "shorthand_property_identifier")
# Expressions whose value is that of the one inside.
WRAPPERS = word_set(
    "parenthesized_expression as_expression satisfies_expression non_null_expression "
    "await_expression type_assertion instantiation_expression sequence_expression"
)
_ESCAPE = r"\\(?:u\{(\w+)\}|u(\w{4})|x(\w\w)|(\r\n|[\s\S]))"
_SHORT_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\n": "", "\r\n": ""}


class Unreadable(Exception):
    """The code is beyond the scan's limits. The message completes "the file ..."."""


class Code:
    __slots__ = ("_ancestors", "node", "source", "type")

    def __init__(self, source: Source, node: Node) -> None:
        self.source = source
        self.node = node
        self.type = node.type
        self._ancestors: list[Code] | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Code) and self.node == other.node

    @property
    def start(self) -> int:
        return self.node.start_byte

    @property
    def end(self) -> int:
        return self.node.end_byte

    @property
    def line(self) -> int:
        return self.node.start_point[0] + 1

    @property
    def text(self) -> str:
        return self.source.text_of(self.node)

    @property
    def parent(self) -> Code:
        """The root is its own parent, so that looking upwards needs no check."""
        self.source.budget.tick()
        return Code(self.source, self.node.parent or self.node)

    @property
    def children(self) -> list[Code]:
        self.source.budget.tick()
        source = self.source
        return [Code(source, node) for node in self.node.named_children if node.type != "comment"]

    def field(self, name: str) -> Code | None:
        node = self.node.child_by_field_name(name)
        return node and Code(self.source, node)

    def field_text(self, name: str) -> str:
        child = self.field(name)
        return child.text if child else ""

    def has_token(self, token: str) -> bool:
        node = self.node
        is_spelled = self.source.data.find(token.encode(), node.start_byte, node.end_byte) >= 0
        return is_spelled and token in [child.type for child in node.children]

    def contains(self, other: Code) -> bool:
        return self.source is other.source and self.start <= other.start and other.end <= self.end

    def ancestors(self) -> list[Code]:
        """From the parent up to the top-level statement."""
        if self._ancestors is not None:
            return self._ancestors
        self.source.budget.tick()
        found: list[Code] = []
        node = self.source.root_at(self.start).child_with_descendant(self.node)
        while node and node != self.node:
            found.append(Code(self.source, node))
            if len(found) > MAX_DEPTH:
                raise Unreadable("is nested too deeply")
            node = node.child_with_descendant(self.node)
        self._ancestors = found[::-1]
        return self._ancestors

    def function(self) -> Code | None:
        return next((above for above in self.ancestors() if above.type in FUNCTIONS), None)

    def unwrapped(self) -> Code:
        code = self
        while code.type in WRAPPERS and (inside := code.children):
            code = inside[-1 if code.type in ("type_assertion", "sequence_expression") else 0]
        return code

    def alternatives(self) -> list[Code]:
        """The operands that a conditional or logical expression can evaluate to."""
        fields: tuple[str, ...] = ()
        if self.type == "ternary_expression":
            fields = ("consequence", "alternative")
        elif self.type == "binary_expression":
            both = ("left", "right")
            fields = {"??": both, "||": both, "&&": ("right",)}.get(self.field_text("operator"), ())
        return [code for code in map(self.field, fields) if code]

    @property
    def callee(self) -> Code | None:
        return self.field("function") or self.field("constructor")

    @property
    def callee_name(self) -> str:
        """`c` for a call of `a.b.c`, and for one of `c`."""
        callee = self.callee.unwrapped() if self.type in CALLS and self.callee else None
        return (callee.text if callee.type == "identifier" else callee.key or "") if callee else ""

    @property
    def arguments(self) -> list[Code]:
        arguments = self.field("arguments")
        if arguments and arguments.type in STRINGS:
            return [arguments]
        return arguments.children if arguments else []

    @property
    def parameters(self) -> list[Code]:
        """A function's parameters as patterns, without their types."""
        if single := self.field("parameter"):
            return [single]
        listed = self.field("parameters")
        patterns = (each.field("pattern") or each for each in (listed.children if listed else []))
        return [pattern for pattern in patterns if pattern.type != "this"]

    @property
    def literal(self) -> str | None:
        """The value of a string that has no substitutions."""
        if self.type == "string" or (
            self.type == "template_string"
            and all(child.type != "template_substitution" for child in self.children)
        ):
            return unescape(self.text[1:-1])
        return None

    @property
    def key(self) -> str | None:
        """The property that a member access reads, or that an object's member defines."""
        if self.type.startswith("shorthand_property"):
            return self.text
        if index := self.field("index"):
            return index.unwrapped().literal
        key = self.field("property") or self.field("key") or self.field("name")
        if key and key.type == "computed_property_name":
            return key.children[0].literal if key.children else None
        return (key.literal if key.type == "string" else key.text) if key else None

    @property
    def own_name(self) -> Code | None:
        """The name by which other code can call a function."""
        holder = self.parent
        name = (holder if holder.type == "variable_declarator" else self).field("name")
        return name if name and name.type == "identifier" else None

    @property
    def role(self) -> str | None:
        """The function that this is passed to, or the member of an object that it is."""
        holder = self.parent
        if holder.type == "arguments":
            return holder.parent.callee_name
        return (holder if holder.type == "pair" else self).key

    @property
    def is_assigned(self) -> bool:
        holder = self.parent
        return holder.type.endswith("assignment_expression") and holder.field("left") == self

    @property
    def is_caught(self) -> bool:
        """Whether it stands in the `try` of a try/catch in its own function."""
        inside = takewhile(lambda above: above.type not in FUNCTIONS, self.ancestors())
        return any(
            above.parent.field("body") == above and above.parent.field("handler")
            for above in inside
        )

    def returned(self) -> Iterator[Code]:
        """The expressions of a function's own `return` statements."""
        for keyword in self.find("return"):
            if keyword.type == "return" and keyword.function() == self:
                yield from keyword.parent.children

    def find(self, word: str) -> Iterator[Code]:
        """The names and keywords in this code that are spelled `word`."""
        return self.source.find(word, self.start, self.end)


def unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        if short := match[4]:
            return _SHORT_ESCAPES.get(short, short)
        try:
            return chr(int(match[1] or match[2] or match[3], 16))
        except (ValueError, OverflowError):
            return match[0]

    if "\\" not in text:
        return text
    # The round trip joins surrogate pairs, and replaces a lone half, which cannot be stored.
    units = re.sub(_ESCAPE, character, text).encode("utf-16", "surrogatepass")
    return units.decode("utf-16", "replace")
