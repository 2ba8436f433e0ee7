"""The extensions that Pi loads from a scope, whoever put them there, and the names they claim."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator, Set

from msgspec import Struct

from pipkg.base.formats import read_object
from pipkg.manage.workspace import Workspace
from pipkg.package.findings import Report
from pipkg.scope import entries
from pipkg.scope.scope import Scope
from pipkg.scope.settings import Entry
from pipkg.scope.state import State


class Claim(Struct, frozen=True):
    """A tool or flag name, which only one extension may have."""

    kind: str
    claimed: str
    scope: Scope
    # A package's name, or the source or path of something that pipkg does not manage.
    owner: str
    # Set where the call stands in an extension's own file, and not in a module that several share.
    extension: str | None
    # The command that switches the owner off.
    way_out: str


def claims_of(
    report: Report | None, entry: Entry, scope: Scope, owner: str, way_out: str
) -> Iterator[Claim]:
    found = report.scan.registrations if report else []
    claiming = [each for each in found if each.kind in ("tool", "flag") and each.name]
    loaded = set(loaded_extensions(report, entry)) if report and claiming else set()
    for each in claiming:
        if each.name and not loaded.isdisjoint(each.entries):
            extension = each.path if each.entries == [each.path] else None
            yield Claim(each.kind, each.name, scope, owner, extension, way_out)


def own_claims(
    workspace: Workspace, state: State, masked: Set[str], linked: Container[str]
) -> Iterator[Claim]:
    """Those of pipkg's packages. The names in `linked` count even if their link is missing."""
    scope = state.scope
    for name, locked in state.packages.items():
        if state.is_enabled(name) and (name in linked or scope.link(name).exists()):
            if masked:
                from pipkg.manage.masks import is_twin

                if is_twin(name, locked, masked):
                    continue
            way_out = f"pipkg disable{scope.flag} {name}"
            yield from claims_of(workspace.report(locked), state.named[name], scope, name, way_out)


def override_claims(workspace: Workspace, user: State, project: State) -> Iterator[Claim]:
    """Those of global packages that a project's own filters switch on."""
    for entry in project.entries:
        for name in user.packages.keys() & entries.overridden_names([entry]):
            report, way_out = workspace.report(user.packages[name]), "pi config -l"
            yield from claims_of(report, entry, user.scope, name, way_out)


def other_claims(workspace: Workspace, state: State, masked: Set[str]) -> Iterator[Claim]:
    """Those of Pi's own packages and of loose extensions."""
    scope = state.scope
    yield from _loose_claims(workspace, scope)
    if not state.foreign:
        return
    from pipkg.manage.foreign import foreign_packages, report_on

    for each in foreign_packages(state):
        if entries.is_enabled(each.entry) and not each.is_among(masked):
            report = report_on(workspace, each.folder(workspace))
            if report and each.is_loaded(report):
                yield from claims_of(report, each.entry, scope, each.text, each.removal)


def loaded_extensions(report: Report, entry: Entry) -> list[str]:
    """The package's extensions that the entry's filters leave on."""
    paths = report.resources.extensions
    patterns = None if isinstance(entry, str) else entry.get("extensions")
    if not isinstance(patterns, list):
        return [] if entries.is_override(entry) else paths
    from pipkg.package.resources import apply_filters

    patterns = [pattern for pattern in patterns if isinstance(pattern, str)]
    if entries.is_override(entry):
        patterns = [p.removeprefix("+").removeprefix("./") for p in patterns if p[:1] not in "!-"]
    return apply_filters(paths, patterns) if patterns else []


def _loose_claims(workspace: Workspace, scope: Scope) -> Iterator[Claim]:
    """Those of the scope's `extensions` folder and setting."""
    listed = read_object(scope.settings).get("extensions")
    texts = [text for text in listed if isinstance(text, str)] if isinstance(listed, list) else []
    filters = [text for text in texts if text.startswith(("-", "!", "+"))]
    names = ["extensions", *(text for text in texts if text not in filters)]
    places = (scope.base / os.path.expanduser(name) for name in dict.fromkeys(names))
    for place in filter(os.path.exists, places):
        from pipkg.manage.foreign import report_on
        from pipkg.package.resources import apply_filters

        report = report_on(workspace, place, loose=True)
        for extension in report.resources.extensions if report else ():
            path = place / extension if place.is_dir() else place
            spellings = [path.as_posix(), path.as_posix().removeprefix(f"{scope.base.as_posix()}/")]
            if apply_filters(spellings, filters) == spellings:
                only = {"extensions": ["!**", f"+{extension}"]}
                yield from claims_of(report, only, scope, str(path), f"pi config{scope.flag}")
