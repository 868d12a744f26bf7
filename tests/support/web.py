"""A loopback HTTP server whose answers each test sets."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: object
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def params(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    """`body` is text, bytes, a dict or list to send as JSON, or an iterator of chunks."""

    body: object = ""
    status: int = 200
    type: str | None = None
    headers: dict = field(default_factory=dict)


def redirect(location, status=302):
    return Response(status=status, headers={"Location": location})


def article(text, title="A test page"):
    return f"<html><head><title>{title}</title></head><body><article><p>{text}</p></article></body>"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        routes = self.server.routes
        reply = routes.get(request.path, routes.get("*", Response("Not found", 404)))
        reply = reply(request) if callable(reply) else reply
        self.send(reply if isinstance(reply, Response) else Response(reply))

    do_GET = do_POST = do_HEAD = do_CONNECT = answer

    def send(self, reply):
        body, kind = reply.body, reply.type
        if isinstance(body, dict | list):
            body, kind = json.dumps(body), kind or "application/json"
        if isinstance(body, str):
            body, kind = body.encode(), kind or "text/html; charset=utf-8"
        self.close_connection |= not isinstance(body, bytes)
        framing = {"Content-Length": len(body)} if isinstance(body, bytes) else {}
        self.send_response(reply.status)
        for name, value in ({"Content-Type": kind, **framing} | reply.headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        for chunk in [body] if isinstance(body, bytes) else body:
            self.wfile.write(chunk)

    def handle(self):
        with suppress(OSError):  # clients hang up on purpose
            super().handle()

    def log_message(self, *_):
        pass


class Web(ThreadingHTTPServer):
    """`web["/path"] = reply`, where a reply is a Response, its body, or a function of the request.

    The path "*" answers all others.
    """

    request_queue_size = 256

    def __init__(self, host="127.0.0.1", tls=None):
        super().__init__((host, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.routes, self.requests = {}, []
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://{host}:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __setitem__(self, path, reply):
        self.routes[path] = reply

    def seen(self, path):
        return [request for request in self.requests if request.path == path]

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
