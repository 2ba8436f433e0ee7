import os
from pathlib import Path

from msgspec.structs import replace

from pipkg.base.config import load_config
from pipkg.base.text import plural
from pipkg.cli.console import console
from pipkg.cli.options import Args, Parser
from pipkg.registry.index import public_address
from pipkg.sources.git import GitClient
from registry_ci.build import Built, build
from registry_ci.checkout import Checkout
from registry_ci.facts import FactFinder

SHAPE = Built
EXAMPLES = """
registry-ci build . --out _site
registry-ci build . --out _site --previous https://example.com/index.json
"""


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the registry")
    add("--out", required=True, type=Path, metavar="DIR", help="where to write the site")
    add("--url", help="the index's address, unless registry.toml has it")
    add("--previous", metavar="INDEX", help="an earlier index; default: the one in --out")
    fetching = parser.add_mutually_exclusive_group().add_argument
    fetching("--skip-fetch", action="store_true", help="list new versions without reading them")
    fetching("--refetch", action="store_true", help="read every source again, not only new ones")
    parser.shared()


def run(args: Args) -> int:
    registry, config = Checkout(args.folder), load_config(offline=args.offline)
    about = replace(
        registry.settings,
        repository=registry.settings.repository or os.environ.get("GITHUB_REPOSITORY"),
        url=public_address(registry.settings.url or args.url or ""),
    )
    finder = FactFinder(
        config, console, None if args.skip_fetch else GitClient(config), args.refetch
    )
    if args.previous or (args.out / "index.json").exists():
        finder.inherit(args.previous or str(args.out))
    built = build(registry, args.out, about, finder, console)
    console.emit(built)
    counts = f"{plural(built.packages, 'package')}, {plural(built.versions, 'version')}"
    unread = f", {built.unread:,} listed without a digest" if built.unread else ""
    console.say(("Built", "green"), f" {args.out}: {counts}, {built.fetched:,} fetched{unread}")
    return 0
