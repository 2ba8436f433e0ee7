import shlex
from pathlib import Path

from pipkg.author.init import KINDS, Started, start_package
from pipkg.cli.console import console
from pipkg.cli.options import Args, Parser

SHAPE = Started
EXAMPLES = """
pipkg init my-tools
pipkg init release-notes --kind skill
pipkg init . --name my-tools
"""


def configure(parser: Parser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a new folder, or one with no package yet")
    parser.add_argument(
        "--kind",
        choices=KINDS,
        default="extension",
        metavar="KIND",
        help="extension (the default), skill, prompt or theme",
    )
    parser.add_argument("--name", help="the package's name; default: the folder's")
    parser.shared()


def run(args: Args) -> int:
    folder = Path(args.folder).expanduser().resolve()
    started = start_package(folder, args.kind, args.name)
    console.emit(started)
    console.say("Started the ", started.kind, " ", (started.name, "bold"), f" in {args.folder}")
    for path in started.files:
        console.say("  ", ("+ ", "green"), path)
    for path in started.kept:
        console.say((f"  = {path} was there, and is unchanged", "dim"))

    steps = {
        "pi -e .": f"try it: {started.usage}",
        "pipkg check": "see what users will be shown",
        "pipkg verify": "gather evidence that it works",
        "pipkg publish": "submit it, under the licence in package.json (MIT for now)",
    }
    where = "" if folder == Path.cwd() else f", after `cd {shlex.quote(args.folder)}`"
    console.say(f"Next{where}:")
    for command, purpose in steps.items():
        console.say("  ", (command.ljust(15), "cyan"), purpose, indent=17)
    return 0
