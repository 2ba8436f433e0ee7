"""The extensions that Pi loads in a project, whoever put them there, and the names they claim."""

import os
from collections.abc import Container, Iterator, Sequence

from msgspec import Struct

from pipkg.base.formats import read_object
from pipkg.manage.twins import covered_by, masked_names
from pipkg.manage.workspace import Workspace
from pipkg.package.findings import Report
from pipkg.scope import entries
from pipkg.scope.scope import Scope, name_of_link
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


def own_claims(
    workspace: Workspace, user: State, project: State, coming: Container[tuple[Scope, str]] = ()
) -> Iterator[Claim]:
    """Those of pipkg's packages. The ones that are `coming` count even if they have no link."""
    masked, overrides = masked_names(user, project), _overrides(user, project)
    for state in (user, project):
        scope = state.scope
        for name, locked in state.packages.items():
            is_on = state.is_enabled(name) and (scope.is_project or name not in masked)
            layers = [state.named[name]] if is_on else []
            layers += [overrides[name]] if state is user and name in overrides else []
            if layers and ((scope, name) in coming or scope.link(name).exists()):
                way_out = f"pipkg disable{scope.flag} {name}" if is_on else "pi config -l"
                yield from _claims(workspace.report(locked), layers, scope, name, way_out)


def other_claims(workspace: Workspace, user: State, project: State) -> Iterator[Claim]:
    """Those of loose extensions and of Pi's own packages."""
    for state in (user, project):
        yield from _loose_claims(workspace, state.scope)
    if not user.foreign and not project.foreign:
        return
    from pipkg.manage.foreign import foreign_packages, report_on

    # A project's entry replaces a global one of the same source, or as an override amends it.
    local = {each.identity: each for each in foreign_packages(project)}
    loading = []
    for each in foreign_packages(user):
        layers = [] if each.is_among(covered_by(project)) else [each.entry]
        if each.identity not in local:
            loading.append((each, layers))
        elif entries.is_override(local[each.identity].entry):
            loading.append((each, [*layers, local.pop(each.identity).entry]))
    ours = _overrides(user, project).values()
    loading += [(each, [each.entry]) for each in local.values() if each.entry not in ours]
    for each, layers in loading:
        folder = each.folder(workspace)
        # Pi applies no filter to a single file.
        layers = [each.text] if layers and folder.is_file() else layers
        report = report_on(workspace, folder) if any(map(entries.is_enabled, layers)) else None
        if report and each.is_loaded(report):
            yield from _claims(report, layers, each.scope, each.text, each.removal)


def loaded_extensions(report: Report, layers: Sequence[Entry]) -> list[str]:
    """The extensions that are on under a package's entry, and then a project's override of it."""
    paths, loaded = report.resources.extensions, list[str]()
    for entry in layers:
        listed = None if isinstance(entry, str) else entry.get("extensions")
        patterns = _texts(listed)
        if not patterns and not entries.is_override(entry):
            loaded = [] if isinstance(listed, list) else paths
        elif patterns:
            from pipkg.manage.filters import Filters

            filters, before = Filters(patterns), set(loaded)
            if entries.is_override(entry):
                loaded = [path for path in paths if filters.in_turn([path], path in before)]
            else:
                loaded = [path for path in paths if filters.by_rank([path])]
    return loaded


def _claims(
    report: Report | None, layers: Sequence[Entry], scope: Scope, owner: str, way_out: str
) -> Iterator[Claim]:
    found = report.scan.registrations if report else []
    claiming = [each for each in found if each.kind in ("tool", "flag") and each.name]
    loaded = set(loaded_extensions(report, layers)) if report and claiming else set()
    for each in claiming:
        if each.name and not loaded.isdisjoint(each.entries):
            extension = each.path if each.entries == [each.path] else None
            yield Claim(each.kind, each.name, scope, owner, extension, way_out)


def _overrides(user: State, project: State) -> dict[str, Entry]:
    """The project's filters for pipkg's global packages, as pipkg or `pi config -l` wrote them."""
    found: dict[str, Entry] = {}
    for entry in project.entries:
        found |= dict.fromkeys(entries.overridden_names([entry]), entry)
        if entries.is_override(entry):
            path = os.path.expanduser(entries.source_text(entry))
            folder, flat = os.path.split(os.path.abspath(project.scope.base / path))
            if folder == str(user.scope.links) and (name := name_of_link(flat)):
                found[name] = entry
    return found


def _loose_claims(workspace: Workspace, scope: Scope) -> Iterator[Claim]:
    """Those of the scope's `extensions` folder and setting."""
    texts = _texts(read_object(scope.settings).get("extensions"))
    if not texts and not (scope.base / "extensions").exists():
        return
    from pipkg.manage.filters import Filters
    from pipkg.manage.foreign import report_on
    from pipkg.package.resources import is_filter, is_glob

    # A glob finds nothing there: it narrows what the setting lists, and not the folder.
    patterns = [text for text in texts if is_filter(text) or is_glob(text)]
    places = {"extensions": Filters(list(filter(is_filter, texts)))}
    places |= {text: Filters(patterns) for text in texts if text not in patterns}
    for name, filters in places.items():
        place = scope.base / os.path.expanduser(name)
        report = report_on(workspace, place, loose=True) if place.exists() else None
        for extension in report.resources.extensions if report else ():
            path = place / extension if place.is_dir() else place
            spellings = [path.as_posix(), path.as_posix().removeprefix(f"{scope.base.as_posix()}/")]
            if filters.by_rank(spellings):
                only = {"autoload": False, "extensions": [f"+{extension}"]}
                yield from _claims(report, [only], scope, str(path), f"pi config{scope.flag}")


def _texts(listed: object) -> list[str]:
    return [text for text in listed if isinstance(text, str)] if isinstance(listed, list) else []
