from pathlib import Path

from pipkg.base.errors import NotFound, PipkgError
from pipkg.base.files import write_atomic
from pipkg.base.formats import read_bytes
from pipkg.cli.console import console
from pipkg.cli.options import Args, Parser
from pipkg.registry.entry import format_entry, parse_entry
from registry_ci.checkout import entry_text

SHAPE = list[str]
EXAMPLES = "registry-ci format extensions/OWNER/NAME.json"


def configure(parser: Parser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="an entry")
    parser.shared()


def run(args: Args) -> int:
    changed = [str(file) for file in args.files if _reformat(file)]
    console.emit(changed)
    return 0


def _reformat(file: Path) -> bool:
    data = read_bytes(file)
    if data is None:
        raise NotFound(f"there is no file at {file}", "Check the path.")
    try:
        wanted = format_entry(parse_entry(entry_text(data))).encode()
    except (PipkgError, ValueError) as error:
        raise PipkgError(f"{file}: {error}", "Correct it and try again.") from None
    if wanted != data:
        write_atomic(file, wanted)
        console.say(("Formatted", "green"), f" {file}")
    return wanted != data
