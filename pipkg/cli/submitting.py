"""What `publish` and `yank` share: a preview, a question, and the pull request's address."""

from collections.abc import Callable

from pipkg.author.publish.proposal import Submitted
from pipkg.cli.console import console
from pipkg.cli.options import Args

_VERBS = {"opened": "Opened", "updated": "Updated", "unchanged": "Already opened"}


def writer_for(args: Args) -> Callable[..., None]:
    """A preview is a dry run's data, and must be seen by whoever is asked to agree to it."""
    return console.out if args.dry_run else console.say if args.yes else console.tell


def ask(args: Args, question: str) -> None:
    if not args.yes:
        refused = "nothing was sent: that needs a yes"
        console.require_yes(question, refused, "To go ahead, run this again with -y.")


def note_dry_run() -> None:
    console.note("Nothing was sent, as this is a dry run.")


def announce(submitted: Submitted, purpose: str) -> str:
    """Returns the address, which alone is data."""
    verb = _VERBS[submitted.outcome], "green"
    console.say(verb, f" pull request #{submitted.number} to {purpose}", indent=2)
    console.out(submitted.url)
    return submitted.url
