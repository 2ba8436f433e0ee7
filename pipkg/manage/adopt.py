"""Taking packages over from Pi, and handing them back."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec.structs import replace

from pipkg.base.errors import PipkgError
from pipkg.base.git import GitError, run_git
from pipkg.base.versions import exact_version, is_range, satisfies
from pipkg.manage.candidate import Candidate
from pipkg.manage.foreign import Foreign, PiSource, foreign_packages, identities_of, is_loaded_from
from pipkg.manage.install import prepare
from pipkg.manage.plan import Drop, Hide, Redirect, Step
from pipkg.manage.twins import is_twin
from pipkg.manage.workspace import Installed, Workspace
from pipkg.package.manifest import read_package_json
from pipkg.scope import entries
from pipkg.scope.scope import Scope
from pipkg.scope.state import State
from pipkg.sources.model import GitSource, LocalSource, NpmSource, Release
from pipkg.sources.parse import TARBALL_SUFFIXES, repository_of, source_of


def adoptable(state: State) -> list[Foreign]:
    """One entry for each npm or git package. A project's override is no package of its own."""
    found: dict[str, Foreign] = {}
    packages = foreign_packages(state)
    for each in reversed(packages) if state.scope.is_project else packages:
        override = state.scope.is_project and entries.is_override(each.entry)
        if not override and not isinstance(each.source, LocalSource):
            found.setdefault(each.identity, each)
    return list(found.values())


def redirections(workspace: Workspace, project: State) -> list[Step]:
    """For overrides of global packages that pipkg has taken over."""
    user = workspace.nearby(workspace.user)
    names = {i: name for name, locked in user.packages.items() for i in identities_of(locked)}
    return [
        Redirect(name, each.text, entries.override_source(name))
        for each in foreign_packages(project)
        if entries.is_override(each.entry) and (name := names.get(each.identity))
    ]


def prepare_adoption(workspace: Workspace, foreign: Foreign, allow: Collection[str]) -> Candidate:
    """A candidate for the version that Pi has installed, or would install if it has none."""
    fetcher, source = workspace.supply(foreign.scope).fetcher, foreign.source
    release: Release | None = None
    if isinstance(source, NpmSource) and (
        version := _installed_version(foreign.folder(workspace), source)
    ):
        release = fetcher.npm.release(source, fetcher.npm.packument(source.name).pick(version))
    elif isinstance(source, GitSource) and (commit := _installed_commit(foreign.folder(workspace))):
        release = fetcher.resolve(source)
        release = replace(release, pin=replace(release.pin, commit=commit), tree=None)
    return prepare(workspace, foreign.scope, source, None, allow, release)


def ejection(workspace: Workspace, installed: Installed) -> Iterator[tuple[Scope, Step]]:
    scope, name, locked = installed.scope, installed.name, installed.locked
    leaving = _entry_for_pi(workspace, installed)
    yield scope, Drop(name, locked, leaving)
    if scope.is_project:
        # Pi would not know its own entry for a twin of a global link.
        covered, user = {name, *identities_of(locked)}, workspace.nearby(workspace.user)
        for twin, its_lock in user.packages.items():
            is_on_here = user.is_enabled(twin) and twin not in workspace.state(scope).hidden
            if is_on_here and is_twin(twin, its_lock, covered):
                yield scope, Hide(twin, True)
    elif name in entries.overridden_names(workspace.nearby(workspace.project).entries):
        yield workspace.project, Redirect(name, entries.override_source(name), leaving)


def _installed_version(folder: Path, source: NpmSource) -> str | None:
    version = exact_version(read_package_json(folder).text("version") or "")
    # Pi replaces a version that lies outside the entry's range.
    ranged = source.wanted and is_range(source.wanted)
    return None if version and ranged and not satisfies(version, source.wanted) else version


def _installed_commit(folder: Path) -> str | None:
    try:
        if (folder / ".git").is_dir():
            return run_git("rev-parse", "HEAD", cwd=folder / ".git", bare=True).decode().strip()
    except GitError:
        pass
    return None


def _entry_for_pi(workspace: Workspace, installed: Installed) -> str:
    """The entry that makes Pi load the same release."""
    scope, locked = installed.scope, installed.locked
    source = repository_of(locked) if locked.repository else source_of(locked)

    def refuse(why: str) -> PipkgError:
        hint = f"It stays with pipkg. To drop it, run `pipkg remove{scope.flag} {installed.name}`."
        return PipkgError(f"Pi cannot install {installed.name} by itself: {why}", hint)

    if not isinstance(source, PiSource) or source.text.endswith(TARBALL_SUFFIXES):
        raise refuse("it takes no tarball")
    report = workspace.report(locked)
    if report and not is_loaded_from(source, report):
        raise refuse("with no manifest that lists them, it would not load the same files")
    if isinstance(source, LocalSource):
        if source.path.is_file() and not workspace.state(scope).is_enabled(installed.name):
            raise refuse("it cannot keep a single file switched off")
        relative = os.path.relpath(source.path, scope.base).replace(os.sep, "/")
        return relative if scope.is_project else source.text
    if isinstance(source, NpmSource):
        return f"npm:{source.name}@{locked.version}"
    if source.subdir:
        raise refuse("it takes no subdirectory of a repository")
    if "/" not in source.path or not re.match(r"(https?|ssh|git)://|git@", source.url):
        raise refuse(f"it misreads the address {source.url}")
    return replace(source, ref=locked.commit).text
