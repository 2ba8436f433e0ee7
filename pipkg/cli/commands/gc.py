from pipkg.base.errors import UsageError
from pipkg.base.text import byte_size, plural
from pipkg.cli.console import console
from pipkg.cli.options import Args, Parser, age, open_workspace
from pipkg.manage.gc import Collection, collect

SHAPE = Collection
EXAMPLES = """
pipkg gc
pipkg gc --keep 0 --grace 0    # all that is not linked; close Pi first
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("--keep", type=int, default=2, metavar="N", help="earlier versions to keep (default: 2)")
    add(
        "--grace",
        type=age,
        metavar="AGE",
        help="spare what was in use this recently (default: 24h; 30d for a project that has gone)",
    )
    parser.shared("dry_run")


def run(args: Args) -> int:
    if args.keep < 0:
        raise UsageError("--keep cannot be negative", "Use 0 to keep no earlier version.")
    result = collect(open_workspace(args), args.keep, args.grace, args.dry_run)
    console.emit(result)
    what = f"{plural(result.removed, 'directory', 'directories')}, {byte_size(result.freed_bytes)}"
    if result.removed or result.freed_bytes:
        console.out(("Would free" if args.dry_run else "Freed", "green"), f" {what}")
    else:
        console.out("There is nothing to free.")
    if result.waiting:
        unused = plural(result.waiting, "unused directory stays", "unused directories stay")
        them = "it" if result.waiting == 1 else "them"
        console.note(f"{unused}, as a running Pi may need {them}; `--grace 0` frees {them} now.")
    return 0
