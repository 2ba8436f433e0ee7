from collections import defaultdict
from pathlib import Path

from pipkg.base.config import load_config
from pipkg.base.errors import Unavailable, explain
from pipkg.cli.console import Span, console
from pipkg.cli.options import Args, Parser
from pipkg.registry.entry import entry_path
from pipkg.sources.git import GitClient
from registry_ci.checkout import Checkout
from registry_ci.validation import Proposal, validate
from registry_ci.verdict import NO_SECURITY_REVIEW, YANKS_ARE_PERMANENT, Verdict

SHAPE = Verdict
EXAMPLES = """
# In an up-to-date clone of the registry, for pull request 7:
git fetch origin pull/7/merge
git worktree add --detach ../pull-7 FETCH_HEAD
registry-ci validate --base . --head ../pull-7 --author LOGIN
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("--base", required=True, type=Path, metavar="DIR", help="the registry as it is")
    add("--head", required=True, type=Path, metavar="DIR", help="the registry with the change")
    add("--author", required=True, metavar="LOGIN", help="who proposes it")
    add("--member-of", action="append", default=[], metavar="ORG", help="the author's organisation")
    add("--skip-fetch", action="store_true", help="check the entries, but not their sources")
    parser.shared()


def run(args: Args) -> int:
    base, head = Checkout(args.base), Checkout(args.head)
    organisations = {name.lower() for name in args.member_of}
    git = None if args.skip_fetch else GitClient(load_config(offline=args.offline))
    try:
        changed = base.differences(head)
        verdict = validate(
            base, Proposal(args.author, changed, head.read, organisations.__contains__), git
        )
    except OSError as failure:
        # A full disk says nothing about the change.
        error = explain(failure)
        raise Unavailable(error.message, error.hint) from None
    console.emit(verdict)
    _show(verdict)
    return 0 if verdict.ok else 1


def _show(verdict: Verdict) -> None:
    lines: dict[str, list[list[Span]]] = defaultdict(list)
    for new in verdict.versions:
        lines[entry_path(new.id)].append(
            [("new      ", "green"), new.version, f"  {new.description}"]
        )
    for yank in verdict.yanks:
        lines[entry_path(yank.id)].append(
            [("yank     ", "yellow"), yank.version, f"  {yank.reason}"]
        )
    for problem in verdict.problems:
        lines[problem.path].append([("problem  ", "red"), problem.message])
    for flag in verdict.flags:
        lines[flag.path].append([("flag     ", "yellow"), flag.message, (f" [{flag.kind}]", "dim")])
    for path in sorted(lines):
        console.out((path, "bold"))
        for spans in lines[path]:
            console.out("  ", *spans, indent=11)
    console.out((verdict.headline, "green" if verdict.ok else "red"), indent=2)
    if verdict.ok and verdict.yanks:
        console.note(YANKS_ARE_PERMANENT)
    if verdict.ok and verdict.versions:
        console.note(NO_SECURITY_REVIEW)
