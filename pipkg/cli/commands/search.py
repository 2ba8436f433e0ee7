from pipkg.base.errors import UsageError
from pipkg.base.text import plural
from pipkg.cli.console import Span, console
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.manage.search import Hit, Side, search

SHAPE = list[Hit]
EXAMPLES = """
pipkg search theme
pipkg search 提交信息 --from registry
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("words", nargs="+", metavar="WORDS", help="all of them must match")
    add("--from", dest="side", choices=("registry", "npm"), help="search one side only")
    add("--limit", type=int, default=20, metavar="N", help="most results to show (default: 20)")
    parser.shared("offline")


def run(args: Args) -> int:
    text = " ".join(args.words)
    if not text.strip() or args.limit < 1:
        raise UsageError("there is nothing to search for", "Give a word, and a limit above 0.")
    sides: list[Side] = [args.side] if args.side else ["registry", "npm"]
    hits, failures = search(open_workspace(args), text, sides)
    if len(failures) == len(sides):
        first, *others = failures.values()
        first.details += [other.message for other in others]
        raise first
    for side, failure in failures.items():
        name = "the registry" if side == "registry" else side
        console.warn(f"{name} was not searched: {failure.message}", failure.hint)
    console.emit(hits[: args.limit])
    if not hits:
        console.note("Nothing matches. Try fewer or shorter words.")
        return 0
    console.table(
        ("Source", "Version", "Installed", "Description"), list(map(_row, hits[: args.limit]))
    )
    if len(hits) > args.limit:
        more = plural(len(hits) - args.limit, "more package matches", "more packages match")
        console.note(f"{more}; `--limit {len(hits)}` shows all.")
    return 0


def _row(hit: Hit) -> list[Span]:
    description = " ".join(hit.description[:500].split())
    return [(hit.source, "bold"), hit.version[:24], (hit.installed or "", "green"), description]
