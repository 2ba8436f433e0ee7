"""A plan is a list of steps. Taking a step twice does no more than taking it once."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from pipkg.scope import entries
from pipkg.scope.editor import EntryEditor
from pipkg.scope.history import MAX_EARLIER_VERSIONS, History, Version
from pipkg.scope.lockfile import Locked
from pipkg.scope.scope import Scope
from pipkg.scope.settings import Entry
from pipkg.scope.state import State

PutAction = Literal["install", "update", "rollback", "restore", "import"]


class Put(Struct, frozen=True, tag=True):
    """Lock a package, link it and list it."""

    action: PutAction
    name: str
    locked: Locked
    target: str
    previous: Locked | None = None
    # None leaves an existing entry as it is.
    enabled: bool | None = None
    # Pi's own entries for the same package, which this one replaces in place.
    takes_over: list[str] = []
    # For a restore, whose `previous` is already the new one: other code that was linked here.
    displaces: Locked | None = None
    # For a restore: this machine never had the package in this scope.
    first: bool = False


class Drop(Struct, frozen=True, tag=True):
    """Remove a package, or with `leaving` hand its entry back to Pi."""

    name: str
    previous: Locked | None
    leaving: str | None = None


class Unlink(Struct, frozen=True, tag=True):
    """Keep a locked package from Pi on this machine, without touching the committed files."""

    name: str


class Switch(Struct, frozen=True, tag=True):
    name: str
    enabled: bool


class Hide(Struct, frozen=True, tag=True):
    """Switch a global package off, or back on, in one project."""

    name: str
    hidden: bool


class Redirect(Struct, frozen=True, tag=True):
    """Point a project's override of a global package at that package's new identity."""

    name: str
    source: str
    to: str


class Remask(Struct, frozen=True, tag=True):
    """Bring a project's mask up to date. Any other step does so too."""

    name: str = entries.MASK


Step = Put | Drop | Unlink | Switch | Hide | Redirect | Remask


class Plan(Struct, frozen=True):
    kind: Literal["global", "project"]
    base: str
    steps: list[Step]
    # Touch neither settings.json nor the lockfile.
    frozen: bool = False
    # Known to bring no clash, together with the plans that it came with.
    vetted: bool = False

    @classmethod
    def of(cls, scope: Scope, steps: Iterable[Step], frozen: bool = False) -> "Plan":
        return cls(scope.kind, str(scope.base), list(steps), frozen)

    @property
    def scope(self) -> Scope:
        return Scope(self.kind, Path(self.base))

    def outcome(self, state: State) -> State:
        packages = dict(state.packages)
        for step in self.steps:
            if isinstance(step, Put):
                packages[step.name] = step.locked
            elif isinstance(step, Drop):
                packages.pop(step.name, None)
        return State(state.scope, packages, self.edit(state.entries))

    def edit(self, listed: list[Entry]) -> list[Entry]:
        if self.frozen:
            return listed
        hidden = entries.hidden_names(listed)
        editor = EntryEditor(listed, self.kind == "project")
        for step in self.steps:
            match step:
                case Put():
                    # Whoever removed an installed package's entry did not want it loaded.
                    on_if_new = step.action not in ("update", "rollback")
                    editor.put(step.name, step.enabled, step.takes_over, on_if_new)
                    # It was hidden only to make way for Pi's entry.
                    hidden -= {step.name} if step.takes_over else set()
                case Drop():
                    editor.drop(step.name, step.leaving)
                case Switch():
                    editor.switch(step.name, step.enabled)
                case Redirect():
                    editor.redirect(step.source, step.to)
                case Hide():
                    hidden = hidden | {step.name} if step.hidden else hidden - {step.name}
        edited = editor.listed()
        return entries.with_mask(edited, hidden) if self.kind == "project" else edited

    def remember(self, history: History, now: float) -> None:
        for step in self.steps:
            if isinstance(step, Drop):
                history.versions.pop(step.name, None)
                history.skipped.pop(step.name, None)
            elif isinstance(step, Put):
                _remember(step, history, now)


def by_scope(steps: Iterable[tuple[Scope, Step]], frozen: bool = False) -> list[Plan]:
    """One plan for each scope, the global one first."""
    grouped: dict[Scope, list[Step]] = {}
    for scope, step in steps:
        grouped.setdefault(scope, []).append(step)
    return [Plan.of(s, grouped[s], frozen) for s in sorted(grouped, key=lambda s: s.kind)]


def _remember(step: Put, history: History, now: float) -> None:
    name, skipped = step.name, set(history.skipped.get(step.name, []))
    if step.action == "rollback" and step.previous:
        versions = history.versions.get(name, [])
        kept = [i for i, version in enumerate(versions) if version.locked == step.locked]
        history.versions[name] = versions[: kept[-1] + 1] if kept else [Version(step.locked, now)]
        # The digest too, as the same files can come back in a later commit.
        skipped |= {step.previous.mark, step.previous.digest}
    elif history.last_linked(name) != step.locked:
        earlier = history.earlier(name, step.locked)[-MAX_EARLIER_VERSIONS:]
        history.versions[name] = [*earlier, Version(step.locked, now)]
    if step.action in ("install", "rollback"):
        skipped -= {step.locked.mark, step.locked.digest}
    history.skipped[name] = sorted(skipped)
