"""Mistakes in how tools and commands are declared, and in what tools do."""

import re
from collections.abc import Iterator

from pipkg.package.advice.messages import advice_at
from pipkg.package.findings import Advice
from pipkg.package.scan.analysis import Analysis
from pipkg.package.scan.strings import strings
from pipkg.package.scan.syntax import FUNCTIONS, Code
from pipkg.package.scan.vocabulary import word_set

_FILE_EDITS = word_set("fs.writeFile fs.writeFileSync fs.appendFile fs.appendFileSync")
_WHOLE_OUTPUT = word_set("readFile readFileSync execSync execFileSync")
_JOINERS = ("+", "||", "??")


def _command_name(_analysis: Analysis, _value: str, call: Code) -> Iterator[Advice]:
    if call.arguments and call.arguments[0].type != "string":
        yield advice_at("dynamic-command-name", call)


def _write(analysis: Analysis, _value: str, call: Code) -> Iterator[Advice]:
    """Only a path that comes from the tool's arguments can be one that other tools edit too."""
    functions = (above for above in call.ancestors() if above.type in FUNCTIONS)
    tool = next((function for function in functions if function.role == "execute"), None)
    if not tool or len(tool.parameters) < 2 or not call.arguments:
        return
    if any(tool.find("withFileMutationQueue")) or "tmp" in call.arguments[0].text.lower():
        return
    sources = [call.arguments[0], *filter(None, analysis.values.of(call.arguments[0]))]
    given = set(re.findall(r"[\w$]+", tool.parameters[1].text))
    declared = analysis.modules.outline(call.source.path).binding(call.arguments[0])
    if declared is not None:
        sources.append(call.source.at(declared).parent)
    if any(not given.isdisjoint(re.findall(r"[\w$]+", each.text)) for each in sources):
        yield advice_at("unqueued-write", call)


def _union(analysis: Analysis, word: Code) -> Iterator[Advice]:
    call = word.parent.parent
    if word.type != "property_identifier" or call.callee != word.parent or not call.arguments:
        return
    members = analysis.values.of(call.arguments[0], "[]")
    if members and all(each and _is_text_literal(each) for each in members):
        yield advice_at("union-enum", call)


def _is_text_literal(schema: Code) -> bool:
    return schema.callee_name == "Literal" and any(
        argument.literal is not None for argument in schema.arguments[:1]
    )


def _guidelines(analysis: Analysis, word: Code) -> Iterator[Advice]:
    holder = word.parent
    listed = holder.field("value") if holder.type == "pair" else word
    # A guideline that names its tool may go on to call it "this tool".
    names = strings(analysis.values, holder.parent if holder.type == "pair" else holder, "name")
    for guideline in filter(None, analysis.values.of(listed, "[]")):
        vague = re.search(r"\bthis tool\b", guideline.text, re.IGNORECASE)
        if vague and not any(
            # After "this tool", a name such as `search` is more likely an ordinary word.
            re.search(rf"\b{re.escape(name)}\b", guideline.text[: vague.start()])
            or (not name.isalpha() and name in guideline.text)
            for name in names
        ):
            yield advice_at("vague-guideline", guideline)


def _tool_result(analysis: Analysis, word: Code) -> Iterator[Advice]:
    tool = word.parent if word.parent.type == "method_definition" else word.parent.field("value")
    if (
        not tool
        or tool.type not in FUNCTIONS
        or re.search(r"(?i)truncat|\.length *[<>]", tool.text)
    ):
        return
    outline = analysis.modules.outline(word.source.path)
    for key in tool.find("text"):
        text = key.parent.field("value") if key.parent.type == "pair" else key
        pending = [text] if text and text.type != "property_identifier" else []
        for code in pending:
            if len(pending) > 32:
                break
            code = code.unwrapped()
            if code.callee_name in _WHOLE_OUTPUT or code.text.rpartition(".")[2] == "stdout":
                yield advice_at("untruncated-output", key)
            elif code.callee_name in ("trim", "toString") and code.callee:
                pending += filter(None, [code.callee.field("object")])
            elif code.type.startswith("template_s") or code.field_text("operator") in _JOINERS:
                pending += code.children
            elif code.type.endswith("identifier") and (at := outline.binding(code)) is not None:
                pending += filter(None, [code.source.at(at).parent.field("value")])


BY_CALL = {**dict.fromkeys(_FILE_EDITS, _write), "pi.registerCommand": _command_name}
BY_WORD = {"Union": _union, "promptGuidelines": _guidelines, "execute": _tool_result}
