"""What validating a change finds."""

from msgspec import Struct

from pipkg.base.text import plural, some
from pipkg.registry.index import VersionFacts

NO_SECURITY_REVIEW = "These checks are no security review: read the code before you merge."
YANKS_ARE_PERMANENT = (
    "A yank is permanent: once merged, the registry never offers that version again."
)


class Problem(Struct, frozen=True):
    """Refuses the change."""

    path: str
    message: str


class Flag(Struct, frozen=True):
    """Allowed, but a reviewer should look."""

    path: str
    kind: str
    message: str


class NewVersion(Struct, frozen=True):
    """`facts` is None unless the source was read. A fork links to its `original`."""

    id: str
    version: str
    url: str
    facts: VersionFacts | None
    original: str | None

    @property
    def description(self) -> str:
        if self.facts is None or self.facts.digest is None:
            return "source not read"
        kinds = ", ".join(self.facts.kinds) or "nothing for Pi to load"
        capabilities = ", ".join(self.facts.capabilities) or "none found"
        partly = " (partly scanned)" if self.facts.partly_scanned else ""
        return f"{kinds}; capabilities: {capabilities}{partly}; piwin: {self.facts.compatibility}"


class NewYank(Struct, frozen=True):
    id: str
    version: str
    reason: str


class Verdict(Struct, frozen=True):
    """`checked` has the id of each entry that changes."""

    ok: bool
    checked: list[str]
    problems: list[Problem]
    flags: list[Flag]
    versions: list[NewVersion]
    yanks: list[NewYank]

    @property
    def headline(self) -> str:
        if self.problems:
            return f"Refused: {plural(len(self.problems), 'problem')}"
        if not self.checked:
            return "Passed: the change touches no entry"
        flags = f", with {plural(len(self.flags), 'flag')} for the reviewer" if self.flags else ""
        return f"Passed: {some(self.checked, 3)}{flags}"
