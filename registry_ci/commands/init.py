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
from registry_ci.pinning import chosen_source, installed_source
from registry_ci.scaffold import (
    CODE_OWNERS,
    REQUIREMENTS,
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
_OPTIONS_BY_FILE = {
    SETTINGS_FILE: ("private",),
    CODE_OWNERS: ("maintainer",),
    REQUIREMENTS: ("pipkg",),
}


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="files that are already there are kept")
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
    values = {name: vars(args)[name] for name in _SETTINGS if vars(args)[name]}
    blueprint = Blueprint(
        about=replace(_present_settings(args.folder, args.private), **values),
        maintainers=[name.removeprefix("@") for name in args.maintainer],
        branch=current_branch(args.folder),
        pipkg=chosen_source(args.pipkg) if args.pipkg else installed_source(),
    )
    done = scaffold(args.folder, blueprint)
    if values and SETTINGS_FILE in done.kept:
        amend_settings(args.folder, values)
        console.say(("Set", "green"), f" {some(values)} in {SETTINGS_FILE}")
    console.emit(done)
    console.say(("Wrote", "green"), f" {plural(len(done.written), 'file')} in {args.folder}")
    if done.kept:
        console.warn(
            f"kept what was already there: {some(done.kept, 10)}",
            "To have a file written afresh, delete it and run this again.",
        )
    for path, options in _OPTIONS_BY_FILE.items():
        if path in done.kept and (given := [f"--{name}" for name in options if vars(args)[name]]):
            console.warn(f"ignored {some(given)}, as {path} was kept", "Edit that file instead.")
    if done.written:
        console.say("Next:")
        for number, step in enumerate(_next_steps(blueprint, done), 1):
            console.say(f"  {number}. {step}", indent=5)
    return 0


def _present_settings(folder: Path, private: bool) -> RegistryFacts:
    """A file that is written afresh must suit the registry as it is: a private one above all."""
    about = RegistryFacts(accepts="any", private=private)
    if (folder / SETTINGS_FILE).exists():
        about = Checkout(folder).settings
    return replace(about, repository=about.repository or github_origin(folder))


def _next_steps(blueprint: Blueprint, done: Scaffolded) -> Iterator[str]:
    about, branch = blueprint.about, blueprint.branch
    if not blueprint.pipkg and REQUIREMENTS in done.written:
        yield f"In {REQUIREMENTS}, fill in where the workflows get pipkg. They fail until then."
    if not about.repository and SETTINGS_FILE in done.written:
        yield (
            f"In {SETTINGS_FILE}, set `repository`: `pipkg publish` sends pull requests there. "
            "Fill in OWNER and REPO in the address in README.md and CONTRIBUTING.md too."
        )
    if not blueprint.maintainers and CODE_OWNERS in done.written:
        yield f"In {CODE_OWNERS}, name who reviews pull requests."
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
