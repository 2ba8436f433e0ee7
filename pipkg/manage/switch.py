"""Plans for enabling, disabling and removing."""

from pipkg.manage.clashes import find_clashes
from pipkg.manage.plan import Drop, Hide, Plan, Step, Switch, by_scope
from pipkg.manage.workspace import Workspace
from pipkg.scope.scope import Scope


def plan_switch(workspace: Workspace, words: list[str], enabled: bool, local: bool) -> list[Plan]:
    steps: list[tuple[Scope, Step]] = []
    for word in dict.fromkeys(words):
        if found := workspace.look_up(word, local):
            if workspace.state(found.scope).is_enabled(found.name) != enabled:
                steps.append((found.scope, Switch(found.name, enabled)))
            else:
                workspace.progress.note(
                    f"{found.name} is already {'en' if enabled else 'dis'}abled."
                )
        elif local and (name := _global_name(workspace, word)):
            if (name in workspace.state(workspace.project).hidden) == enabled:
                steps.append((workspace.project, Hide(name, not enabled)))
        else:
            raise workspace.not_installed(word, local)
    plans = by_scope(steps)
    if enabled:
        _refuse_clashes(workspace, plans)
    return plans


def plan_remove(workspace: Workspace, words: list[str], local: bool) -> list[Plan]:
    steps: dict[tuple[Scope, str], Step] = {}
    for word in words:
        if found := workspace.look_up(word, local):
            steps[found.scope, found.name] = Drop(found.name, found.locked)
            continue
        # An entry that the lockfile lacks can be removed too.
        listing = [s for s in workspace.scopes(local) if word in workspace.state(s).named]
        if not listing:
            raise workspace.not_installed(word, local)
        steps[listing[0], word] = Drop(word, None)
    return by_scope((scope, step) for (scope, _), step in steps.items())


def _global_name(workspace: Workspace, word: str) -> str | None:
    """The name of a global package, whether pipkg or Pi installed it."""
    from pipkg.manage.foreign import declared_name, foreign_packages

    user = workspace.state(workspace.user)
    if found := workspace.match(word, user):
        return found.name
    if word in workspace.state(workspace.project).hidden:
        return word
    names = ((each.text, declared_name(each)) for each in foreign_packages(user))
    return next((name for text, name in names if word in (text, name)), None)


def _refuse_clashes(workspace: Workspace, plans: list[Plan]) -> None:
    outcomes = {plan.scope: plan.outcome(workspace.state(plan.scope)) for plan in plans}
    for plan in plans:
        for hides in (False, True):
            # Unhiding brings a global package into this project.
            scope = workspace.user if hides else plan.scope
            names = [step.name for step in plan.steps if isinstance(step, Hide) == hides]
            state = outcomes.get(scope) or workspace.nearby(scope)
            known = {n: workspace.report(state.packages[n]) for n in names if n in state.packages}
            reports = {name: report for name, report in known.items() if report}
            project = outcomes.get(workspace.project)
            for clash in find_clashes(workspace, state, reports, project).values():
                raise clash.error()
