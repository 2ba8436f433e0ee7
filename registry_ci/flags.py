"""What the rules allow but a reviewer should see. Each check yields a kind and a message."""

import hashlib
from collections.abc import Iterator
from typing import Any

from pipkg.base.text import place, plural, some
from pipkg.package.advice.files import advise_on_files
from pipkg.package.findings import Use
from pipkg.package.manifest import read_manifest
from pipkg.registry.backend import artifact_of
from pipkg.registry.changes import owners_of
from pipkg.registry.fields import REPOSITORY_PATTERN, matches, quoted
from registry_ci.lookalikes import similar_owners, similar_packages
from registry_ci.survey import Survey

Flags = Iterator[tuple[str, str]]


def flag_new_entry(package_id: str, entry: dict[str, Any], ids: list[str]) -> Flags:
    owner = package_id.partition("/")[0]
    fork = entry.get("forkOf")
    original = fork.get("id") if isinstance(fork, dict) else None
    if alike := [other for other in similar_packages(package_id, ids) if other != original]:
        yield "look-alike", f"the name could be mistaken for {some(alike)}"
    if alike := similar_owners(owner, ids):
        yield "look-alike", f"the new owner {owner} could be mistaken for {some(alike)}"
    repository = entry.get("repository")
    if matches(REPOSITORY_PATTERN, repository):
        holder = str(repository).split("/")[3].lower()
        if holder != owner:
            yield "foreign-repository", f"the repository belongs to {holder}, not to {owner}"


def flag_edit(before: dict[str, Any], after: dict[str, Any]) -> Flags:
    old, new = set(owners_of(before)), set(owners_of(after))
    for verb, logins in (("adds", new - old), ("removes", old - new)):
        if logins:
            yield (
                "owner-change",
                f"this {verb} {plural(len(logins), 'owner')}: {some(sorted(logins), 20)}",
            )
    if before.get("license") != after.get("license"):
        change = f"{quoted(before.get('license'))} to {quoted(after.get('license'))}"
        yield "license", f"`license` changes from {change}, for the published versions too"
    if before.get("forkOf") not in (None, after.get("forkOf")):
        yield "fork", "`forkOf`, which credits the original, is changed or removed"


def flag_source(version: str, entry: dict[str, Any], found: Survey) -> Flags:
    manifest = read_manifest(found.tree)
    if (stated := manifest.text("version")) and stated != version:
        yield "version", f"its package.json says {quoted(stated)} instead"
    if (stated := manifest.text("license")) and stated != entry.get("license"):
        listed = quoted(entry.get("license"))
        yield "license", f"`license` is {quoted(stated)} in its package.json, but {listed} here"
    if artifact := artifact_of(found.tree):
        program = found.tree.read(artifact["entrypoint"])
        actual = hashlib.sha256(program).hexdigest(), len(program)
        if actual != (artifact["sha256"], artifact["byteSize"]):
            yield "backend", f"{artifact['entrypoint']} lacks the digest or size in piwin.json"
    yield from _flag_unread(found)


def _flag_unread(found: Survey) -> Flags:
    """Whatever the list of capabilities does not speak for."""
    if not found.facts.kinds:
        yield "no-resources", "Pi would load nothing from it, so pipkg will not install it"
    if gaps := found.report.scan.gaps:
        yield "partly-scanned", some((f"{gap.path}: {gap.reason}" for gap in gaps), 3)
    for phrase in found.report.scan.not_covered:
        yield "not-scanned", f"the scan does not cover its {phrase}"
    if "index.ts" in found.tree.files and "index.ts" not in found.report.resources.extensions:
        yield "not-scanned", "piwin starts from index.ts, but Pi and the scan do not"
    if "binding.gyp" in found.tree.files:
        yield "native-build", "npm would take binding.gyp for an install script"
    # Unlike `advise`, this ignores the comments with which an author silences a warning.
    for advice in advise_on_files(found.tree, found.report):
        yield advice.rule, f"{place(advice.path, advice.line)}: {advice.message}"


def flag_gains(found: Survey, previous: str, had: list[str]) -> Flags:
    for capability in sorted(set(found.facts.capabilities) - set(had)):
        uses = (use for use in found.report.scan.uses if use.capability == capability)
        where = some(dict.fromkeys(map(_describe, uses)), 3)
        yield "capability", f"gains `{capability}` since {previous}: {where or 'in its backend'}"


def _describe(use: Use) -> str:
    target = f" ({quoted(use.target)})" if use.target else ""
    return f"`{use.call}`{target} at {use.path}:{use.line}"
