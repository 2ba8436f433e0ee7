import argparse
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from pipkg.base.text import plural, some
from pipkg.cli.console import console
from pipkg.cli.options import Args, Parser
from pipkg.registry.index import RegistryFacts
from registry_ci.checkout import SETTINGS_FILE, Checkout
from registry_ci.pinning import REQUIREMENTS, chosen_source, installed_source
from registry_ci.scaffold import (
    CODE_OWNERS,
    Blueprint,
    Scaffolded,
    amend_settings,
    current_branch,
    github_origin,
    scaffold,
)

SHAPE = Scaffolded
EXAMPLES = """
registry-ci init registry --repository acme/registry --maintainer alice
registry-ci init . --private --pipkg git+https://HOST/PATH@FULL_COMMIT
"""
_LOGIN = "[A-Za-z0-9][A-Za-z0-9_-]*"
_NAME = "[A-Za-z0-9._-]+"
# These can change later. Privacy cannot, as it shapes the workflows too.
_SETTINGS = ("repository", "url", "accepts")
_OPTION_BY_FILE = {CODE_OWNERS: "maintainer", REQUIREMENTS: "pipkg"}


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="files that you wrote or edited are kept")
    add(
        "--repository",
        type=_shaped(f"{_LOGIN}/{_NAME}", "OWNER/REPO"),
        metavar="OWNER/REPO",
        help="its home on GitHub; default: the folder's origin",
    )
    add(
        "--maintainer",
        type=_shaped(f"@?{_LOGIN}(/{_NAME})?", "a login or ORGANISATION/TEAM"),
        action="append",
        default=[],
        metavar="LOGIN",
        help="who reviews pull requests; repeatable",
    )
    add(
        "--url",
        type=_shaped(r"https?://[\w.:-]+(/[\w.~%+-]+)*\.json", "a plain address of index.json"),
        help="the index's address, if not on GitHub Pages",
    )
    add("--accepts", choices=("any", "piwin"), help="which packages it takes; default: any")
    add("--private", action="store_true", help="publish to a branch, and not to GitHub Pages")
    add("--pipkg", metavar="SOURCE", help="the pinned address or wheel that workflows install")
    parser.shared()


def run(args: Args) -> int:
    folder = args.folder
    earlier = Checkout(folder).settings if (folder / SETTINGS_FILE).exists() else None
    # A file that is written afresh must suit the registry as it is: a private one above all.
    about = earlier or RegistryFacts(accepts="any", private=args.private)
    about = replace(about, repository=about.repository or github_origin(folder))
    values = {name: vars(args)[name] for name in _SETTINGS if vars(args)[name]}
    blueprint = Blueprint(
        about=replace(about, **values),
        maintainers=[name.removeprefix("@") for name in args.maintainer],
        branch=current_branch(folder),
        pipkg=chosen_source(args.pipkg) if args.pipkg else installed_source(),
    )
    done = scaffold(folder, blueprint, earlier)
    wanted = {key: getattr(blueprint.about, key) for key in _SETTINGS}
    changes = {key: new for key, new in wanted.items() if earlier and getattr(earlier, key) != new}
    if changes and SETTINGS_FILE not in done.updated:
        amend_settings(folder, changes)
        done.updated.insert(0, SETTINGS_FILE)
    console.emit(done)
    if done.written:
        console.say(("Wrote", "green"), f" {plural(len(done.written), 'file')} in {folder}")
    if done.updated:
        console.say(("Updated", "green"), f" {some(done.updated, 10)}", indent=2)
    if not done.written and not done.updated:
        console.say(f"Nothing changed: {folder} has all its files.", indent=2)
    _warn_of_kept(args, done, changes, is_new=earlier is None)
    if done.written:
        console.say("Next:")
        for number, step in enumerate(_next_steps(blueprint, done), 1):
            console.say(f"  {number}. {step}", indent=5)
    return 0


def _warn_of_kept(args: Args, done: Scaffolded, changes: dict[str, str], is_new: bool) -> None:
    untouched = [path for path in done.kept if path not in done.updated]
    afresh = "To have a file written afresh, delete it and run this again."
    if untouched and is_new:
        console.warn(f"kept what was already there: {some(untouched, 10)}", afresh)
    stale = [path for path in untouched if path.endswith(".md")]
    if stale and changes.keys() & {"repository", "url"}:
        message = f"kept {some(stale)}, which may give the index's old address"
        console.warn(message, f"Correct the address there. {afresh}")
    for path, option in _OPTION_BY_FILE.items():
        if path in untouched and vars(args)[option]:
            console.warn(f"ignored --{option}, as {path} was kept", "Edit that file instead.")
    if args.private and not is_new and not Checkout(args.folder).settings.private:
        console.warn(f"ignored --private, as {SETTINGS_FILE} was kept", "Edit that file instead.")


def _next_steps(blueprint: Blueprint, done: Scaffolded) -> Iterator[str]:
    about, branch = blueprint.about, blueprint.branch
    if not blueprint.pipkg and REQUIREMENTS in done.written:
        yield f"In {REQUIREMENTS}, fill in where the workflows get pipkg. They fail until then."
    if not about.repository and SETTINGS_FILE in done.written:
        yield (
            "Run this again with `--repository OWNER/REPO`: `pipkg publish` sends pull requests "
            "there."
        )
    if not blueprint.maintainers and CODE_OWNERS in done.written:
        yield f"Name who reviews pull requests, with `--maintainer LOGIN` or in {CODE_OWNERS}."
    home = f"github.com/{about.repository}" if about.repository else "a repository on GitHub"
    if about.private:
        yield f"Push the folder to branch {branch} of {home}, which must be private."
        yield "Add the Actions secret SOURCE_TOKEN: a token that can only read the sources."
    else:
        yield f"Push the folder to branch {branch} of {home}."
        yield 'In Settings > Pages, choose the source "GitHub Actions".'
        yield 'In the Actions tab, run the workflow "publish" again.'
    yield f"Protect {branch}: require the check `validate` and a code owner's review."


def _shaped(pattern: str, shape: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise argparse.ArgumentTypeError(f"must be {shape}")
        return text

    return check
