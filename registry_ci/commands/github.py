from pipkg.base.config import load_config
from pipkg.base.errors import PipkgError, UsageError, explain
from pipkg.cli.console import console
from pipkg.cli.failures import emit_failure
from pipkg.cli.options import Args, Parser
from pipkg.sources.git import GitClient
from registry_ci.cli import UNDECIDED
from registry_ci.github.job import Job
from registry_ci.github.report import annotation, annotations
from registry_ci.verdict import Verdict

SHAPE = Verdict
EXAMPLES = "registry-ci github"


def configure(parser: Parser) -> None:
    parser.add_argument(
        "--skip-fetch", action="store_true", help="check the entries, but not their sources"
    )
    parser.shared()


def run(args: Args) -> int:
    """The runner obeys commands anywhere in the log, so outside text goes only in annotations."""
    job = Job()
    try:
        verdict = job.decide(None if args.skip_fetch else GitClient(load_config()))
        for line in annotations(verdict):
            console.out(line)
        job.announce(verdict)
    except UsageError:
        raise
    except (PipkgError, OSError) as failure:
        error = explain(failure)
        message = " ".join([f"Could not decide: {error.message}.", *error.details, error.hint])
        console.tell(annotation("error", message))
        emit_failure(error)
        return UNDECIDED
    console.emit(verdict)
    console.out(verdict.headline)
    return 0 if verdict.ok else 1
