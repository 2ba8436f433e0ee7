import shlex
from pathlib import Path

from pipkg.author.pack import Packed, pack_package
from pipkg.base.text import place, some
from pipkg.cli.console import console
from pipkg.cli.findings import show_files, total_size
from pipkg.cli.options import Args, Parser, open_workspace

SHAPE = Packed
EXAMPLES = """
pipkg pack
pipkg pack --bundle
pipkg pack my-tools --bundle --out bundled
"""


def configure(parser: Parser) -> None:
    parser.add_argument(
        "folder", nargs="?", default=".", type=Path, metavar="DIR", help="default: ."
    )
    parser.add_argument(
        "--bundle", action="store_true", help="fold the dependencies into one index.ts"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="PATH",
        help="a .tgz, or else a folder for the unpacked files; default: NAME-VERSION.tgz",
    )
    parser.shared("offline")


def run(args: Args) -> int:
    workspace = open_workspace(args)
    out = args.out and args.out.expanduser().resolve()
    packed = pack_package(workspace, args.folder.expanduser().resolve(), out, args.bundle)
    console.emit(packed)
    show_files(console.out, packed.files)
    if packed.bundled:
        console.note(f"Folded {some(packed.bundled)} into index.ts.")
    for advice in packed.warnings:
        console.warn(f"{place(advice.path, advice.line)}: {advice.message}")
    written = _as_typed(str(args.out.expanduser()) if args.out else Path(packed.path).name)
    total = total_size(len(packed.files), packed.bytes)
    console.say("Packed ", (written, "bold"), f" ({total})")
    console.say((f"  digest {packed.digest}", "dim"))
    if args.bundle:
        bundle = shlex.quote(written)
        console.note(f"Next: `pipkg verify {bundle}`, then `pipkg publish {bundle}`.")
    return 0


def _as_typed(path: str) -> str:
    """In a form that `verify` cannot take for the name of a package."""
    return path if path.startswith(("../", "..\\")) or Path(path).is_absolute() else f"./{path}"
