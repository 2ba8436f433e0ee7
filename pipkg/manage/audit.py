"""What is wrong with installed packages: changed files, withdrawn releases, advisories."""

import json
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pipkg.base.concurrency import attempt_each
from pipkg.base.errors import NotFound, PipkgError
from pipkg.base.formats import decode_reply
from pipkg.base.versions import satisfies
from pipkg.deps.model import package_name
from pipkg.manage.workspace import Installed, Workspace
from pipkg.sources.fetcher import Fetcher
from pipkg.sources.model import NpmSource, RegistrySource
from pipkg.sources.npm import NpmClient
from pipkg.sources.parse import source_of

_MAX_ADVISORY_BYTES = 16 * 1024**2


class Finding(Struct, frozen=True):
    kind: Literal["changed", "yanked", "deprecated", "rewritten", "removed", "advisory", "unknown"]
    name: str
    message: str
    fix: str
    files: list[str] = []


class _Advisory(Struct):
    title: str
    vulnerable_versions: str
    severity: str = "unknown"
    url: str = ""


def upstream_findings(workspace: Workspace, installed: Installed) -> Iterator[Finding]:
    """What the package's registry says today about the locked release."""
    locked, name = installed.locked, installed.name
    fetcher, version = workspace.supply(installed.scope).fetcher, locked.version or ""
    match source := source_of(locked):
        case NpmSource():
            listed = version in fetcher.npm.packument(source.name)
            now = fetcher.npm.release(source, version) if listed else None
        case RegistrySource():
            now = fetcher.registry.listed(source, version)
        case _:
            return
    withdrawn = now is None or now.notice
    move = installed.way_off_release(_has_sound_release(fetcher, source)) if withdrawn else ""
    if now is None:
        yield Finding("removed", name, f"{name} {version} is no longer in its registry", move)
        return
    if now.notice:
        yanked = isinstance(source, RegistrySource)
        yield Finding(
            "yanked" if yanked else "deprecated", name, f"{name} {version} {now.notice}", move
        )
    for field in ("commit", "repository", "subdir", "integrity"):
        was, found = getattr(locked, field), getattr(now.pin, field)
        # A registry may have moved to a stronger kind of hash.
        comparable = field != "integrity" or str(was)[:6] == str(found)[:6]
        if was != found and comparable:
            message = f"the registry has rewritten the {field} of {name} {version}"
            message += f" from {was} to {found}"
            yield Finding(
                "rewritten", name, message, "Yours is unchanged. Ask its maintainers why."
            )


def _has_sound_release(fetcher: Fetcher, source: NpmSource | RegistrySource) -> bool:
    if isinstance(source, RegistrySource):
        listing = fetcher.registry.index(source.index).listings.get(source.id)
        return bool(listing and listing.candidates())
    try:
        return not fetcher.resolve(replace(source, wanted="")).notice
    except NotFound:
        return False


def ask_upstream(workspace: Workspace, packages: list[Installed]) -> Iterator[Finding]:
    answers = attempt_each(lambda each: list(upstream_findings(workspace, each)), packages)
    for each, answer in zip(packages, answers, strict=True):
        if isinstance(answer, PipkgError):
            message = f"{each.name} could not be checked: {answer.message}"
            yield Finding("unknown", each.name, message, answer.hint)
        else:
            yield from answer
    for scope in dict.fromkeys(each.scope for each in packages):
        yield from _advisories(workspace, [each for each in packages if each.scope == scope])


def _advisories(workspace: Workspace, packages: list[Installed]) -> Iterator[Finding]:
    users: dict[str, dict[str, dict[str, Installed]]] = {}
    for each in packages:
        for name, version in _npm_releases(each):
            users.setdefault(name, {}).setdefault(version, {})[each.name] = each
    if not users:
        return
    npm = workspace.supply(packages[0].scope).fetcher.npm
    # A name is told only to the registry that it came from.
    for registry in dict.fromkeys(map(npm.registry_for, users)):
        asked = {name: sorted(users[name]) for name in users if npm.registry_for(name) == registry}
        for name, advisories in _bulk_advisories(workspace, npm, registry, asked).items():
            for advisory in advisories:
                affected = advisory.vulnerable_versions
                hit = (v for v in asked.get(name, ()) if satisfies(v, affected, prereleases=True))
                for version, user in ((v, u) for v in hit for u in users[name][v].values()):
                    yield Finding(
                        "advisory",
                        user.name,
                        f"{user.name} uses {name} {version}: {advisory.title}"
                        f" ({advisory.severity}) {advisory.url}".rstrip(),
                        f"Try `pipkg update{user.scope.flag} {user.name} --dependencies`.",
                    )


def _npm_releases(installed: Installed) -> Iterator[tuple[str, str]]:
    locked = installed.locked
    if isinstance(source := source_of(locked), NpmSource):
        yield source.name, locked.version or ""
    for place, dependency in locked.dependencies.items():
        if not dependency.source:
            yield package_name(place, dependency), dependency.version


def _bulk_advisories(
    workspace: Workspace, npm: NpmClient, registry: str, asked: dict[str, list[str]]
) -> dict[str, list[_Advisory]]:
    url, headers = (
        f"{registry}/-/npm/v1/security/advisories/bulk",
        {"content-type": "application/json"},
    )
    try:
        with npm.http.request(
            url, _MAX_ADVISORY_BYTES, headers, json.dumps(asked).encode()
        ).body as body:
            return decode_reply(body.read(), dict[str, list[_Advisory]])
    except (PipkgError, ValueError, RecursionError):
        workspace.progress.note(f"{registry} could not be asked for advisories.")
        return {}
