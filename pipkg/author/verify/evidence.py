"""What each level of the ladder saw. A level claims nothing that it did not see."""

from typing import Literal, Self

from msgspec import Struct

from pipkg.base.errors import PipkgError
from pipkg.package.findings import Capability
from pipkg.sources.model import Pin

Verdict = Literal["passed", "failed", "unknown"]
LEFT_OUT = "--only left it out"


class Level(Struct, kw_only=True):
    """`reason` says what was seen, or why nothing was. `hint` is the next step, if there is one."""

    verdict: Verdict
    reason: str
    hint: str = ""
    details: list[str] = []

    @classmethod
    def of(cls, verdict: Verdict, error: PipkgError) -> Self:
        return cls(verdict=verdict, reason=error.message, hint=error.hint, details=error.details)


class Typecheck(Level, kw_only=True):
    typescript: str | None = None


class Registered(Level, kw_only=True):
    tools: list[str] = []
    commands: list[str] = []
    hooks: list[str] = []
    providers: list[str] = []
    flags: list[str] = []
    shortcuts: list[str] = []


class Trial(Struct, kw_only=True):
    """One command or tool that was run, with the start of what it showed or returned."""

    name: str
    verdict: Verdict
    output: str


class RuntimeRpc(Level, kw_only=True):
    extension_loaded: Verdict = "unknown"
    command_discovered: Verdict = "unknown"
    command_executed: Verdict = "unknown"
    active_tool_visible: Verdict = "unknown"
    # The reason for each of those four that did not pass.
    reasons: dict[str, str] = {}
    commands: list[str] = []
    active_tools: list[str] = []
    inactive_tools: list[str] = []
    runs: list[Trial] = []


class Tui(Level, kw_only=True):
    commands: list[str] = []
    themes: list[str] = []
    runs: list[Trial] = []


class ModelPath(Level, kw_only=True):
    calls: list[Trial] = []
    real_model_choice: Literal["unknown"] = "unknown"


class Security(Level, kw_only=True):
    """Facts alone: no scan shows that code is safe, and Pi isolates nothing."""

    isolation: Literal["unknown"] = "unknown"
    capabilities: list[Capability] | None = None
    partly_scanned: bool | None = None
    not_scanned: list[str] = []
    rules_broken: list[str] = []
    pin: Pin | None = None


class Subject(Struct):
    """What the evidence is bound to. `dependencies` has the version that was run at each place."""

    name: str
    version: str | None
    digest: str
    pi_version: str | None
    pipkg_version: str
    dependencies: dict[str, str]


class Contract(Struct, kw_only=True):
    """`ok` says that no level failed, not that all passed."""

    ok: bool
    subject: Subject
    source_contract: Level
    typecheck: Typecheck
    registration: Registered
    runtime_rpc: RuntimeRpc
    tui: Tui
    model_path: ModelPath
    security: Security


LEVELS: dict[str, type[Level]] = {
    "source_contract": Level,
    "typecheck": Typecheck,
    "registration": Registered,
    "runtime_rpc": RuntimeRpc,
    "tui": Tui,
    "model_path": ModelPath,
    "security": Security,
}


def overall(verdicts: list[Verdict]) -> Verdict:
    """Passed only if there were some, and all of them passed."""
    if "failed" in verdicts:
        return "failed"
    return "passed" if set(verdicts) == {"passed"} else "unknown"
