"""`--healthcheck`. A container runs it every few seconds, so it loads no settings and no app."""

import http.client
import os
from contextlib import closing

import click

_TIMEOUT_SECONDS = 5
_LOOPBACK = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def check_health() -> None:
    host, port = (os.environ.get(name, "").strip(" \r\n\"'[]") for name in ("MCP_HOST", "MCP_PORT"))
    if not (port.isdecimal() and 0 < int(port) < 65536):
        raise click.ClickException("--healthcheck needs MCP_PORT set to the server's port.")
    host = _LOOPBACK.get(host, host)
    try:
        with closing(http.client.HTTPConnection(host, int(port), _TIMEOUT_SECONDS)) as connection:
            connection.request("GET", "/health")
            reply = connection.getresponse()
            body = reply.read(200).decode(errors="replace").strip()
    except (OSError, http.client.HTTPException) as error:
        raise click.ClickException(f"No answer from {host}:{port}: {error}") from error
    if reply.status != 200:
        raise click.ClickException(f"/health returned HTTP {reply.status}: {body}")
