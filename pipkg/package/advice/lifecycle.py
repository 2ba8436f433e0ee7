"""Code that runs at the wrong time: before a session, without a UI, or after either has gone."""

from collections.abc import Iterator

from pipkg.package.advice.messages import advice_at
from pipkg.package.findings import Advice
from pipkg.package.scan.analysis import Analysis
from pipkg.package.scan.syntax import CALLS, FUNCTIONS, Code
from pipkg.package.scan.vocabulary import DIALOGS, GLOBAL_OBJECTS, REPLACEMENTS, word_set

_LONG_LIVED = word_set(
    "child_process.spawn child_process.fork fs.watch fs.watchFile net.connect net.createConnection "
    "tls.connect http2.connect dgram.createSocket WebSocket EventSource worker_threads.Worker"
)
_HANDLERS = ("on", "execute", "handler")
_LEAVING = ("return_statement", "break_statement", "continue_statement", "throw_statement")
_INERT = ("empty_statement", "function_declaration")
_MAX_HELPERS = 3


def _started(analysis: Analysis, value: str, call: Code) -> Iterator[Advice]:
    if _runs_in_factory(analysis, call):
        yield advice_at("factory-side-effect", call, value)


def _timer(analysis: Analysis, word: Code) -> Iterator[Advice]:
    is_method = word.type == "property_identifier"
    if not is_method or word.parent.field_text("object") in GLOBAL_OBJECTS:
        yield from _if_called(analysis, word)


def _listener(analysis: Analysis, word: Code) -> Iterator[Advice]:
    if b"createServer" in word.source.data:
        yield from _if_called(analysis, word)


def _if_called(analysis: Analysis, word: Code) -> Iterator[Advice]:
    call = word.parent.parent if word.type == "property_identifier" else word.parent
    if call.type in CALLS and call.callee_name == word.text:
        yield from _started(analysis, word.text, call)


def _runs_in_factory(analysis: Analysis, call: Code, helpers: int = 0) -> bool:
    path, function = call.source.path, call.function()
    if path not in analysis.modules.entries:
        return False
    if not function or function in analysis.values.exported(path, "default"):
        return True
    return helpers < _MAX_HELPERS and any(
        use.parent.callee == use and _runs_in_factory(analysis, use.parent, helpers + 1)
        for use in _uses_of(analysis, function)
    )


def _uses_of(analysis: Analysis, function: Code) -> Iterator[Code]:
    name = function.own_name
    return analysis.modules.outline(name.source.path).references(name) if name else iter(())


def _role(analysis: Analysis, function: Code) -> str | None:
    """Which kind of handler the function is, where it stands or where its name is used."""
    if function.type not in FUNCTIONS:
        return None
    roles = (code.role for code in (function, *_uses_of(analysis, function)))
    return next((role for role in roles if role in _HANDLERS), None)


def _unguarded(analysis: Analysis, value: str, call: Code) -> Iterator[Advice]:
    is_custom = value == "ui.custom"
    for above in call.ancestors():
        if is_custom and above.type == "try_statement" and above.field("handler"):
            return
        if role := _role(analysis, above):
            # A command's dialog is left alone, since someone is there to have typed the command.
            if (is_custom or role != "handler") and not _is_guarded(analysis, above):
                fix = REPLACEMENTS[value] if is_custom else "Check `ctx.hasUI` first."
                yield advice_at("unguarded-ui", call, value, fix)
            return


def _is_guarded(analysis: Analysis, handler: Code) -> bool:
    """The check may be in a helper, so one anywhere outside the other handlers counts."""
    return any(
        handler.contains(guard) or not any(_role(analysis, each) for each in guard.ancestors())
        for word in ("hasUI", "mode")
        for guard in handler.source.find(word)
        if guard.parent.field("property") == guard or guard.type.endswith("pattern")
    )


def _after_reload(_analysis: Analysis, _value: str, call: Code) -> Iterator[Advice]:
    if call.parent.type != "await_expression" or call.parent.parent.type != "expression_statement":
        return
    for above in call.ancestors():
        if above.type in FUNCTIONS:
            return
        is_block = above.type in ("statement_block", "switch_case", "switch_default")
        for statement in above.children if is_block else ():
            if statement.start > call.start and statement.type not in _INERT:
                if statement.type not in _LEAVING:
                    yield advice_at("after-reload", statement)
                return


def _replaced_session(analysis: Analysis, word: Code) -> Iterator[Advice]:
    member, path = word.parent, word.source.path
    callback = member.field("value") or member
    call = member.parent.parent.parent
    owner = call.callee.field("object") if call.type in CALLS and call.callee else None
    if callback.type not in FUNCTIONS or not owner or owner.type != "identifier":
        return
    factories = analysis.values.exported(path, "default") if path in analysis.extensions else []
    names = {each.text for factory in filter(None, factories) for each in factory.parameters[:1]}
    outline = analysis.modules.outline(path)
    for name in {owner.text, "pi", *names}:
        for code in callback.find(name):
            binding = outline.binding(code) if code.type == "identifier" else None
            if binding is not None and not callback.start <= binding < callback.end:
                yield advice_at("stale-context", code, name)


BY_CALL = {
    **dict.fromkeys(_LONG_LIVED, _started),
    **dict.fromkeys((*DIALOGS, "ui.editor", "ui.custom"), _unguarded),
    "ctx.reload": _after_reload,
}
BY_WORD = {
    "setInterval": _timer,
    "setTimeout": _timer,
    "listen": _listener,
    "withSession": _replaced_session,
}
