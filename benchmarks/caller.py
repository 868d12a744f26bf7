"""MCP over one HTTP connection, by hand, so that the client costs next to nothing."""

import asyncio
import json
from contextlib import asynccontextmanager

from tests.support.http import HELLO, TOKEN

_STATELESS = "2026-07-28"
_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": _STATELESS,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Caller:
    def __init__(self, reader, writer, token):
        self._reader, self._writer, self._id = reader, writer, 0
        self._headers = {
            "Host": "127.0.0.1",
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }

    async def shake_hands(self):
        """Opens a new session. Until then, calls are stateless."""
        self._headers.pop("Mcp-Session-Id", None)
        headers, _ = await self._post({"id": 0, "method": "initialize", "params": HELLO})
        self._headers["Mcp-Session-Id"] = headers["mcp-session-id"]
        await self._post({"method": "notifications/initialized"})

    async def call(self, tool, **arguments):
        """Whether the call succeeded, and its text."""
        self._id += 1
        params, routing = {"name": tool, "arguments": arguments}, {}
        if "Mcp-Session-Id" not in self._headers:
            params["_meta"] = _ENVELOPE
            routing = {"Mcp-Protocol-Version": _STATELESS, "Mcp-Method": "tools/call"}
            routing["Mcp-Name"] = tool
        message = {"id": self._id, "method": "tools/call", "params": params}
        headers, body = await self._post(message, routing)
        if "event-stream" in headers["content-type"]:
            body = body.rpartition(b"\ndata: ")[2].partition(b"\n")[0]
        reply = json.loads(body)
        assert reply["id"] == self._id, reply
        return not reply["result"].get("isError"), reply["result"]["content"][0]["text"]

    async def load(self, urls):
        """Open WebUI's loader. The reply is left as bytes."""
        body = json.dumps({"urls": urls}).encode()
        return (await self._exchange("POST", body, {}, "/openwebui/load"))[1]

    async def scrape(self, url, formats):
        """Firecrawl's scrape. The reply is left as bytes."""
        body = json.dumps({"url": url, "formats": formats}).encode()
        return (await self._exchange("POST", body, {}, "/v2/scrape"))[1]

    async def leave(self):
        if "Mcp-Session-Id" in self._headers:
            await self._exchange("DELETE", b"", {})

    async def _post(self, message, headers=None):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        return await self._exchange("POST", body, headers or {})

    def send(self, method, body, headers, path):
        sent = self._headers | headers | {"Content-Length": len(body)}
        head = "".join(f"{name}: {value}\r\n" for name, value in sent.items())
        self._writer.write(f"{method} {path} HTTP/1.1\r\n{head}\r\n".encode() + body)

    async def status(self):
        return int((await self._reader.readline()).split()[1])

    async def _exchange(self, method, body, headers, path="/mcp"):
        self.send(method, body, headers, path)
        status, *lines = (await self._reader.readuntil(b"\r\n\r\n")).decode().strip().splitlines()
        assert status.split()[1] in ("200", "202"), status
        headers = dict(line.lower().split(": ", 1) for line in lines)
        if "content-length" in headers:
            return headers, await self._reader.readexactly(int(headers["content-length"]))
        chunks = []
        while not chunks or chunks[-1]:
            size = int(await self._reader.readline(), 16)
            chunks.append((await self._reader.readexactly(size + 2))[:-2])
        return headers, b"".join(chunks)


@asynccontextmanager
async def calling(server, token=TOKEN):
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    try:
        yield Caller(reader, writer, token)
    finally:
        writer.close()
