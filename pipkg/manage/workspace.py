"""What every command works with: the configuration, the store and the two scopes."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from pipkg.base.config import Config
from pipkg.base.errors import NotFound, PipkgError, UsageError
from pipkg.base.formats import MergeConflict
from pipkg.base.progress import Progress
from pipkg.base.text import did_you_mean, without_credentials
from pipkg.package.findings import Report
from pipkg.scope.lockfile import Locked
from pipkg.scope.scope import Scope, name_of_link
from pipkg.scope.state import State
from pipkg.scope.trust import is_trusted
from pipkg.sources.yanks import KnownYanks
from pipkg.store.store import Store

if TYPE_CHECKING:
    from pipkg.scope.history import History
    from pipkg.store.supply import Supply


class Installed(Struct, frozen=True):
    scope: Scope
    name: str
    locked: Locked

    def command(self, verb: str) -> str:
        """The command that does this to the package, quoted for a message."""
        return f"`pipkg {verb}{self.scope.flag} {self.name}`"

    def install_command(self, source: str) -> str:
        """The command that moves it to another release of its own source."""
        import shlex

        locked = self.locked
        subdir = [f"--subdir={locked.subdir}"] if locked.subdir and not locked.repository else []
        return f"`{shlex.join(['pipkg', 'install', *self.scope.flag.split(), source, *subdir])}`"

    def way_off_release(self, any_left: bool) -> str:
        """What to do about a release that was withdrawn."""
        from pipkg.sources.parse import source_of

        if not any_left:
            return f"No better release is left; {self.command('remove')} drops it."
        command = self.install_command(source_of(self.locked).identity)
        return f"{command} takes the best release that is left."


class Workspace:
    """`interactive` says that someone is at a terminal, so git may ask for credentials."""

    def __init__(
        self, config: Config, progress: Progress | None = None, interactive: bool = False
    ) -> None:
        self.config = config
        self.progress = progress or Progress()
        self.store = Store(config)
        self.yanks = KnownYanks(config.cache)
        self.user = Scope("global", config.agent_dir)
        self.project = Scope("project", config.cwd / ".pi")
        self.journal = config.home / "scopes" / "journal.json"
        self.warns_of_conflict = True
        self._interactive = interactive
        self._states: dict[Scope, State] = {}
        self._reports: dict[str, Report] = {}
        self._supplies: dict[Scope, Supply] = {}

    @cached_property
    def trusted(self) -> bool:
        return is_trusted(self.config.cwd, self.config.agent_dir)

    @cached_property
    def has_project(self) -> bool:
        return os.path.realpath(self.project.base) != os.path.realpath(self.user.base)

    def scope(self, local: bool) -> Scope:
        if local and not self.has_project:
            raise UsageError(f"{self.project.base} is Pi's global folder", "Leave out -l.")
        return self.project if local else self.user

    def scopes(self, local: bool = False) -> list[Scope]:
        """Both scopes, or with `local` the project alone."""
        return [self.scope(True)] if local else [self.user, *[self.project] * self.has_project]

    def state(self, scope: Scope) -> State:
        if scope not in self._states:
            self._states[scope] = State.read(scope)
        return self._states[scope]

    def nearby(self, scope: Scope) -> State:
        """A scope that the command did not ask for, which counts as empty if it is unreadable."""
        try:
            if self.has_project or scope != self.project:
                return self.state(scope)
        except MergeConflict as conflict:
            if scope == self.project and self.warns_of_conflict:
                self.warns_of_conflict = False
                self.progress.warn(conflict.message, conflict.hint)
        except (PipkgError, OSError):
            pass
        return State(scope, {}, [])

    def project_above(self) -> Path | None:
        """A folder above that has a lockfile, when this one has none."""
        above = () if self.project.lockfile.exists() else self.config.cwd.parents
        return next((each for each in above if (each / ".pi" / "pipkg.lock").is_file()), None)

    def note_waiting(self) -> None:
        self.progress.note("Waiting for another pipkg to finish.")

    def suppose(self, state: State) -> None:
        """For a dry run: go on as if the scope's files said this."""
        self._states[state.scope] = state

    def forget(self) -> None:
        """Read the scopes again: another process may have changed them."""
        self._states.clear()

    def supply(self, scope: Scope) -> Supply:
        """As with `npm -g`, a project's .npmrc has no say in a global install."""
        if scope not in self._supplies:
            from pipkg.sources.fetcher import Fetcher
            from pipkg.store.supply import Supply

            npmrc = [scope.base.parent / ".npmrc"] * scope.is_project + [scope.base / "npm/.npmrc"]
            trusted = not scope.is_project or is_trusted(scope.base.parent, self.config.agent_dir)
            fetcher = Fetcher(self.config, npmrc, trusted=trusted, interactive=self._interactive)
            self._supplies.setdefault(scope, Supply(self.store, fetcher))
        return self._supplies[scope]

    def report(self, locked: Locked) -> Report | None:
        """What is known of an installed package, unless its files are missing."""
        report = self._reports.get(locked.digest) or self.store.cached_report(locked.digest)
        if report is None and (tree := self.store.load(locked.digest)):
            report = self.store.report(tree)
        return report and self._reports.setdefault(locked.digest, report)

    def installed(self, local: bool = False) -> list[Installed]:
        return [
            Installed(scope, name, locked)
            for scope in self.scopes(local)
            for name, locked in self.state(scope).packages.items()
        ]

    def histories(self, packages: list[Installed]) -> dict[Scope, History]:
        from pipkg.scope.history import read_history

        scopes = {each.scope for each in packages}
        return {scope: read_history(self.config.home, scope) for scope in scopes}

    def select(self, words: list[str], local: bool) -> list[Installed]:
        """The named packages, or all of them."""
        found = [self.find(word, local) for word in words] if words else self.installed(local)
        return list({(each.scope, each.name): each for each in found}.values())

    def find(self, word: str, local: bool) -> Installed:
        if found := self.look_up(word, local):
            return found
        raise self.not_installed(word, local)

    def look_up(self, word: str, local: bool) -> Installed | None:
        """By name or by source. The global package wins if both scopes hold it."""
        first, *others = self.scopes(local)
        here = self.match(word, self.state(first))
        for scope in others:
            there = self.match(word, self.nearby(scope) if here else self.state(scope))
            if here and there:
                self.progress.note(f"{here.name} is in both scopes: this acts on the global one.")
            here = here or there
        return here

    def not_installed(
        self, word: str, local: bool, otherwise: PipkgError | None = None
    ) -> PipkgError:
        """`otherwise` is the better error if nothing here suggests what was meant."""
        where = " in this project" if local else ""
        message = f"{without_credentials(word)} is not installed{where}"
        if local and self.match(word, self.nearby(self.user)):
            return NotFound(message, "It is installed globally: leave out -l.")
        for scope in self.scopes():
            if any(word in text for text in self.nearby(scope).left_to_pi):
                hint = f"Pi manages it: run `pipkg import{scope.flag}`."
                return NotFound(f"{message} by pipkg", hint)
        guess = did_you_mean(word, (each.name for each in self.installed(local)))
        if otherwise and not guess:
            return otherwise
        return NotFound(message, guess + "`pipkg list` shows what is.")

    def match(self, word: str, state: State) -> Installed | None:
        packages = state.packages
        wanted = (name_of_link(word) or word).lower()
        names = [name for name in packages if name.lower() == wanted]
        if not names and packages:
            names = self._with_source(word, packages)
        if len(names) > 1:
            raise UsageError(f"{word} is installed as {' and '.join(names)}", "Use one of those.")
        return Installed(state.scope, names[0], packages[names[0]]) if names else None

    def _with_source(self, word: str, packages: dict[str, Locked]) -> list[str]:
        from pipkg.sources.parse import parse_source, source_of

        try:
            identity = parse_source(word, self.config.cwd).identity
        except PipkgError:
            return []
        identities = {name: source_of(locked).identity for name, locked in packages.items()}
        exact = [name for name, known in identities.items() if known == identity]
        return exact or [n for n, known in identities.items() if known.startswith(identity + "//")]
