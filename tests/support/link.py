"""A loopback TCP link to a real server, which a test can break in the middle of a run."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

FAULTS = ("stopped", "hung", "garbled")


class _Pipe(socketserver.BaseRequestHandler):
    def handle(self):
        link, near = self.server, self.request
        with suppress(OSError), socket.create_connection(link.target) as far:
            while link.fault != "stopped":
                for ready in select.select([near, far], [], [], 0.02)[0]:
                    if not (data := ready.recv(65536)):
                        return
                    if link.fault == "garbled" and ready is far:
                        near.sendall(b":\xff\xfe not the protocol\r\n")
                    elif link.fault != "hung":
                        (far if ready is near else near).sendall(data)


class Link(socketserver.ThreadingTCPServer):
    """Give the product `link.url` in place of `url`."""

    request_queue_size = 256

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Pipe)
        port = urlsplit(url).port
        self.target, self.fault = ("127.0.0.1", port), None
        self.url = url.replace(f":{port}", f":{self.server_address[1]}")
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @contextmanager
    def broken(self, fault):
        self.fault = fault
        try:
            yield
        finally:
            self.fault = None

    def __exit__(self, *_):
        self.fault = "stopped"
        self.shutdown()
        self.server_close()
