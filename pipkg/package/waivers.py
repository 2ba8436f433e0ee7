"""Which rules a user may waive for one package."""

from collections.abc import Collection, Iterable

from pipkg.package.findings import Report, Violation

LOAD_RULES = ("unresolved-import", "broken-module", "no-factory")
# What `--allow RULE` does. A rule that is not here cannot be waived.
WAIVERS = {
    "dependencies": "installs a locked dependency tree, running no script",
    "install-script": "installs without running the script",
    "symlink": "leaves the link out",
    "node-modules": "keeps the folder as plain files",
    "too-large": "raises the limit to 64 MB",
    "too-many-files": "raises the limit to 20,000 files",
    **dict.fromkeys(LOAD_RULES, "installs anyway, though Pi may not start"),
}
FIRM_RULES = ("unsafe-path", "manifest", "no-resources", "registry-entry")


def unwaived(report: Report, allow: Collection[str]) -> list[Violation]:
    """Nothing can be waived in a tree that was too large to read."""
    waived = WAIVERS.keys() & allow if report.digest else set()
    return [violation for violation in report.violations if violation.rule not in waived]


def waivers_for(report: Report, violations: Iterable[Violation]) -> list[str]:
    """The waivers that would lift all these violations; empty if none would."""
    rules = {violation.rule for violation in violations}
    return sorted(rules) if report.digest and rules <= WAIVERS.keys() else []
