from msgspec import Struct

from pipkg.base.text import plural, some
from pipkg.cli.console import console
from pipkg.cli.notes import show_findings
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.manage.audit import Finding, ask_upstream
from pipkg.manage.repair import Damage, find_damage, repair


class Audit(Struct, frozen=True):
    """`findings` are what is still wrong; `fixed` is what --fix restored."""

    ok: bool
    packages: int
    findings: list[Finding]
    fixed: list[Finding]


SHAPE = Audit
EXAMPLES = """
pipkg audit
pipkg audit --fix
pipkg audit --offline    # only rehash the store
"""


def configure(parser: Parser) -> None:
    parser.add_argument(
        "--fix", action="store_true", help="restore damaged files from their source"
    )
    parser.shared("local", "dry_run", "offline")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    packages = workspace.installed(args.local)
    with workspace.store.lock():
        damage = find_damage(workspace)
        findings, fixed = _changed_files(damage), []
        if args.fix and damage and not args.dry_run:
            failures = repair(workspace, damage)
            lost = [Finding("unknown", "", f"not restored: {f.message}", f.hint) for f in failures]
            findings, fixed = lost, [] if failures else findings
    if args.offline:
        console.note("Offline: yanks, deprecations and advisories were not checked.")
    else:
        findings += ask_upstream(workspace, packages)
    console.emit(Audit(not findings, len(packages), findings, fixed))
    for finding in fixed:
        console.say(("Restored", "green"), f" {finding.name}: {some(finding.files)}", indent=2)
    show_findings((finding.kind, finding.message, finding.fix) for finding in findings)
    if not findings:
        console.note(f"Audited {plural(len(packages), 'package')}: no findings.")
    return 1 if findings else 0


def _changed_files(damage: list[Damage]) -> list[Finding]:
    """One finding for a package, though its tree and its view both show the change."""
    files: dict[str, dict[str, None]] = {}
    for each in damage:
        files.setdefault(each.label, {}).update(dict.fromkeys(each.files))
    return [
        Finding(
            "changed",
            name,
            f"{name} has changed files: {some(paths)}",
            "`pipkg audit --fix`",
            list(paths),
        )
        for name, paths in files.items()
    ]
