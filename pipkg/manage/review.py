"""What one version of a package can do that another could not."""

from collections.abc import Iterator

from msgspec import Struct

from pipkg.deps.model import package_name
from pipkg.package.findings import Report
from pipkg.scope.lockfile import Locked

# Gaining one of these needs a yes. Commands, flags and shortcuts act only when the user asks.
GUARDED = ("capability", "dependency", "tool", "hook", "repository", "code")


class Trait(Struct, frozen=True):
    kind: str
    name: str
    where: str
    # The programs, hosts, paths or variables that a capability names.
    targets: list[str] = []


def traits(locked: Locked, report: Report | None) -> dict[tuple[str, str], Trait]:
    """Each trait with the first place where it shows."""
    found: dict[tuple[str, str], Trait] = {}
    for trait in _each_trait(locked, report):
        found.setdefault((trait.kind, trait.name), trait)
    return found


def difference(
    these: dict[tuple[str, str], Trait], those: dict[tuple[str, str], Trait]
) -> list[Trait]:
    return [trait for key, trait in these.items() if key not in those]


def guarded_gains(
    old: Locked, old_report: Report | None, new: Locked, new_report: Report
) -> list[Trait]:
    if old.digest == new.digest:
        old_report = new_report
    gained = difference(traits(new, new_report), traits(old, old_report))
    return [trait for trait in gained if trait.kind in GUARDED]


def _each_trait(locked: Locked, report: Report | None) -> Iterator[Trait]:
    if locked.repository:
        yield Trait("repository", locked.repository, "the registry")
    for place, dependency in locked.dependencies.items():
        yield Trait(
            "dependency", dependency.source or package_name(place, dependency), dependency.version
        )
    if report is None:
        return
    for capability in report.scan.capabilities:
        first = next(use for use in report.scan.uses if use.capability == capability)
        where = f"{first.path}:{first.line}"
        yield Trait("capability", capability, where, report.scan.targets(capability))
    for item in report.scan.registrations:
        yield Trait(item.kind, item.name or "(computed name)", f"{item.path}:{item.line}")
    for gap in report.scan.gaps:
        yield Trait("code", f"that {gap.reason} in {gap.path}", f"line {gap.line or 1}")
