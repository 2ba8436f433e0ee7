"""Loopback HTTP servers that log their requests: the base, scripted replies and a proxy."""

import contextlib
import functools
import http.client
import json
import socket
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return urlsplit(self.target).query

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    """A dict or list is sent as JSON.

    An iterator of bytes is streamed and the connection then closed, so it can stall, never end,
    or fall short of a Content-Length given in `headers`.
    """

    body: bytes | str | dict | list | Iterable[bytes] = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Server:
    """Serves `respond(request)` from threads until its `with` block ends."""

    def __init__(self, tls=None):
        self.requests = []
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.owner = self
        if tls:
            self._listener.socket = tls.wrap_socket(self._listener.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._listener.server_port}"
        threading.Thread(target=self._listener.serve_forever, args=[0.02], daemon=True).start()

    def respond(self, request):
        raise NotImplementedError

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def close(self):
        self._listener.shutdown()
        self._listener.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class ScriptedServer(Server):
    def __init__(self, tls=None):
        self._scripts = {}
        super().__init__(tls)

    def reply(self, path, *replies):
        """Answer `path` with each in turn, then the last for ever, and return its URL.

        A reply is a Reply, just a body, or a function from the request to either.
        """
        self._scripts[path] = list(replies)
        return self.url + path

    def respond(self, request):
        script = self._scripts.get(request.path) or [Reply({"error": "not found"}, 404)]
        reply = script.pop(0) if len(script) > 1 else script[0]
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, Reply) else Reply(reply)


class Proxy(Server):
    """Forwards everything to one server, `latency` seconds late.

    The Host header passes through, so verdaccio's tarball addresses lead back here. It also works
    as an HTTP_PROXY, whatever host the client asks for.
    """

    def __init__(self, upstream, latency=0.0, tls=None):
        self.upstream, self.latency = urlsplit(upstream).netloc, latency
        super().__init__(tls)

    def respond(self, request):
        time.sleep(self.latency)
        target = request.path + (f"?{request.query}" if request.query else "")
        headers = _end_to_end(request.headers) | {"X-Forwarded-Proto": urlsplit(self.url).scheme}
        with contextlib.closing(http.client.HTTPConnection(self.upstream)) as connection:
            connection.request(request.method, target, request.body or None, headers)
            response = connection.getresponse()
            return Reply(response.read(), response.status, _end_to_end(response.headers))


def _end_to_end(headers):
    per_hop = {"connection", "content-length", "keep-alive", "transfer-encoding"}
    return {name: value for name, value in headers.items() if name.lower() not in per_hop}


@functools.cache
def _reserved_socket():
    reserved = socket.socket()
    reserved.bind(("127.0.0.1", 0))
    return reserved


def closed_url():
    """An address that refuses connections: we hold its port and never listen."""
    return f"http://127.0.0.1:{_reserved_socket().getsockname()[1]}"


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # Clients under test hang up on purpose.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def _serve(self):
        request = Request(self.command, self.path, self.headers, self._read_body())
        self.server.owner.requests.append(request)
        reply = self.server.owner.respond(request)
        body, headers = reply.body, {}
        if isinstance(body, dict | list):
            body, headers["Content-Type"] = json.dumps(body), "application/json"
        if isinstance(body, str):
            body = body.encode()
        if isinstance(body, bytes):
            body, headers["Content-Length"] = [body], len(body)
        else:
            headers["Connection"] = "close"
        self.send_response_only(reply.status)
        for name, value in (headers | {k.title(): v for k, v in reply.headers.items()}).items():
            self.send_header(name, str(value))
        self.end_headers()
        for chunk in body if self.command != "HEAD" else ():
            self.wfile.write(chunk)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def log_message(self, *_):
        pass
