"""The names that the scan looks for, and what each one means.

A value is spelled as a dotted path from one of a few roots: `pi`, `ctx`, `ui`, a global, or one of
Node's modules. `fs.readFile` is that function, whatever the code calls it.
"""

from pipkg.package.findings import Capability, RegistrationKind


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


REGISTRATIONS: dict[str, RegistrationKind] = {
    "pi.registerTool": "tool",
    "pi.registerCommand": "command",
    "pi.on": "hook",
    "pi.registerProvider": "provider",
    "pi.registerFlag": "flag",
    "pi.registerShortcut": "shortcut",
}
DIALOGS = ("ui.select", "ui.confirm", "ui.input")

_READABLE = "Return text that reads well without a renderer."
_ARGUMENTS = "Take the text as a command's arguments."
_STATUS = "Use `setStatus`."
_WORKING = "Use `setWorkingMessage`."
REPLACEMENTS = {
    "ui.custom": "Use `select`, `input` or `confirm`, or fall back to them in a try/catch.",
    "ui.setWidget": "Pass lines of text in place of a component.",
    "ui.setHeader": _STATUS,
    "ui.setFooter": _STATUS,
    "ui.setTitle": _STATUS,
    "ui.setWorkingIndicator": _WORKING,
    "ui.setWorkingVisible": _WORKING,
    "ui.setTheme": "Leave the theme to the host.",
    "ui.editor": _ARGUMENTS,
    "ui.getEditorText": _ARGUMENTS,
    "ui.setEditorText": _ARGUMENTS,
    "ui.pasteToEditor": _ARGUMENTS,
    "ui.getEditorComponent": _ARGUMENTS,
    "ui.setEditorComponent": _ARGUMENTS,
    "ui.addAutocompleteProvider": _ARGUMENTS,
    "ui.onTerminalInput": _ARGUMENTS,
    "ctx.reload": "Drop the call: the host reloads extensions itself.",
    "pi.registerShortcut": "Register a command.",
    "pi.registerFlag": "Register a command, or read a setting.",
    "pi.registerMessageRenderer": _READABLE,
    "pi.registerEntryRenderer": _READABLE,
    "pi.registerToolRenderer": _READABLE,
    "pi.registerMarkdownTransformer": _READABLE,
    "renderCall": _READABLE,
    "renderResult": _READABLE,
}
KEEP_FALLBACK = "It may stay, if its catch falls back to `select`, `input` or `confirm`."
RAW_REPLACEMENT = "Ask with `select`, `input` or `confirm`: only a terminal has raw input."
RAW_PACKAGES = ("blessed", "neo-blessed")

PI_VALUES = frozenset(
    name
    for name in (*REGISTRATIONS, *DIALOGS, *REPLACEMENTS, "ui.notify", "pi.exec")
    if "." in name
) | {"pi", "pi.registerMcpServer", "ctx", "ui"}
# Words without which a module can do nothing of interest with `pi`, `ctx` or `ui`.
PI_METHODS = frozenset(name.partition(".")[2] for name in PI_VALUES if "." in name)
REGISTER_METHODS = frozenset(word for word in PI_METHODS if word.startswith("register"))
TYPE_NAMES = {"ExtensionAPI": "pi", "ExtensionCommandContext": "ctx", "ExtensionUIContext": "ui"}

# Any use of one of these modules counts, except the members in HARMLESS.
MODULES: dict[str, tuple[Capability, ...]] = {
    "fs": ("fs-read", "fs-write"),
    "sqlite": ("fs-read", "fs-write"),
    "child_process": ("exec",),
    "cluster": ("exec",),
    "worker_threads": ("eval",),
    **dict.fromkeys(("vm", "repl", "inspector"), ("eval",)),
    "wasi": ("native",),
    **dict.fromkeys(("http", "https", "http2", "net", "tls", "dgram", "dns"), ("network",)),
}
HARMLESS = word_set(
    "constants Stats Dirent F_OK R_OK W_OK X_OK close closeSync unwatchFile STATUS_CODES METHODS "
    "isIP isIPv4 isIPv6 BlockList validateHeaderName validateHeaderValue isMainThread parentPort "
    "workerData threadId MessageChannel MessagePort __esModule"
)
FS_WRITERS = word_set(
    "appendFile chmod chown createWriteStream fchmod fchown fdatasync fsync ftruncate futimes "
    "lchmod lchown link lutimes mkdir mkdtemp mkdtempDisposable rename rm rmdir symlink truncate "
    "unlink utimes write writeFile writev WriteStream"
)
FS_COPIERS = ("copyFile", "cp")

_SHELL_TOOLS = ("createBashTool", "createBashToolDefinition", "createLocalBashOperations")
MEMBERS: dict[str, tuple[Capability, ...]] = {
    "pi.exec": ("exec",),
    "pi.registerMcpServer": ("exec", "network"),
    "process.env": ("env",),
    "process.loadEnvFile": ("env", "fs-read"),
    "process.execve": ("exec",),
    "process.dlopen": ("native",),
    "process.binding": ("native",),
    "process._linkedBinding": ("native",),
    "eval": ("eval",),
    "Function": ("eval",),
    "Function.constructor": ("eval",),
    "Worker": ("eval",),
    **dict.fromkeys(("fetch", "WebSocket", "EventSource", "XMLHttpRequest"), ("network",)),
    **{
        f"WebAssembly.{name}": ("native",)
        for name in ("Module", "Instance", "compile", "instantiate", "instantiateStreaming")
    },
    "Bun.env": ("env",),
    "Bun.file": ("fs-read",),
    "Bun.write": ("fs-write",),
    **{f"Bun.{name}": ("exec",) for name in ("spawn", "spawnSync", "$")},
    **{f"Bun.{name}": ("network",) for name in ("serve", "connect", "listen")},
    # Pi's own tools, which an extension can build and run for itself.
    **{f"agent.{name}": ("exec",) for name in _SHELL_TOOLS},
    "agent.createAgentSession": ("exec", "fs-read", "fs-write", "network"),
    "agent.createCodingTools": ("exec", "fs-read", "fs-write"),
    "agent.createReadOnlyTools": ("fs-read",),
    **{
        f"agent.create{tool}Tool{suffix}": ("fs-write" if tool in ("Edit", "Write") else "fs-read",)
        for tool in ("Read", "Grep", "Find", "Ls", "Edit", "Write")
        for suffix in ("", "Definition")
    },
}
AGENT_WORDS = frozenset(name[6:] for name in MEMBERS if name.startswith("agent."))
# `self` is one where Pi runs on Bun.
GLOBAL_OBJECTS = ("globalThis", "global", "self")
GLOBALS = frozenset(name.partition(".")[0] for name in MEMBERS) - {"pi", "agent"}
# Words that are too common to be worth a parse, and the text that must be there for them to count.
PHRASES = {
    "constructor": rb"\.constructor\b",
    "meta": rb"import\s*\.\s*meta\b(?!\.(?:url|dirname|filename|resolve)\b)",
    "self": rb"self\s*\??\.\s*(?:%s)\b" % "|".join(sorted(GLOBALS)).encode(),
    "var": rb"var\b",
}
LOADERS = frozenset(["require", "__require", "createRequire", "_load"])
# The words at which tracing starts. Those for Pi's objects matter only where a method can follow.
PLAIN_SEEDS = GLOBALS.union(
    GLOBAL_OBJECTS,
    REGISTER_METHODS,
    AGENT_WORDS,
    ("renderCall", "renderResult", "setRawMode", "constructor", "meta"),
)
PI_SEEDS = frozenset(["pi", "ui", *TYPE_NAMES])
RELOAD_SEEDS = frozenset(["ctx", "handler"])
# Once `pi` has been passed on, a call of one of these counts on any object if it has Pi's form.
STRAY_CALLS = {
    "exec": rb"exec\b(?!\([\w$.]*\))",
    "on": rb"""on\(\s*["'`](?:session|agent|turn|tool|message|model|before|after)_""",
}
SEEDS = PLAIN_SEEDS | PI_SEEDS | RELOAD_SEEDS
WORDS = SEEDS.union(PI_METHODS, LOADERS, PHRASES)
_ALIASES = {
    "ctx.ui": "ui",
    **{f"{root}.promises": root for root in ("fs", "dns")},
    **{f"{root}.default": root for root in (*MODULES, "process")},
    **{f"{root}.{name}": name for root in GLOBAL_OBJECTS for name in (*GLOBALS, *GLOBAL_OBJECTS)},
}


def member(value: str, key: str) -> str | None:
    """The name for a property of a value, if it is of interest."""
    if key == "*":
        return value
    name = f"{value}.{key}"
    name = _ALIASES.get(name, name)
    root = value.partition(".")[0]
    if root in MODULES:
        return None if key in HARMLESS else name if value == root else value
    if value == "process.env" or name in PI_VALUES or name in MEMBERS:
        return name
    return name if name in (*GLOBALS, *GLOBAL_OBJECTS, "process.getBuiltinModule") else None
