"""Plans for enabling, disabling and removing."""

from pipkg.manage.loadout import loaded_extensions
from pipkg.manage.plan import Drop, Hide, Plan, Step, Switch, by_scope
from pipkg.manage.workspace import Installed, Workspace
from pipkg.scope.entries import is_override
from pipkg.scope.scope import Scope


def plan_switch(workspace: Workspace, words: list[str], enabled: bool, local: bool) -> list[Plan]:
    steps: list[tuple[Scope, Step]] = []
    for word in dict.fromkeys(words):
        if found := workspace.look_up(word, local):
            if workspace.state(found.scope).is_enabled(found.name) != enabled:
                steps.append((found.scope, Switch(found.name, enabled)))
                if enabled and _would_load_twice_here(workspace, found):
                    steps.append((workspace.project, Hide(found.name, True)))
            else:
                workspace.progress.note(_already(workspace, found, enabled))
        elif local and (name := _global_name(workspace, word)):
            if (name in workspace.state(workspace.project).hidden) == enabled:
                steps.append((workspace.project, Hide(name, not enabled)))
        else:
            raise workspace.not_installed(word, local)
    # The project's mask must be in place before a global package comes on.
    return by_scope(steps)[::-1] if enabled else by_scope(steps)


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


def _would_load_twice_here(workspace: Workspace, found: Installed) -> bool:
    """Pi does not know its own entry in this project for a twin of a global link."""
    project = workspace.nearby(workspace.project)
    if found.scope.is_project or not project.foreign or found.name in project.hidden:
        return False
    from pipkg.manage.foreign import foreign_packages, identities_of

    identities = identities_of(found.locked)
    packages = (each for each in foreign_packages(project) if not is_override(each.entry))
    return any(each.identity in identities for each in packages)


def _already(workspace: Workspace, found: Installed, enabled: bool) -> str:
    report = workspace.report(found.locked) if enabled else None
    entry = workspace.state(found.scope).named.get(found.name)
    if report and entry and loaded_extensions(report, [entry]) != report.resources.extensions:
        return f"{found.name} is enabled, but filtered: see `pi config{found.scope.flag}`."
    return f"{found.name} is already {'enabled' if enabled else 'disabled'}."


def _global_name(workspace: Workspace, word: str) -> str | None:
    """The name of a global package, whether pipkg or Pi installed it."""
    from pipkg.manage.foreign import foreign_packages

    user = workspace.state(workspace.user)
    if found := workspace.match(word, user):
        return found.name
    if word in workspace.state(workspace.project).hidden:
        return word
    names = ((each.text, each.name) for each in foreign_packages(user))
    return next((name for text, name in names if word in (text, name)), None)
