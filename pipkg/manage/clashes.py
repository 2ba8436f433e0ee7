"""Two extensions that register the same tool or flag stop Pi from starting."""

import os
from collections.abc import Iterator, Set

from msgspec import Struct

from pipkg.base.errors import PipkgError
from pipkg.manage.loadout import Claim, other_claims, override_claims, own_claims
from pipkg.manage.plan import Drop, Hide, Plan, Put, Step, Switch
from pipkg.manage.workspace import Workspace
from pipkg.scope.history import all_histories
from pipkg.scope.scope import Scope
from pipkg.scope.state import State


class Clash(Struct, frozen=True):
    """`later` is the claim that has to give way."""

    later: Claim
    earlier: Claim
    # Another project than the current one, if that is where they meet.
    elsewhere: Scope | None = None

    @property
    def _within_one_package(self) -> bool:
        return (self.later.scope, self.later.owner) == (self.earlier.scope, self.earlier.owner)

    @property
    def message(self) -> str:
        later, earlier = self.later, self.earlier
        both = f"{later.owner} and {earlier.owner}"
        if self._within_one_package:
            both = f"{earlier.extension} and {later.extension} of {later.owner}"
        where = f" in {self.elsewhere.base.parent}" if self.elsewhere else ""
        return (
            f"{both} both register the {later.kind} `{later.claimed}`, which would stop Pi{where}"
        )

    @property
    def remedy(self) -> str:
        later, earlier = self.later, self.earlier
        if self._within_one_package:
            return f"leave one of the two on with `pi config{later.scope.flag}`"
        if self.elsewhere:
            return f"run `pipkg disable -l {later.owner}` in that project"
        return f"run `{earlier.way_out}`"

    def error(self) -> PipkgError:
        return PipkgError(self.message, f"First {self.remedy}.")


def present_clashes(workspace: Workspace, own_only: bool = False) -> list[Clash]:
    """What keeps Pi from starting here now."""
    user, project = workspace.nearby(workspace.user), workspace.nearby(workspace.project)
    claims = _own(workspace, user, project, set())
    others = _others(workspace, user, project) if not own_only else []
    return list(_collisions(others, claims, None))


def new_clashes(workspace: Workspace, plans: list[Plan]) -> list[Clash]:
    """The clashes that the plans would bring about, in any project that this machine knows."""
    steps = [(plan.scope, step) for plan in plans for step in plan.steps]
    if not any(_may_add_claims(scope, step) for scope, step in steps):
        return []
    after: dict[Scope, State] = {}
    for plan in plans:
        after[plan.scope] = plan.outcome(after.get(plan.scope) or workspace.nearby(plan.scope))
    puts = [(scope, step) for scope, step in steps if isinstance(step, Put)]
    coming = {(scope, put.name) for scope, put in puts}
    # What a restored package's link held until now cannot be told from the lockfile.
    unknown = {(scope, put.name) for scope, put in puts if put.action == "restore"}
    heirs = {(scope, text): put.name for scope, put in puts for text in put.takes_over}

    found: dict[tuple[Scope, str], Clash] = {}
    for project in _projects(workspace, everywhere=workspace.user in after):
        then = workspace.nearby(workspace.user), workspace.nearby(project)
        now = after.get(workspace.user, then[0]), after.get(project, then[1])
        claims = _own(workspace, *now, coming=coming)
        held = {
            _key(c)
            for c in _own(workspace, *then, coming=set())
            if (c.scope, c.owner) not in unknown
        }
        if all(_key(claim) in held for claim in claims) and not _unmasks(steps):
            continue
        for claim in _others(workspace, *then):
            owner = heirs.get((claim.scope, claim.owner), claim.owner)
            held.add((claim.scope, owner, *_key(claim)[2:]))
        # What Pi is handed back was loaded before.
        ejected = {step.leaving for _, step in steps if isinstance(step, Drop)}
        claims = [c for c in _others(workspace, *now) if c.owner not in ejected] + claims
        old = [claim for claim in claims if _key(claim) in held]
        new = [claim for claim in claims if _key(claim) not in held]
        for clash in _collisions(old, new, None if project == workspace.project else project):
            found.setdefault((clash.later.scope, clash.later.owner), clash)
    return list(found.values())


def _may_add_claims(scope: Scope, step: Step) -> bool:
    switches_on = isinstance(step, Switch) and step.enabled
    return isinstance(step, Put) or switches_on or _unmasks([(scope, step)])


def _unmasks(steps: list[tuple[Scope, Step]]) -> bool:
    return any(
        (isinstance(step, Hide) and not step.hidden)
        or (isinstance(step, Drop) and scope.is_project)
        for scope, step in steps
    )


def _projects(workspace: Workspace, everywhere: bool) -> Iterator[Scope]:
    yield workspace.project
    if everywhere:
        here = workspace.project.base.resolve()
        for history in all_histories(workspace.config.home).values():
            if (
                history.kind == "project"
                and history.scope.base != here
                and os.access(history.base, os.R_OK | os.X_OK)
            ):
                yield history.scope


def _covered(project: State) -> Set[str]:
    if not project.packages and not project.hidden:
        return frozenset()
    from pipkg.manage.masks import covered_by

    return set(covered_by(project))


def _own(
    workspace: Workspace, user: State, project: State, coming: Set[tuple[Scope, str]]
) -> list[Claim]:
    linked = {
        scope: {name for s, name in coming if s == scope} for scope in (user.scope, project.scope)
    }
    return [
        *own_claims(workspace, user, _covered(project), linked[user.scope]),
        *override_claims(workspace, user, project),
        *own_claims(workspace, project, frozenset(), linked[project.scope]),
    ]


def _others(workspace: Workspace, user: State, project: State) -> list[Claim]:
    # Pi lets a project's entry replace a global one of the same source.
    replaced = set(_covered(project))
    if project.foreign:
        from pipkg.manage.foreign import foreign_packages

        replaced |= {each.identity for each in foreign_packages(project)}
    return [*other_claims(workspace, user, replaced), *other_claims(workspace, project, set())]


def _key(claim: Claim) -> tuple[Scope, str, str, str, str | None]:
    return claim.scope, claim.owner, claim.kind, claim.claimed, claim.extension


def _collisions(
    settled: list[Claim], newcomers: list[Claim], elsewhere: Scope | None
) -> Iterator[Clash]:
    """Each newcomer's first clash. One that gives way claims nothing."""
    holders = {(claim.kind, claim.claimed): claim for claim in settled}
    by_owner: dict[tuple[Scope, str], list[Claim]] = {}
    for claim in newcomers:
        by_owner.setdefault((claim.scope, claim.owner), []).append(claim)
    for owner, claims in by_owner.items():
        taken: dict[tuple[str, str], Claim] = {}
        for claim in claims:
            name = claim.kind, claim.claimed
            holder = holders.get(name) or taken.setdefault(name, claim)
            two_files = claim.extension and holder.extension and claim.extension != holder.extension
            if (holder.scope, holder.owner) != owner or two_files:
                yield Clash(claim, holder, elsewhere)
                break
        else:
            holders |= taken
