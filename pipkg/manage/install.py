"""Installing: from sources to candidates, and from candidates to plans."""

from collections.abc import Collection

from msgspec.structs import replace

from pipkg.base.errors import PipkgError
from pipkg.manage.candidate import Candidate, check_reach, default_name, fetch_candidate
from pipkg.manage.clashes import Clash, vet
from pipkg.manage.foreign import Foreign, foreign_packages, identities_of
from pipkg.manage.plan import Hide, Plan, Put, PutAction, Redirect, Step
from pipkg.manage.workspace import Workspace
from pipkg.package.manifest import governing_manifests, read_package_json
from pipkg.scope import entries
from pipkg.scope.lockfile import portable_source
from pipkg.scope.scope import Scope, is_valid_name
from pipkg.scope.state import State
from pipkg.sources.model import GitSource, LocalSource, Release, Source
from pipkg.sources.parse import source_of


def prepare(
    workspace: Workspace,
    scope: Scope,
    source: Source,
    name: str | None = None,
    allow: Collection[str] = (),
    release: Release | None = None,
) -> Candidate:
    """Fetch and inspect a source, and settle its name and waivers. Nothing is stored."""
    check_reach(scope, source)
    release = release or workspace.supply(scope).resolve(source)
    candidate = fetch_candidate(workspace, scope, release, "")
    state = workspace.state(scope)
    identities = identities_of(release.pin)
    same = [name for name, locked in state.packages.items() if identities & identities_of(locked)]
    chosen = name or getattr(source, "alias", None)
    candidate.name = chosen or (same[0] if same else default_name(source, candidate.report))
    if not is_valid_name(candidate.name):
        what = f"`{chosen}` cannot be the name of" if chosen else "there is no usable name for"
        hint = "Choose one with --name: ASCII letters, digits, dots, dashes and underscores."
        raise PipkgError(f"{what} {source.text}", hint)
    if isinstance(source, GitSource) and source.login:
        workspace.progress.warn(
            f"the credentials in the address of {source.text} are used once, and kept nowhere",
            "For `update` and `sync`, set up a git credential helper.",
        )
    identity = source_of(release.pin).identity
    if same and (
        candidate.name != same[0] or source_of(state.packages[same[0]]).identity != identity
    ):
        raise PipkgError(
            f"{source.text} is already installed as {same[0]}, and Pi would load it twice",
            f"Run `pipkg remove{scope.flag} {same[0]}` first.",
        )
    _check_name_is_free(state, candidate)
    candidate.previous = state.packages.get(candidate.name)
    for each in _same_package(foreign_packages(state), candidate):
        candidate.replaces = read_package_json(each.folder(workspace)).text("version")
    kept = candidate.previous.allow if candidate.previous else []
    candidate.allow = sorted({*kept, *(rule for rule in allow if _has_use_for(candidate, rule))})
    return candidate


def plan_install(
    workspace: Workspace,
    candidates: list[Candidate],
    enable: bool,
    action: PutAction = "install",
) -> tuple[list[Plan], list[Clash]]:
    """A new package that clashes is installed, but off."""
    state = workspace.state(candidates[0].scope)
    foreign = foreign_packages(state)
    puts: dict[str, Put] = {}
    for candidate in candidates:
        if candidate.name in puts:
            message = f"two sources would both be named {candidate.name}"
            raise PipkgError(message, "Install them one at a time, the second with --name.")
        _check_name_is_free(state, candidate)
        candidate.previous = state.packages.get(candidate.name)
        taken = [each.text for each in _same_package(foreign, candidate)]
        taken += [each.text for each in foreign if _overrides_global(workspace, each, candidate)]
        # An entry that was there keeps its state: someone chose it.
        known = taken or candidate.name in state.named
        enabled = None if known and enable else enable
        puts[candidate.name] = replace(
            candidate.put(workspace, action), enabled=enabled, takes_over=taken
        )

    project_plans = [] if state.scope.is_project else _spare_project(workspace, candidates)
    plans, clashes = vet(workspace, [*project_plans, Plan.of(state.scope, puts.values())])
    if not clashes:
        return plans, []
    for clash in clashes:
        put = puts.get(clash.later.owner) if clash.later.scope == state.scope else None
        # What works today stays as it is. An import clashes only if Pi found nothing in it.
        if not put or put.previous or (put.takes_over and action != "import"):
            raise clash.error()
        puts[put.name] = replace(put, enabled=False)
    return [*project_plans, Plan.of(state.scope, puts.values())], clashes


def _has_use_for(candidate: Candidate, rule: str) -> bool:
    """A waiver that is not needed is not recorded, as it would cover a later version unseen."""
    if any(violation.rule == rule for violation in candidate.report.violations):
        return True
    if rule != "dependencies" or not candidate.tree.whole:
        return False
    manifests = governing_manifests(candidate.tree, candidate.report.resources.extensions)
    return any(manifest.table("optionalDependencies") for manifest in manifests)


def _same_package(foreign: list[Foreign], candidate: Candidate) -> list[Foreign]:
    identities = identities_of(candidate.release.pin) if foreign else set()
    return [each for each in foreign if each.identity in identities]


def _overrides_global(workspace: Workspace, foreign: Foreign, candidate: Candidate) -> bool:
    """What `pi config -l` writes for a global package of pipkg's."""
    link = LocalSource(workspace.user.link(candidate.name))
    return entries.is_override(foreign.entry) and foreign.source == link


def _check_name_is_free(state: State, candidate: Candidate) -> None:
    pin, scope = candidate.release.pin, state.scope
    for name, locked in state.packages.items():
        if name.lower() == candidate.name.lower() and (
            name != candidate.name
            or source_of(locked).identity != source_of(pin).identity
            or (locked.registry and pin.registry and locked.registry != pin.registry)
        ):
            origin = " in ".join(
                filter(None, [portable_source(locked.source, scope), locked.registry])
            )
            raise PipkgError(
                f"the name {name} belongs to another source: {origin}",
                f"Choose another with `install --name`, or run `pipkg remove{scope.flag} {name}`.",
            )
    identities = identities_of(pin)
    for each in foreign_packages(state):
        rival = each.name == candidate.name and not entries.is_override(each.entry)
        if rival and each.identity not in identities:
            raise PipkgError(
                f"Pi already loads a package named {candidate.name} from {each.text}",
                f"Run `{each.removal}` first, or choose a name with --name.",
            )


def _spare_project(workspace: Workspace, candidates: list[Candidate]) -> list[Plan]:
    """Pi's entry in this project replaced a global one of the same source; a link it will not."""
    project = workspace.nearby(workspace.project)
    foreign = foreign_packages(project)
    steps: list[Step] = []
    for candidate in candidates:
        name = candidate.name
        for each in _same_package(foreign, candidate):
            if entries.is_override(each.entry):
                steps.append(Redirect(name, each.text, entries.override_source(name)))
            elif name not in project.hidden:
                steps.append(Hide(name, True))
    return [Plan.of(project.scope, steps)] if steps else []
