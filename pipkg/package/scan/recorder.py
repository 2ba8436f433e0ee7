"""Turns each place where a traced value is used into findings."""

import re
from functools import partial

from msgspec import Struct
from msgspec.structs import astuple

from pipkg.package.findings import Capability, Gap, RegistrationKind, TerminalCall, Use
from pipkg.package.scan import vocabulary as known
from pipkg.package.scan.strings import HOLE, strings
from pipkg.package.scan.syntax import FUNCTIONS, Code
from pipkg.package.scan.values import Values

_MAX_TARGET_LENGTH = 200
_SHELLS = ("child_process.exec", "child_process.execSync", "Bun.$")
# Not `self`, which every UMD wrapper hands on.
_OPAQUE = ("pi", "process", "Bun", "globalThis", "global")


class Found(Struct):
    registrations: set[tuple[str, int, RegistrationKind, str | None]] = set()
    uses: set[Use] = set()
    terminal_calls: set[TerminalCall] = set()
    gaps: set[Gap] = set()
    # Each call's value, path and span.
    calls: set[tuple[str, str, int, int]] = set()

    def add(self, other: "Found") -> None:
        for mine, theirs in zip(astuple(self), astuple(other), strict=True):
            mine.update(theirs)


class Recorder:
    def __init__(self, found: Found, values: Values, nearby: Values) -> None:
        self._found = found
        self._values = values
        self._nearby = nearby

    def hear(self, value: str, code: Code, call: Code | None) -> None:
        path, line = code.source.path, (code.field("property") or code).line
        found, arguments = self._found, call.arguments if call else []
        if call:
            found.calls.add((value, path, call.start, call.end))
            if code in arguments:
                arguments = [code]
            elif call.callee != code and call.callee_name == "call":
                arguments = arguments[1:]
            elif call.callee != code and call.callee_name == "apply":
                arguments = []
        if kind := known.REGISTRATIONS.get(value):
            found.registrations.update((path, line, kind, n) for n in self._names(kind, arguments))
        if value == "setRawMode" and call:
            found.terminal_calls.add(TerminalCall(value, known.RAW_REPLACEMENT, path, line))
        elif value in known.REPLACEMENTS and self._needs_terminal(value, arguments):
            found.terminal_calls.add(TerminalCall(value, _replacement(value, code), path, line))
        elif reason := self._obscurity(value, code):
            found.gaps.add(Gap(reason, path, line))
        if value.startswith("process.env."):
            found.uses.add(Use("env", "process.env", _shown(value[12:]), path, line))
        for capability in self._capabilities(value, arguments, called=bool(call)):
            for target in self._targets(value, capability, arguments):
                found.uses.add(Use(capability, value.removeprefix("agent."), target, path, line))

    def _obscurity(self, value: str, code: Code) -> str | None:
        """Why it cannot be told what is done here with something that leads to capabilities."""
        if value == "process.getBuiltinModule":
            return "imports a computed module"
        if value not in _OPAQUE:
            return None
        is_member = code.type == "subscript_expression"
        beside = code.parent.children[1:2] if code.parent.type == "arguments" else []
        if not is_member and code.role == "bind":
            return None
        # Extensions share state under symbols of `globalThis`, which name nothing built in.
        keys = self._values.of(code.field("index") if is_member else next(iter(beside), None))
        if all(key and key.text.startswith("Symbol") for key in keys):
            return None
        if is_member:
            return f"uses a computed member of `{value}`"
        return f"passes `{value}` on to where the scan cannot follow"

    def _names(self, kind: RegistrationKind, arguments: list[Code]) -> set[str | None]:
        if not arguments:
            return {None}
        steps = {"tool": ["name"], "provider": ["id"] if len(arguments) == 1 else []}.get(kind, [])
        return {_shown(name) for name in strings(self._values, arguments[0], *steps)}

    def _needs_terminal(self, value: str, arguments: list[Code]) -> bool:
        if value != "ui.setWidget":
            return True
        content = self._values.of(arguments[1]) if len(arguments) > 1 else []
        return any(each and each.type in (*FUNCTIONS, "new_expression") for each in content)

    def _capabilities(
        self, value: str, arguments: list[Code], called: bool
    ) -> tuple[Capability, ...]:
        root, _, member = value.partition(".")
        name = member.removesuffix("Sync")
        if value == "Function" and not called:
            return ()
        if value == "pi.registerMcpServer" and len(arguments) > 1:
            remote = any(self._values.of(arguments[1], "url"))
            local = any(self._values.of(arguments[1], "command"))
            return ("network",) if remote else ("exec",) if local else known.MEMBERS[value]
        if root != "fs" or not member or name in known.FS_COPIERS:
            return known.MEMBERS.get(value) or known.MODULES.get(root, ())
        if name == "open":
            flags = strings(self._nearby, arguments[1]) if len(arguments) > 1 else ["r"]
            if set(flags) <= {"w", "wx", "a", "ax"}:
                return ("fs-write",)
            return ("fs-read",) if called and flags == ["r"] else known.MODULES["fs"]
        return ("fs-write",) if name in known.FS_WRITERS else ("fs-read",)

    def _targets(self, value: str, capability: str, arguments: list[Code]) -> set[str | None]:
        if not arguments or capability in ("env", "eval") or value.startswith("agent."):
            return {None}
        spell, first = partial(strings, self._nearby), arguments[0]
        if value == "pi.registerMcpServer":
            texts = spell(arguments[-1], "command" if capability == "exec" else "url")
        elif capability == "fs-write" and value[3:].removesuffix("Sync") in known.FS_COPIERS:
            texts = spell(arguments[:2][-1])
        else:
            texts = spell(first)
        if capability == "network":
            hosts = {host[1] for text in texts if (host := re.match(_URL, text))}
            if not hosts and value != "fetch":
                options = [*spell(first, "hostname"), *spell(first, "host")]
                if value.startswith("dns."):
                    options = texts
                elif value.endswith(("connect", "createConnection")) and len(arguments) > 1:
                    options += spell(arguments[1])
                hosts = {host for host in options if HOLE not in host}
            return {_shown(host) for host in hosts} or {None}
        if value in _SHELLS:
            texts = [(text.split() or [HOLE])[0] for text in texts]
        return set(map(_shown, texts))


def _replacement(value: str, code: Code) -> str:
    is_caught = value == "ui.custom" and code.is_caught
    return known.KEEP_FALLBACK if is_caught else known.REPLACEMENTS[value]


_URL = r"(?:https?|wss?)://(?:[^/?#\0]*@)?([^/?#:@\0\[]+|\[[^\]\0]+\])(?:[:/?#]|$)"


def _shown(text: str) -> str | None:
    return text if text and HOLE not in text and len(text) <= _MAX_TARGET_LENGTH else None
