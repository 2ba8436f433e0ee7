"""Edits the list of packages, keeping each entry's place, filters and unknown keys."""

from pipkg.base.text import without_credentials
from pipkg.scope import entries
from pipkg.scope.settings import Entry


class EntryEditor:
    """The entries, indexed so that a plan of many steps still takes one pass."""

    def __init__(self, listed: list[Entry], project: bool) -> None:
        self._project = project
        self._slots: list[Entry | None] = list(listed)
        self._added: dict[str, Entry] = {}
        self._at: dict[str, list[int]] = {}
        for position, entry in enumerate(listed):
            name = entries.name_of(entry)
            key = (
                entries.link_source(name)
                if name
                else without_credentials(entries.source_text(entry))
            )
            self._at.setdefault(key, []).append(position)

    def put(self, name: str, enabled: bool | None, takes_over: list[str], on_if_new: bool) -> None:
        link = entries.link_source(name)
        own = self._at.pop(link, [])
        taken = sorted(p for source in takes_over for p in self._at.pop(source, []))
        if not own and not taken:
            self._added[name] = entries.switched(link, on_if_new if enabled is None else enabled)
            return
        # Pi's entry is the one that the user wrote last, and of several it obeys just one.
        keeper = (taken or own)[-1 if self._project else 0]
        entry = self._slots[keeper] or link
        if taken:
            entry = entries.with_source(entry, link)
            # As an override it needed a global twin; now it is the package itself.
            if self._project and isinstance(entry, dict) and entries.is_override(entry):
                entry = {k: v for k, v in entry.items() if k != "autoload" and v != []}
        for position in own + taken:
            self._slots[position] = None
        self._slots[keeper], self._at[link] = entry, [keeper]
        if enabled is not None:
            self.switch(name, enabled)

    def drop(self, name: str, leaving: str | None) -> None:
        self._added.pop(name, None)
        for position in self._at.pop(entries.link_source(name), []):
            entry = self._slots[position]
            handed_back = entry and leaving and entries.with_source(entry, leaving)
            self._slots[position] = handed_back or None

    def switch(self, name: str, enabled: bool) -> None:
        link = entries.link_source(name)
        for position in self._at.get(link, []):
            self._slots[position] = entries.switched(self._slots[position] or link, enabled)
        if link not in self._at:
            self._added[name] = entries.switched(link, enabled)

    def redirect(self, source: str, to: str) -> None:
        for position in self._at.get(source, []):
            self._slots[position] = entries.with_source(self._slots[position] or "", to)

    def listed(self) -> list[Entry]:
        listed = [entry for entry in self._slots if entry is not None]
        if not self._project:
            return listed + list(self._added.values())
        return entries.in_name_order(listed, self._added)
