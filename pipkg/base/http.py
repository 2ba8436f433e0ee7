"""Bounded, retried downloads. Credentials are chosen afresh for every address."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeVar
from urllib.parse import urljoin, urlsplit

from msgspec import Struct

from pipkg import __version__
from pipkg.base.concurrency import WORKERS, Once
from pipkg.base.errors import NotFound, PipkgError, TooLarge, Unavailable
from pipkg.base.files import write_atomic
from pipkg.base.text import byte_size, without_credentials

if TYPE_CHECKING:
    import ssl

    import httpx

T = TypeVar("T")

ATTEMPTS = 4
FIRST_BACKOFF_SECONDS = 0.25
MAX_RETRY_AFTER_SECONDS = 30
MAX_REDIRECTS = 10
STALL_SECONDS = 15.0
MIN_BYTES_PER_SECOND = 2048
_IN_MEMORY_BYTES = 2 * 1024**2
_TRY_AGAIN = "Check the connection and any proxy, and try again."


class Network(Struct, frozen=True):
    """How to reach servers, beyond what the environment says."""

    proxy: str | None = None
    no_proxy: str | None = None
    ca_file: str | None = None
    ca_text: str | None = None
    verify: bool = True


class Reply(Struct):
    status: int
    headers: Mapping[str, str]
    body: IO[bytes]


class Denied(PipkgError):
    """The server wants other credentials."""


class _Passing(Exception):
    """A failure that is worth another attempt."""

    def __init__(self, cause: str, wait: float = 0, cost: int = 1) -> None:
        self.cause, self.wait, self.cost = cause, wait, cost


class Http:
    def __init__(
        self,
        cache: Path,
        *,
        offline: bool = False,
        network: Network | None = None,
        authorization: Callable[[str], str | None] = lambda url: None,
    ) -> None:
        self._cache = cache / "http"
        self._offline = offline
        self._network = network or Network()
        self._authorization = authorization
        self._transport = Once(self._make_transport)

    def request(
        self, url: str, limit: int, headers: Mapping[str, str] = {}, post: bytes | None = None
    ) -> Reply:
        """A 2xx or 304 reply of at most `limit` bytes."""
        shown = without_credentials(url).partition("?")[0]
        if self._offline:
            raise Unavailable(f"{shown} is not cached", "Run it once without --offline.")
        spent = 0
        while True:
            try:
                return self._follow(url, shown, limit, headers, post)
            except _Passing as failure:
                wait = max(failure.wait, FIRST_BACKOFF_SECONDS * 2**spent)
                spent += failure.cost
                if wait > MAX_RETRY_AFTER_SECONDS:
                    hint = f"The server asks for a pause: try again in {wait:.0f} seconds."
                    raise Unavailable(f"{shown}: {failure.cause}", hint) from None
                if spent >= ATTEMPTS:
                    raise Unavailable(f"{shown}: {failure.cause}", _TRY_AGAIN) from None
                time.sleep(wait)

    def document(self, url: str, limit: int, parse: Callable[[bytes], T]) -> T:
        """A document that is revalidated on each use, and served from the cache when offline."""
        import hashlib

        path = self._cache / hashlib.sha256(url.encode(errors="replace")).hexdigest()
        try:
            etag, modified, cached = path.read_bytes().split(b"\n", 2)
        except (FileNotFoundError, ValueError):
            etag = modified = cached = b""
        if cached and self._offline:
            return parse(cached)
        validators = {"if-none-match": etag, "if-modified-since": modified}
        headers = {name: value.decode() for name, value in validators.items() if value}
        reply = self.request(url, limit, {"accept": "application/json", **headers})
        with reply.body:
            data = cached if reply.status == 304 else reply.body.read()
        try:
            parsed = parse(data)
        except PipkgError:
            path.unlink(missing_ok=True)
            raise
        if reply.status == 304:
            path.touch()
        else:
            kept = (reply.headers.get(name, "") for name in ("etag", "last-modified"))
            write_atomic(
                path, "".join(f"{v if v.isascii() else ''}\n" for v in kept).encode() + data
            )
        return parsed

    def _follow(
        self, url: str, shown: str, limit: int, headers: Mapping[str, str], post: bytes | None
    ) -> Reply:
        import httpx

        try:
            for _ in range(MAX_REDIRECTS):
                response = self._send(url, headers, post)
                try:
                    if not response.has_redirect_location:
                        _check_status(response, shown)
                        body = _read_body(response, shown, limit)
                        return Reply(response.status_code, response.headers, body)
                finally:
                    response.close()
                url = urljoin(url, response.headers["location"])
        except httpx.TimeoutException:
            raise _Passing(f"no answer for {STALL_SECONDS:.0f} seconds", cost=2) from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, ValueError):
            # The library's own words could quote a header, and with it a token.
            hint = "Check the address, and any token that is set for it."
            raise PipkgError(f"{shown} does not lead to a valid HTTP request", hint) from None
        except httpx.RequestError as error:
            cause = re.sub(r"^\[Errno -?\d+\] ", "", without_credentials(str(error)))
            cause = cause or "the connection failed"
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                hint = "Name the server's CA in SSL_CERT_FILE, or as `cafile` in .npmrc."
                raise Unavailable(f"{shown}: its certificate is not trusted", hint) from None
            raise _Passing(cause, cost=2 if isinstance(error, httpx.ConnectError) else 1) from None
        raise Unavailable(f"{shown} redirects without end", _TRY_AGAIN)

    def _send(self, url: str, headers: Mapping[str, str], post: bytes | None) -> httpx.Response:
        import httpx

        sent = {"user-agent": f"pipkg/{__version__}", "accept-encoding": "gzip", **headers}
        if authorization := self._authorization(url) or embedded_credentials(url):
            sent["authorization"] = authorization
        request = httpx.Request(
            "GET" if post is None else "POST",
            url,
            headers=sent,
            content=post,
            extensions={"timeout": httpx.Timeout(STALL_SECONDS, pool=None).as_dict()},
        )
        origin = request.url.scheme, request.url.netloc.decode()
        return self._transport(origin).handle_request(request)

    def _make_transport(self, origin: tuple[str, str]) -> httpx.HTTPTransport:
        import ssl
        from urllib import request

        import httpx

        scheme, host = origin
        proxies = request.getproxies()
        proxy = self._network.proxy or proxies.get(scheme) or proxies.get("all")
        exempt = {"no": self._network.no_proxy or proxies.get("no", "")}
        if request.proxy_bypass_environment(host, exempt):  # type: ignore[attr-defined]
            proxy = None
        return httpx.HTTPTransport(
            # Loading the roots takes 20 ms, and plain HTTP never looks at them.
            verify=self._roots() if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            proxy=proxy and (proxy if "://" in proxy else f"http://{proxy}"),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=WORKERS),
        )

    def _roots(self) -> ssl.SSLContext:
        import ssl

        import httpx

        network = self._network
        try:
            if network.verify and (network.ca_file or network.ca_text):
                context = ssl.create_default_context(cafile=network.ca_file, cadata=network.ca_text)
            else:
                context = httpx.create_ssl_context(network.verify)
                extra = os.environ.get("NODE_EXTRA_CA_CERTS", "")
                if extra != os.environ.get("SSL_CERT_FILE") and os.path.isfile(extra):
                    context.load_verify_locations(extra)
        except OSError as error:
            raise PipkgError(
                f"cannot load the CA certificates: {error.strerror}",
                "Check SSL_CERT_FILE, and `cafile` and `ca` in .npmrc.",
            ) from None
        # Python 3.13 would refuse many private CAs that npm accepts.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context


def basic_credentials(user: str, password: str) -> str:
    import base64

    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def embedded_credentials(url: str) -> str | None:
    from urllib.parse import unquote

    parts = urlsplit(url)
    if not parts.username:
        return None
    return basic_credentials(unquote(parts.username), unquote(parts.password or ""))


def _check_status(response: httpx.Response, shown: str) -> None:
    status = response.status_code
    if response.is_success or status == 304:
        return
    if status in (408, 429) or status >= 500:
        wait = response.headers.get("retry-after", "")
        raise _Passing(f"HTTP {status}", float(wait) if wait.isdecimal() else 0)
    kind = {401: Denied, 403: Denied, 404: NotFound, 410: NotFound}.get(status, Unavailable)
    raise kind(f"{shown}: HTTP {status}", "Check the address, and your access to it.")


def _read_body(response: httpx.Response, shown: str, limit: int) -> IO[bytes]:
    from tempfile import SpooledTemporaryFile

    too_large = TooLarge(f"{shown} is larger than {byte_size(limit)}", "Check the address.")
    declared = response.headers.get("content-length", "")
    # Compression applied twice could unfold to gigabytes from a single chunk.
    stacked = "," in response.headers.get("content-encoding", "")
    if stacked or (declared.isdecimal() and int(declared) > limit):
        raise too_large
    body = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 (the caller closes it)
    size, started = 0, time.monotonic()
    for chunk in response.iter_bytes():
        size += len(chunk)
        if size > limit:
            raise too_large
        if time.monotonic() - started > STALL_SECONDS + size / MIN_BYTES_PER_SECOND:
            raise _Passing("the download is too slow to finish", cost=ATTEMPTS)
        body.write(chunk)
    body.seek(0)
    return body
