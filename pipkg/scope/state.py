"""A scope as it stands: its two files, read together."""

from functools import cached_property

from pipkg.base.formats import MergeConflict
from pipkg.scope import entries
from pipkg.scope.lockfile import Locked, read_lockfile
from pipkg.scope.scope import Scope
from pipkg.scope.settings import Entry, read_entries


class State:
    def __init__(self, scope: Scope, packages: dict[str, Locked], listed: list[Entry]) -> None:
        self.scope = scope
        self.packages = packages
        self.entries = listed

    @classmethod
    def read(cls, scope: Scope) -> "State":
        try:
            return cls(scope, read_lockfile(scope), read_entries(scope.settings))
        except MergeConflict as conflict:
            if scope.is_project:
                conflict.hint = "Run `pipkg sync --merge`, which keeps both branches' packages."
            raise

    @cached_property
    def named(self) -> dict[str, Entry]:
        """pipkg's entries. Of repeats, Pi obeys the first globally and the last in a project."""
        ordered = self.entries if self.scope.is_project else reversed(self.entries)
        return {name: entry for entry in ordered if (name := entries.name_of(entry))}

    @cached_property
    def hidden(self) -> set[str]:
        return entries.hidden_names(self.entries)

    @property
    def foreign(self) -> list[Entry]:
        return [entry for entry in self.entries if entries.link_of(entry) is None]

    @property
    def left_to_pi(self) -> list[str]:
        """The npm and git sources that Pi installs itself."""
        texts = (entries.source_text(e) for e in self.foreign if not entries.is_override(e))
        return [t for t in texts if t.startswith(("npm:", "git:", "http://", "https://", "ssh://"))]

    def is_enabled(self, name: str) -> bool:
        return name in self.named and entries.is_enabled(self.named[name])
