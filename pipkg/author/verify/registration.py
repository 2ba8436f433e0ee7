"""Level 3: what each factory registers on a stand-in for Pi's API."""

from msgspec import Struct

from pipkg.author.verify.evidence import Registered
from pipkg.author.verify.stage import Stage
from pipkg.base.text import plural

_KINDS = {
    "registerTool": "tool",
    "registerCommand": "command",
    "on": "hook",
    "registerProvider": "provider",
    "registerFlag": "flag",
    "registerShortcut": "shortcut",
}


class Recording(Struct):
    """`calls` has each method that was called, with the name that it was given."""

    calls: list[tuple[str, str]]
    errors: list[str]


def record_registrations(stage: Stage) -> Registered:
    entries = [str(stage.package / path) for path in stage.entries()]
    with stage.pi.rpc("stand-in", None, entries) as rpc:
        recording = rpc.probe(Recording)

    level = Registered(verdict="passed", reason="")
    counts = []
    for method, kind in _KINDS.items():
        names = sorted({name for called, name in recording.calls if called == method})
        setattr(level, f"{kind}s", names)
        counts += [plural(len(names), kind)] if names else []
    if others := sum(method not in _KINDS for method, _ in recording.calls):
        counts.append(plural(others, "other thing"))
    if recording.errors:
        level.verdict, level.reason = "failed", "a factory could not run"
        level.details = [line for error in recording.errors for line in error.splitlines()[:5]]
    elif counts:
        level.reason = "it registers " + ", ".join(counts)
    else:
        level.verdict, level.reason = "unknown", "its factory ran, and registered nothing"
    return level
