"""Mistakes in extension code that Pi's own documentation warns of."""

import contextlib
import re
from collections.abc import Iterator

from pipkg.package.findings import Advice
from pipkg.package.scan.analysis import Analysis
from pipkg.package.scan.source import SCAN_SECONDS
from pipkg.package.scan.strings import strings
from pipkg.package.scan.syntax import CALLS, FUNCTIONS, Code, Unreadable
from pipkg.package.scan.vocabulary import DIALOGS, word_set

_LONG_LIVED = word_set(
    "child_process.spawn child_process.fork fs.watch fs.watchFile net.connect net.createConnection "
    "tls.connect http2.connect dgram.createSocket WebSocket EventSource worker_threads.Worker"
)
_FILE_EDITS = word_set("fs.writeFile fs.writeFileSync fs.appendFile fs.appendFileSync")
_WHOLE_OUTPUT = word_set("readFile readFileSync execSync execFileSync")
_MESSAGES = {
    "factory-side-effect": "`{}` starts as Pi loads the extension, even when no session follows. "
    "Start it in `session_start` and stop it in `session_shutdown`.",
    "union-enum": "Not every provider accepts a union of literals. Use `StringEnum` from pi-ai.",
    "unguarded-ui": "`{}` gets no answer where there is no such UI. Check `{}` first.",
    "after-reload": "This runs after `reload()`, in the old copy of the extension. Return instead.",
    "stale-context": "`{}` belongs to the replaced session and throws here. Use the context that "
    "`withSession` is given.",
    "vague-guideline": "Guidelines are listed without their tool, so the model cannot tell what "
    '"this tool" means. Name the tool.',
    "unqueued-write": "Tools run in parallel, so this write can undo another. Wrap it in "
    "`withFileMutationQueue`.",
    "untruncated-output": "The whole output goes to the model and can fill its context. Pass it "
    "through `truncateHead` or `truncateTail`.",
    "dynamic-command-name": "piwin's menu lists only commands whose name is a quoted string here.",
}


def advise_on_code(analysis: Analysis) -> list[Advice]:
    found: list[Advice] = []
    modules = analysis.modules
    # These checks read the code again, so they get as long as the scan had to start with.
    modules.budget.clock.extend(0 if modules.failures else SCAN_SECONDS)
    # The scan reports code that is beyond its limits.
    with contextlib.suppress(Unreadable):
        for value, path, start, end in sorted(analysis.found.calls, key=lambda call: call[1:]):
            found += _on_call(analysis, value, modules.sources[path].at(start, end))
        for word, check in _BY_WORD.items():
            holders = {p for p, source in modules.sources.items() if word.encode() in source.data}
            for path in sorted(modules.reached(modules.entries, holders)):
                for code in modules.outline(path).source.find(word):
                    found += check(analysis, code)
    return found


def _advice(rule: str, code: Code, *details: str) -> Advice:
    return Advice(rule, code.source.path, code.line, _MESSAGES[rule].format(*details))


def _on_call(analysis: Analysis, value: str, call: Code) -> Iterator[Advice]:
    if value in _LONG_LIVED and _runs_in_factory(analysis, call):
        yield _advice("factory-side-effect", call, value)
    elif value in (*DIALOGS, "ui.editor", "ui.custom") and _is_unguarded(value, call):
        guard = 'ctx.mode === "tui"' if value == "ui.custom" else "ctx.hasUI"
        yield _advice("unguarded-ui", call, value, guard)
    elif value == "ctx.reload" and (statement := _statement_after(call)):
        yield _advice("after-reload", statement)
    elif value in _FILE_EDITS and _is_unqueued(analysis, call):
        yield _advice("unqueued-write", call)
    elif value == "pi.registerCommand" and call.arguments and call.arguments[0].type != "string":
        yield _advice("dynamic-command-name", call)


def _runs_in_factory(analysis: Analysis, call: Code) -> bool:
    path = call.source.path
    if path not in analysis.modules.entries:
        return False
    function = call.function()
    return not function or function in analysis.values.exported(path, "default")


def _role(function: Code) -> str:
    """`execute` or `handler` for an object's member of that name, `on` for a hook's listener."""
    holder = function.parent
    if holder.type == "arguments":
        return holder.parent.callee_name
    return (holder if holder.type == "pair" else function).key or ""


def _tool_around(code: Code) -> Code | None:
    functions = (above for above in code.ancestors() if above.type in FUNCTIONS)
    return next((function for function in functions if _role(function) == "execute"), None)


def _is_unguarded(value: str, call: Code) -> bool:
    """A command's dialog is left alone, since someone is there to have typed the command."""
    roles = ("on", "execute", "handler") if value == "ui.custom" else ("on", "execute")
    for above in call.ancestors():
        if above.type == "try_statement" and above.field("handler") and value == "ui.custom":
            return False
        if above.type in FUNCTIONS and _role(above) in roles:
            # The check may be in a helper, so one anywhere outside the other handlers counts.
            return not any(
                above.contains(guard)
                or not any(
                    each.type in FUNCTIONS and _role(each) in ("on", "execute", "handler")
                    for each in guard.ancestors()
                )
                for word in ("hasUI", "mode")
                for guard in call.source.find(word)
            )
    return False


def _statement_after(call: Code) -> Code | None:
    statement = call.parent.parent
    if call.parent.type != "await_expression" or statement.type != "expression_statement":
        return None
    following = next((each for each in statement.parent.children if each.start > call.start), None)
    return following if following and not following.type.startswith(("return", "empty")) else None


def _is_unqueued(analysis: Analysis, call: Code) -> bool:
    """Only a path that comes from the tool's arguments can be one that other tools edit too."""
    tool = _tool_around(call)
    if not tool or len(tool.parameters) < 2 or not call.arguments:
        return False
    if any(tool.find("withFileMutationQueue")) or "tmp" in call.arguments[0].text.lower():
        return False
    sources = [call.arguments[0], *filter(None, analysis.values.of(call.arguments[0]))]
    given = set(re.findall(r"[\w$]+", tool.parameters[1].text))
    declared = analysis.modules.outline(call.source.path).binding(call.arguments[0])
    if declared is not None:
        sources.append(call.source.at(declared).parent)
    return any(not given.isdisjoint(re.findall(r"[\w$]+", each.text)) for each in sources)


def _timer(analysis: Analysis, word: Code) -> Iterator[Advice]:
    call = word.parent.parent if word.type == "property_identifier" else word.parent
    if call.type in CALLS and call.callee_name == word.text and _runs_in_factory(analysis, call):
        yield _advice("factory-side-effect", call, word.text)


def _listener(analysis: Analysis, word: Code) -> Iterator[Advice]:
    if b"createServer" in word.source.data:
        yield from _timer(analysis, word)


def _union(_analysis: Analysis, word: Code) -> Iterator[Advice]:
    call = word.parent.parent
    if word.parent.text != "Type.Union" or not call.arguments or call.arguments[0].type != "array":
        return
    members = call.arguments[0].children
    if members and all(
        each.callee_name == "Literal" and each.arguments and each.arguments[0].literal is not None
        for each in members
    ):
        yield _advice("union-enum", call)


def _replaced_session(analysis: Analysis, word: Code) -> Iterator[Advice]:
    member = word.parent
    callback = member.field("value") or member
    call = member.parent.parent.parent
    owner = call.callee.field("object") if call.type in CALLS and call.callee else None
    if callback.type not in FUNCTIONS or not owner or owner.type != "identifier":
        return
    outline = analysis.modules.outline(word.source.path)
    for name in {owner.text, "pi"}:
        for code in callback.find(name):
            binding = outline.binding(code) if code.type == "identifier" else None
            is_outer = binding is not None and not callback.start <= binding < callback.end
            if is_outer and code.parent.field("object") == code:
                yield _advice("stale-context", code, name)


def _guidelines(analysis: Analysis, word: Code) -> Iterator[Advice]:
    holder = word.parent
    listed = holder.field("value") if holder.type == "pair" else word
    # A guideline that names its tool may go on to call it "this tool".
    names = strings(analysis.values, holder.parent if holder.type == "pair" else holder, "name")
    for guideline in filter(None, analysis.values.of(listed, "[]")):
        vague = re.search(r"\bthis tool\b", guideline.text, re.IGNORECASE)
        if vague and not any(
            re.search(rf"\b{re.escape(name)}\b", guideline.text) for name in names
        ):
            yield _advice("vague-guideline", guideline)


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
                yield _advice("untruncated-output", key)
            elif code.callee_name in ("trim", "toString") and code.callee:
                pending += filter(None, [code.callee.field("object")])
            elif code.type in ("binary_expression", "template_string", "template_substitution"):
                pending += code.children
            elif code.type.endswith("identifier") and (at := outline.binding(code)) is not None:
                pending += filter(None, [code.source.at(at).parent.field("value")])


_BY_WORD = {
    "setInterval": _timer,
    "setTimeout": _timer,
    "listen": _listener,
    "Union": _union,
    "withSession": _replaced_session,
    "promptGuidelines": _guidelines,
    "execute": _tool_result,
}
