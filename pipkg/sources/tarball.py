"""Downloads a tarball, and checks its hash before anything reads it."""

import base64
import hashlib
import re
from typing import IO

from pipkg.base.errors import PipkgError
from pipkg.base.http import Http
from pipkg.package.tree import WAIVED_LIMITS, Limits, Tree

_STRONGEST_FIRST = ("sha512", "sha384", "sha256", "sha1")


def strongest_integrity(integrity: object, shasum: object = None) -> str | None:
    """One hash, from a registry's `integrity` list or else its older `shasum`."""
    for algorithm in _STRONGEST_FIRST:
        if match := re.search(rf"\b{algorithm}-[A-Za-z0-9+/]{{27,86}}={{0,2}}", str(integrity)):
            return match[0]
    if re.fullmatch(r"[0-9a-fA-F]{40}", str(shasum)):
        return "sha1-" + base64.b64encode(bytes.fromhex(str(shasum))).decode()
    return None


def download_tarball(
    http: Http, url: str, label: str, integrity: str | None, limits: Limits = WAIVED_LIMITS
) -> tuple[Tree, str]:
    """The tree and its integrity, which must equal `integrity` if that is given."""
    from pipkg.sources.archive import packed_limit, read_archive

    with http.request(url, packed_limit(limits), {"accept-encoding": "identity"}).body as body:
        actual = _integrity_of(body, integrity.partition("-")[0] if integrity else "sha512")
        if integrity and actual.rstrip("=") != integrity.rstrip("="):
            raise PipkgError(
                f"the download of {label} does not match its integrity hash",
                "Nothing was stored. If it happens again, tell the registry's operator.",
                [f"expected {integrity}", f"received {actual}"],
            )
        body.seek(0)
        return read_archive(body, label, limits), actual


def _integrity_of(body: IO[bytes], algorithm: str) -> str:
    digest = hashlib.new(algorithm)
    while chunk := body.read(1024**2):
        digest.update(chunk)
    return f"{algorithm}-{base64.b64encode(digest.digest()).decode()}"
