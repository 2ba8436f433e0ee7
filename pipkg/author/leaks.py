"""Finding likely secrets before they are published. A finding never quotes one."""

import posixpath
import re
from collections.abc import Collection, Iterator

from pipkg.package.findings import Advice, Violation
from pipkg.package.tree import Tree

RULE = "secret"
_FIX = (
    "Remove or git-ignore it, and revoke it if it was ever pushed. "
    "If it is no secret, pass `--allow-secret PATH`."
)
_SECRET_FILES = re.compile(
    r"\.env(\..+)?|.+\.env|[._]netrc|\.git-credentials|\.pgpass|\.pypirc"
    r"|id_(rsa|dsa|ecdsa|ed25519)|.+\.(p12|pfx|jks|keystore|kdbx)"
)
_SAMPLE_FILES = re.compile(r"\b(example|sample|template|dist)\b|\.[cm]?[jt]s$")
_PLACEHOLDER = re.compile(rb"(?i)example|placeholder|dummy|fake|your|x{6}|0{6}|123456|\$|\*|<")
# Each starts with a literal, which keeps the search quick. A group marks the secret part.
_SHAPES = {
    "a private key": rb"PRIVATE KEY(?: BLOCK)?-----(?s:(?!--).){0,200}?([A-Za-z0-9+/]{40}+)",
    "a GitHub token": rb"g(?:h[pousr]_|ithub_pat_)(\w{36,255})",
    "a GitLab token": rb"glpat-([\w-]{20,255})",
    "an npm token": rb"npm_([A-Za-z0-9]{36})\b",
    "an npm password or token": rb"_(?:authToken|auth|password)=\"?([\w+/-]{16,255}+)=*+\"?\s*+$",
    "a PyPI token": rb"pypi-(AgE[\w-]{50,255})",
    "an AWS access key": rb"A(?<![A-Za-z0-9+/]A)[KS]IA([A-Z2-7]{16})\b",
    "a Google API key": rb"AIza(?<![A-Za-z0-9+/]AIza)([\w-]{35})(?![\w+/-])",
    "a Slack token": rb"xox[abeprs]-([0-9]{8}[\w-]{12,255})",
    "a Stripe key": rb"k_live_([A-Za-z0-9]{24,255})",
    "a Hugging Face token": rb"hf_(?<!\whf_)([A-Za-z]{34})\b",
    "a model provider's API key": rb"sk-(?<![\w-]sk-)((?=[\w-]{0,60}[0-9])[\w-]{32,255})",
    "a password in an address": rb"://[\w.%-]{1,64}:((?=[^@]{0,64}[0-9])[^\s@/:'\"`]{8,255})@\w",
}
_ASSIGNED = (
    rb"(?i:key|secret|token|password|refresh|access)[\"']? ?[:=] ?"
    rb"[\"']((?=\w{0,40}[0-9])(?=\w{0,40}[a-z])(?=\w{0,40}[A-Z])[\w-]{32,255})[\"']"
)


def find_leaks(tree: Tree, known: Collection[str] = ()) -> Iterator[Violation]:
    """`known` are the user's own tokens, which are found whatever their shape."""
    for path in tree.files:
        name = posixpath.basename(path).lower()
        if _SECRET_FILES.fullmatch(name) and not _SAMPLE_FILES.search(name):
            yield Violation(RULE, path, "is a kind of file that holds credentials", _FIX)
        # Without its zero bytes, UTF-16 reads like any other text.
        elif finding := _first_secret(tree.read(path).replace(b"\0", b""), known):
            yield Violation(RULE, path, finding, _FIX)


def leak_warnings(tree: Tree) -> Iterator[Advice]:
    """For a command that publishes nothing itself."""
    for leak in find_leaks(tree):
        yield Advice(leak.rule, leak.path, None, f"{leak.message}. Remove or git-ignore it.")


def _first_secret(data: bytes, known: Collection[str]) -> str | None:
    def at(offset: int, what: str) -> str:
        line = data.count(b"\n", 0, offset) + 1
        return f"line {line} holds {what}"

    for token in known:
        if len(token) >= 20 and (offset := data.find(token.encode(errors="replace"))) >= 0:
            return at(offset, "your GitHub token")
    for what, shape in [*_SHAPES.items(), ("a key or password", _ASSIGNED)]:
        for match in re.finditer(shape, data, re.MULTILINE):
            if not _PLACEHOLDER.search(match[1]):
                return at(match.start(), f"what looks like {what}")
    return None
