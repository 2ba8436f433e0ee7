"""Tells a word that starts a trace from one that only looks like it."""

import re

from pipkg.package.scan import vocabulary as known
from pipkg.package.scan.outline import Outline
from pipkg.package.scan.syntax import FUNCTIONS, MEMBERS, STRINGS, Code
from pipkg.package.scan.values import Values

_TOOL_KEYS = ("name", "label", "parameters", "execute", "renderCall", "renderResult")


def seed_at(word: Code, outline: Outline, values: Values) -> tuple[Code, str] | None:
    """The expression or pattern that the word gives a known value, and that value."""
    text = word.text
    if text not in known.SEEDS or text in known.AGENT_WORDS:
        return None
    holder = word.parent.parent if word.type == "string_fragment" else word.parent
    member = holder if holder.type in MEMBERS and holder.key == text else None
    if member and member.field("object") == word:
        member = None
    if text in known.GLOBALS or text in known.GLOBAL_OBJECTS:
        return (word, text) if outline.refers_to(word, None) else None
    if text == "meta":
        return (holder.parent, "process.env") if _is_meta_env(holder) else None
    if text == "constructor":
        return (member, "Function.constructor") if member and _makes_functions(member) else None
    if text in known.TYPE_NAMES:
        return _annotated(holder, known.TYPE_NAMES[text])
    if text == "handler":
        return _command_context(word if word.type.startswith("shorthand") else holder, values)
    if text in ("renderCall", "renderResult"):
        return (word, text) if _is_tool_member(word, holder) else None
    if text == "setRawMode":
        return (member, text) if member else None
    if member:
        if _is_foreign(member.field("object"), outline, values):
            return None
        if text in known.REGISTER_METHODS:
            return (member, f"pi.{text}") if _fits_pi(text, member.parent) else None
        return member, text
    if text in known.REGISTER_METHODS:
        return None
    if holder.type == "pair_pattern" and holder.key == text:
        return holder, text
    # By convention, a parameter or a destructured property of this name is Pi's.
    is_parameter = holder.type.endswith(("parameter", "parameters", "arrow_function"))
    is_declared = word.type == "identifier" and is_parameter and outline.binding(word) == word.start
    if is_declared or word.type == "shorthand_property_identifier_pattern":
        return None if _is_foreign(word, outline, values) else (word, text)
    return None


def stray_call_at(word: Code, outline: Outline, values: Values) -> tuple[Code, str] | None:
    """A call in the form of `pi.exec` or `pi.on`, on an object that nothing else accounts for."""
    member = word.parent
    if word.type != "property_identifier" or member.parent.callee != member:
        return None
    arguments = [argument.unwrapped() for argument in member.parent.arguments]
    if word.text == "on":
        fits = bool(re.match(known.STRAY_CALLS["on"], word.source.data[word.start : word.end + 80]))
    elif len(arguments) > 1:
        fits = arguments[1].type not in (*FUNCTIONS, *STRINGS, "object", "number")
    else:
        fits = any(re.fullmatch(r"[\w./-]+", each.literal or "") for each in arguments)
    if fits and not _is_foreign(member.field("object"), outline, values):
        return member, f"pi.{word.text}"
    return None


def _is_meta_env(meta: Code) -> bool:
    """Pi's loader turns `import.meta.env` into `process.env`."""
    return meta.type == "meta_property" and meta.parent.key == "env"


def _makes_functions(member: Code) -> bool:
    """The constructor of a function compiles text, as `Function` does."""
    owner = (member.field("object") or member).unwrapped()
    if owner.callee_name == "getPrototypeOf" and owner.arguments:
        owner = owner.arguments[0].unwrapped()
    return owner.type in FUNCTIONS or (owner.type in MEMBERS and owner.key == "constructor")


def _annotated(holder: Code, value: str) -> tuple[Code, str] | None:
    """The parameter or variable whose type this is."""
    if holder.type in ("union_type", "nested_type_identifier"):
        holder = holder.parent
    if holder.type == "type_arguments" and holder.parent.field_text("name") in ("Pick", "Omit"):
        holder = holder.parent.parent
    if holder.type != "type_annotation":
        return None
    target = holder.parent.field("pattern") or holder.parent.field("name")
    in_signature = holder.parent.type.endswith("parameter") and (
        holder.parent.parent.parent.type not in FUNCTIONS
    )
    return (target, value) if target and not in_signature else None


def _command_context(holder: Code, values: Values) -> tuple[Code, str] | None:
    """The second parameter of a command's handler."""
    if holder.type not in ("pair", "method_definition", "shorthand_property_identifier"):
        return None
    for function in values.of(holder.field("value") or holder):
        if function and function.type in FUNCTIONS and len(function.parameters) == 2:
            return function.parameters[1], "ctx"
    return None


def _is_tool_member(word: Code, holder: Code) -> bool:
    if holder.type == "member_expression":
        return holder.is_assigned
    member = word if word.type == "shorthand_property_identifier" else holder
    return (
        member.key == word.text
        and member.parent.type in ("object", "class_body")
        and any(
            other.type == "spread_element" or (other != member and other.key in _TOOL_KEYS)
            for other in member.parent.children
        )
    )


def _is_foreign(code: Code | None, outline: Outline, values: Values) -> bool:
    """Whether the package plainly made this object itself, or has it from another library."""
    root = code
    while root and root.type in MEMBERS:
        root = root.field("object")
    item = root and root.type == "identifier" and outline.imported.get(root.text)
    if item and not (item.specifier or ".").startswith((".", "#")):
        return True
    found = values.of(code)
    return bool(found) and all(each and _is_own_object(each) for each in found)


def _is_own_object(code: Code) -> bool:
    if code.type == "object":
        # A bag of Pi's own objects, such as `{ ...ctx }` or `{ ui: ctx.ui }`, is no look-alike.
        return not any(
            member.type == "spread_element"
            or (
                member.key in ("pi", "ctx", "ui") and not member.field_text("value").startswith("{")
            )
            for member in code.children
        )
    return code.type in (*STRINGS, "number", "regex") or (
        code.type == "new_expression" and code.callee_name != "Proxy"
    )


def _fits_pi(method: str, call: Code) -> bool:
    """Other libraries have methods of these names too, but call them differently."""
    arguments = [argument.unwrapped().type for argument in call.arguments]
    if call.type != "call_expression" or not arguments:
        return False
    if method == "registerTool":
        return len(arguments) == 1 and arguments[0] not in STRINGS
    if method in ("registerCommand", "registerFlag", "registerShortcut"):
        return len(arguments) == 2 and arguments[1] not in FUNCTIONS
    return method != "registerProvider" or arguments[1:] == ["object"]
