"""Two extensions that register the same tool or flag stop Pi from starting."""

import os
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from pipkg.base.errors import PipkgError
from pipkg.manage.loadout import Claim, other_claims, own_claims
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
    states = workspace.nearby(workspace.user), workspace.nearby(workspace.project)
    others = [] if own_only else list(other_claims(workspace, *states))
    return list(_collisions(others, list(own_claims(workspace, *states)), None))


def vet(workspace: Workspace, plans: list[Plan]) -> tuple[list[Plan], list[Clash]]:
    """The clashes that the plans would bring about. With none, `apply` need not look again."""
    clashes = [] if all(plan.vetted for plan in plans) else _new_clashes(workspace, plans)
    return [replace(plan, vetted=not clashes) for plan in plans], clashes


def _new_clashes(workspace: Workspace, plans: list[Plan]) -> list[Clash]:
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
    # What Pi is handed back was loaded before.
    ejected = {step.leaving for _, step in steps if isinstance(step, Drop)}

    user, found = workspace.nearby(workspace.user), dict[tuple[Scope, str], Clash]()
    for project, changed in _projects(workspace, after):
        then, now = (user, project), (after.get(user.scope, user), changed)
        claims = list(own_claims(workspace, *now, coming))
        held = {_key(c) for c in own_claims(workspace, *then) if (c.scope, c.owner) not in unknown}
        if all(_key(claim) in held for claim in claims) and not _unmasks(steps):
            continue
        for claim in other_claims(workspace, *then):
            owner = heirs.get((claim.scope, claim.owner), claim.owner)
            held.add((claim.scope, owner, *_key(claim)[2:]))
        claims = [c for c in other_claims(workspace, *now) if c.owner not in ejected] + claims
        old = [claim for claim in claims if _key(claim) in held]
        new = [claim for claim in claims if _key(claim) not in held]
        elsewhere = None if project.scope == workspace.project else project.scope
        for clash in _collisions(old, new, elsewhere):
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


def _projects(workspace: Workspace, after: dict[Scope, State]) -> Iterator[tuple[State, State]]:
    """Each project that the change reaches, as it is and as it will be."""
    here = workspace.nearby(workspace.project)
    yield here, after.get(here.scope, here)
    if workspace.user not in after:
        return
    # What this project masks still loads wherever Pi is started without it.
    if here.packages or here.entries or here.scope in after:
        yield (empty := State(here.scope, {}, [])), empty
    base = here.scope.base.resolve()
    for history in all_histories(workspace.config.home).values():
        is_another = history.kind == "project" and history.scope.base != base
        if is_another and os.access(history.base, os.R_OK | os.X_OK):
            yield (there := workspace.nearby(history.scope)), there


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
