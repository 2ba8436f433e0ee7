from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from pipkg.author.publish.credentials import NoToken
from pipkg.author.publish.draft import FUTURE_COMMIT, Request
from pipkg.author.publish.release import Release, plan_release
from pipkg.base.config import load_config
from pipkg.base.errors import UsageError
from pipkg.base.text import some
from pipkg.cli.console import console
from pipkg.cli.findings import Row, show_files, show_rows, total_size
from pipkg.cli.options import Args, Parser
from pipkg.cli.submitting import announce, ask, note_dry_run, writer_for
from pipkg.registry.entry import format_entry, newest_first

_FIELD_LABELS = {
    "name": "name",
    "description": "description",
    "owners": "owners",
    "license": "licence",
    "keywords": "keywords",
    "homepage": "homepage",
    "forkOf": "fork of",
    "subdir": "folder",
}


class Publication(Struct, frozen=True):
    """Until its files are uploaded, a version's commit is forty zeros.

    `pull_request` is null in a dry run, and for a version that is in the registry already.
    """

    id: str
    entry: dict[str, Any]
    files: list[str]
    private: bool
    pull_request: str | None


SHAPE = Publication
EXAMPLES = """
pipkg publish
pipkg publish --bundle
pipkg publish --dry-run --offline --owner alice
pipkg publish tool.ts --version 0.1.0 --license MIT
pipkg publish packages/lint --owner acme
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("path", nargs="?", default=".", metavar="DIR", help="or a .ts or .tgz file; default: .")
    add("--owner", metavar="LOGIN", help="publish under this organisation or user")
    add("--name", help="the name in the registry; default: package.json's")
    add("--version", metavar="V", help="default: package.json's")
    add("--license", metavar="SPDX", help="default: package.json's")
    add("--fork-of", metavar="ID@VERSION", help="the package that this is a modified copy of")
    add("--repo", metavar="NAME", help="the repository to upload files to")
    add(
        "--allow-secret",
        action="append",
        default=[],
        metavar="PATH",
        help="this file only seems to hold a secret",
    )
    add("--bundle", action="store_true", help="upload what `pipkg pack --bundle` would write")
    parser.shared("yes", "dry_run", "offline")


def run(args: Args) -> int:
    path = Path(args.path).expanduser()
    if args.offline and not args.dry_run:
        raise UsageError("nothing can be published offline", "Add --dry-run to see the entry.")
    request = Request(
        path,
        owner=args.owner,
        name=args.name,
        version=args.version,
        license=args.license,
        fork_of=args.fork_of,
        repository=args.repo,
        harmless=args.allow_secret,
        bundle=args.bundle,
    )
    config = load_config(offline=args.offline)
    try:
        release = plan_release(config, request, console, console.interactive)
    except NoToken as error:
        if args.dry_run:
            error.hint += " A dry run needs none with `--offline --owner LOGIN`."
        raise
    entry, address = release.entry, None
    if release.listed:
        console.note(
            f"{release.id} {release.version} is already in the registry, with these files."
        )
        console.note(release.material.how_to_release)
    else:
        _show(release, writer_for(args))
        if args.dry_run:
            note_dry_run()
        else:
            where = "privately" if release.private else "for anyone to read"
            ask(args, f"Publish {release.id} {release.version} {where}?")
            entry, submitted = release.submit()
            address = announce(submitted, f"publish {release.id} {release.version}")
            console.note(f"Once that is merged: `pipkg install registry:{release.id}`.")
    files = list(release.material.tree.files)
    console.emit(Publication(release.id, entry, files, release.private, address))
    return 0


def _show(release: Release, write: Callable[..., None]) -> None:
    tree = release.material.tree
    write((f"{release.id} {release.version}", "bold"))
    show_rows(write, [*_entry_rows(release), *_rows(release)])
    size = total_size(len(tree.files), tree.size)
    write((f"{'Private' if release.private else 'Public'} files ({size})", "bold"))
    show_files(write, {path: file.size for path, file in tree.files.items()})
    if console.verbose:
        write(("Entry", "bold"))
        for line in format_entry(release.entry).split("\n")[:-1]:
            write("  ", line.replace(FUTURE_COMMIT, "(made by the upload)"), indent=6)


def _entry_rows(release: Release) -> Iterator[Row]:
    """What a new entry says, or what changes in one that is listed."""
    before = release.before or {"name": release.id.partition("/")[2]}
    if release.before:
        yield "last version", [newest_first(before["versions"])[0]["version"]]
    for key, label in _FIELD_LABELS.items():
        old, new = _field(before.get(key)), _field(release.entry.get(key))
        if old != new:
            was = f" (was {old or 'not set'})" if release.before else ""
            yield label, [new or "removed", (was, "dim")]


def _field(value: str | list[str] | dict[str, str] | None) -> str:
    if isinstance(value, dict):
        return " ".join(value.values())
    return ", ".join(value) if isinstance(value, list) else value or ""


def _rows(release: Release) -> Iterator[Row]:
    visibility = "private" if release.private else "public"
    repository, upload = release.entry["repository"], release.upload
    if release.registry:
        yield "registry", [f"{release.registry} ({visibility})"]
    if checkout := release.material.checkout:
        yield "source", [f"{repository} at {checkout.commit[:12]}, pushed already"]
    elif upload and upload.repository:
        yield "uploads to", [repository, (f" ({visibility})", "yellow")]
    else:
        yield "uploads to", [repository, (f" (a new {visibility} repository)", "yellow")]
    if upload and upload.removed:
        yield "removes there", [some(upload.removed, 20)]
    if release.proposal:
        yield "pull request", [release.proposal.title]
    if release.proposal and (pull := release.proposal.pending):
        same = pull.title == release.proposal.title
        yield "updates" if same else "replaces", [f"{pull.title}: {pull.html_url}"]
