"""Which GitHub to talk to, and with what token."""

import ipaddress
import os
import re
import subprocess
from urllib.parse import urlsplit

from pipkg.base.errors import PipkgError
from pipkg.base.text import without_credentials

DEFAULT_API_URL = "https://api.github.com"
HOW_TO_SIGN_IN = (
    "Run `gh auth login`, or set GITHUB_TOKEN to a classic token with the public_repo scope "
    "(repo for a private registry)."
)
_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN")
_GH_SECONDS = 20


class NoToken(PipkgError):
    """Neither the environment nor `gh` has one."""


def api_url() -> str:
    url = os.environ.get("GITHUB_API_URL", "").strip().rstrip("/") or DEFAULT_API_URL
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname or "", parts.port
        if host and (parts.scheme == "https" or (parts.scheme == "http" and _is_loopback(host))):
            return without_credentials(url)
    except ValueError:
        pass
    raise PipkgError(
        f"GITHUB_API_URL is not an https address: {without_credentials(url)}",
        "Correct it, or unset it. A token leaves this machine only over https.",
    )


def environment_tokens() -> dict[str, str]:
    return {name: token for name in _VARIABLES if (token := os.environ.get(name, "").strip())}


def find_token(url: str) -> str:
    origin, token = next(iter(environment_tokens().items()), None) or ("gh", _ask_gh(url))
    if not token:
        raise NoToken("there is no GitHub token", HOW_TO_SIGN_IN)
    # An HTTP library would refuse it too, but quote it in the complaint.
    if not re.fullmatch(r"[!-~]+", token):
        raise PipkgError(f"the token from {origin} holds blanks or odd characters", HOW_TO_SIGN_IN)
    return token


def _is_loopback(host: str) -> bool:
    return host == "localhost" or ipaddress.ip_address(host).is_loopback


def _ask_gh(url: str) -> str:
    """Naming the host keeps github.com's token from going to another server."""
    host = urlsplit(url).netloc.removeprefix("api.")
    try:
        done = subprocess.run(
            ["gh", "auth", "token", "--hostname", host],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GH_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()
