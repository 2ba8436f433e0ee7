"""Which declaration a name refers to. A binding is the position of the name that declares it."""

from collections.abc import Iterator

from pipkg.package.scan.syntax import CLASSES, FUNCTIONS, Code
from pipkg.package.scan.vocabulary import word_set

_BLOCKS = frozenset(["statement_block", "switch_body", "for_statement"])
_SCOPES = _BLOCKS | FUNCTIONS | {"for_in_statement", "catch_clause"}
_VARIABLES = ("lexical_declaration", "variable_declaration")
_NAMED = CLASSES | FUNCTIONS | {"enum_declaration", "internal_module"}
_NESTING = ("_statement", "_clause", "statement_block", "switch_body", "_case", "switch_default")
_TYPES = word_set(
    "type_annotation type_query type_arguments type_parameters nested_type_identifier "
    "type_alias_declaration interface_declaration implements_clause ambient_declaration "
    "function_signature method_signature function_type type_predicate_annotation"
)


def local_binding(name: Code) -> tuple[int, Code] | None:
    """The binding and its scope, unless the name is declared at the top level or not at all."""
    text, known = name.text, name.source.scopes
    for scope in name.ancestors():
        if scope.type in _SCOPES:
            span = scope.start, scope.end
            if span not in known:
                known[span] = {each.text: each.start for each in _declared_in(scope)}
            if text in known[span]:
                return known[span][text], scope
    return None


def declared_by(statement: Code) -> Iterator[Code]:
    """The names that one statement adds to the block that holds it."""
    if statement.type == "export_statement":
        statement = statement.field("declaration") or statement
    if statement.type in _VARIABLES:
        for declarator in statement.children:
            yield from pattern_names(declarator.field("name"))
    elif statement.type in _NAMED and (name := statement.field("name")):
        yield name


def hoisted_from(statement: Code) -> Iterator[Code]:
    """The names that `var` declares anywhere in a statement, outside its functions."""
    pending = [statement] if "var" in statement.source.words else []
    while pending:
        code = pending.pop()
        if code.type == "variable_declaration":
            yield from declared_by(code)
        elif code.type.endswith(_NESTING) and code.type != "expression_statement":
            pending += code.children


def pattern_names(pattern: Code | None) -> Iterator[Code]:
    pending = [pattern]
    while pending:
        if not (code := pending.pop()):
            continue
        if code.type in ("identifier", "shorthand_property_identifier_pattern"):
            yield code
        elif code.type in ("object_pattern", "array_pattern", "rest_pattern"):
            pending += code.children
        else:
            pending.append(code.field("left") or code.field("value"))


def is_in_type(name: Code) -> bool:
    """Whether TypeScript's transform erases this mention."""
    return name.source.is_typescript and any(
        above.type in _TYPES
        or (above.type in ("export_statement", "export_specifier") and above.has_token("type"))
        for above in name.ancestors()
    )


def _declared_in(scope: Code) -> Iterator[Code]:
    if scope.type in FUNCTIONS:
        if scope.type == "function_expression" and (name := scope.field("name")):
            yield name
        if body := scope.field("body"):
            yield from hoisted_from(body)
        for parameter in scope.parameters:
            yield from pattern_names(parameter)
    elif scope.type == "catch_clause":
        yield from pattern_names(scope.field("parameter"))
    elif scope.type == "for_in_statement":
        if scope.field("kind"):
            yield from pattern_names(scope.field("left"))
    else:
        for child in scope.children:
            for statement in child.children if scope.type == "switch_body" else [child]:
                if statement.type != "variable_declaration":
                    yield from declared_by(statement)
