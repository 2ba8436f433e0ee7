"""What inspecting a package finds. Plain records, cheap to import and to cache."""

import posixpath
from typing import Literal, get_args

from msgspec import Struct, field

Capability = Literal["env", "eval", "exec", "fs-read", "fs-write", "native", "network"]
Compatibility = Literal["compatible", "degraded", "incompatible", "unverified"]
# When Pi loads exactly a package's resources from its bare tree: in every supported version, only
# in the current one and for a plain entry, only from a local path, or in no case.
PiFinds = Literal["always", "today", "locally", "never"]
RegistrationKind = Literal["tool", "command", "hook", "provider", "flag", "shortcut"]

REGISTRATION_KINDS: tuple[RegistrationKind, ...] = get_args(RegistrationKind)
RESOURCE_KINDS = ("extensions", "skills", "prompts", "themes")
PARSE_ERROR = "could not be parsed"


class Violation(Struct, frozen=True):
    rule: str
    path: str
    message: str
    fix: str


class Advice(Struct, frozen=True):
    """A warning for the author. `line` is None when it concerns a whole file."""

    rule: str
    path: str
    line: int | None
    message: str


class Resources(Struct, frozen=True):
    """The files that Pi loads, each list sorted."""

    extensions: list[str] = []
    skills: list[str] = []
    prompts: list[str] = []
    themes: list[str] = []

    def by_kind(self) -> dict[str, list[str]]:
        return {kind: getattr(self, kind) for kind in RESOURCE_KINDS}


def resource_name(path: str) -> str:
    """What a skill, a prompt or a theme is called after its file."""
    folder, name = posixpath.split(path)
    return posixpath.basename(folder) or name if name == "SKILL.md" else posixpath.splitext(name)[0]


class Registration(Struct, frozen=True):
    """`name` is None when it is computed. `entries` are the extensions that reach the call."""

    kind: RegistrationKind
    name: str | None
    path: str
    line: int
    entries: list[str]


class Use(Struct, frozen=True):
    """One use of a capability; `target` is the program, host, path or variable, if literal."""

    capability: Capability
    call: str
    target: str | None
    path: str
    line: int


class TerminalCall(Struct, frozen=True):
    call: str
    replacement: str
    path: str
    line: int


class Gap(Struct, frozen=True):
    """Something that the scan could not parse or follow."""

    reason: str
    path: str
    line: int | None


class Scan(Struct, frozen=True):
    compatibility: Compatibility = "compatible"
    registrations: list[Registration] = []
    uses: list[Use] = []
    terminal_calls: list[TerminalCall] = []
    # Any gap makes the package "partly scanned".
    gaps: list[Gap] = []
    # Phrases naming code that lies outside any scan: dependencies, a skill's scripts.
    not_covered: list[str] = []

    @property
    def capabilities(self) -> list[Capability]:
        return sorted({use.capability for use in self.uses})

    @property
    def parse_errors(self) -> list[Gap]:
        """Likely syntax errors, with which Pi would not start."""
        return [gap for gap in self.gaps if gap.reason == PARSE_ERROR]

    def targets(self, capability: Capability) -> list[str]:
        """What its uses name literally, in the order in which they come."""
        named = (use.target for use in self.uses if use.capability == capability and use.target)
        return list(dict.fromkeys(named))

    def names(self, kind: RegistrationKind) -> list[str]:
        return sorted({r.name for r in self.registrations if r.kind == kind and r.name is not None})


class Report(Struct, frozen=True):
    """All that is known about a tree without running it. `digest` is None if reading stopped."""

    digest: str | None
    files: int
    bytes: int
    violations: list[Violation]
    name: str | None = None
    version: str | None = None
    description: str | None = None
    # The range of Pi versions that the package declares as a peer.
    pi_range: str | None = None
    resources: Resources = field(default_factory=Resources)
    pi_finds: PiFinds = "always"
    scan: Scan = field(default_factory=Scan)

    @property
    def needs_manifest(self) -> bool:
        return self.pi_finds != "always"
