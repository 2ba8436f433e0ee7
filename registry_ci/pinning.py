"""Where a registry's workflows get pipkg. It is not on PyPI, so its name alone is never safe."""

import json
import re
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pipkg.base.errors import PipkgError, UsageError
from pipkg.base.formats import read_text
from pipkg.base.git import run_git
from pipkg.sources.parse import parse_git

REQUIREMENTS = ".github/requirements.txt"
_ADDRESS = r"https://[A-Za-z0-9.-]+(:[0-9]+)?/[A-Za-z0-9._~%+/-]+"
_PINNED = rf"git\+{_ADDRESS}@[0-9a-f]{{40}}|{_ADDRESS}#sha256=[0-9a-f]{{64}}"
_WHEEL = r"pipkg-[A-Za-z0-9._+-]+\.whl"


def chosen_source(text: str) -> str | Path:
    """A pinned address, or a wheel to keep in the registry."""
    if source := _pinned(text):
        return source
    raise UsageError(
        "--pipkg does not name one exact build of pipkg",
        "Give git+https://HOST/PATH@FULL_COMMIT, https://HOST/FILE#sha256=DIGEST or the path of "
        "a pipkg wheel, with no credentials.",
    )


def installed_source() -> str | Path | None:
    """Where this very pipkg came from, if that can be had again."""
    for installed in distributions(name="pipkg"):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        url = origin.get("url", "")
        if commit := origin.get("vcs_info", {}).get("commit_id"):
            return _commit_at(url, commit)
        if url.startswith("file:"):
            path = Path(url2pathname(urlsplit(url).path))
            return _pushed_commit(path) if (path / ".git").exists() else _pinned(str(path))
        if digest := origin.get("archive_info", {}).get("hashes", {}).get("sha256"):
            return _pinned(f"{url}#sha256={digest}")
    return None


def required_source(requirements: Path) -> str | None:
    """What the workflows install: a pinned address, or a wheel's path in the registry."""
    line = rf"(?m)^(?:pipkg *@ *({_PINNED})|\./(\.github/{_WHEEL}))\s*$"
    match = re.search(line, read_text(requirements) or "")
    return match[match.lastindex or 0] if match else None


def _pinned(text: str) -> str | Path | None:
    if re.fullmatch(_PINNED, text):
        return text
    wheel = Path(text)
    return wheel if re.fullmatch(_WHEEL, wheel.name) and wheel.is_file() else None


def _pushed_commit(clone: Path) -> str | Path | None:
    with suppress(PipkgError):
        if run_git("for-each-ref", "--contains=HEAD", "refs/remotes/origin", cwd=clone):
            url = run_git("config", "remote.origin.url", cwd=clone).decode().strip()
            return _commit_at(url, run_git("rev-parse", "HEAD", cwd=clone).decode().strip())
    return None


def _commit_at(url: str, commit: str) -> str | Path | None:
    with suppress(PipkgError):
        repository = parse_git(url)
        return _pinned(f"git+https://{repository.host}/{repository.path}@{commit}")
    return None
