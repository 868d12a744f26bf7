"""Open WebUI's external search engine and web loader. Replies are plain JSON, with no fence."""

import asyncio
import json
from collections.abc import Awaitable, Mapping
from typing import Annotated, Any, TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from searchwell.call import Call
from searchwell.errors import BadArgument, Busy, Refused, Unreadable
from searchwell.models import Query
from searchwell.search.searcher import SearchRequest
from searchwell.server.replies import Refusal, json_reply
from searchwell.text import scrub
from searchwell.tools import pages
from searchwell.tools.arguments import Address, Arguments, Words, up_to
from searchwell.tools.core import Core
from searchwell.tools.tool import Answer, Tool
from searchwell.tools.toolbox import Reply, Toolbox

T = TypeVar("T")

MAX_URLS = 50
_SEARCH, _LOAD = "openwebui_search", "openwebui_load"
_STATUS: dict[type, int] = {BadArgument: 400, Refused: 403, Busy: 503}


class _SearchArguments(Arguments):
    query: Words
    count: Annotated[int, up_to(20, default=5)] = 5


class _LoadArguments(Arguments):
    url: Address


def tools(core: Core) -> list[Tool[Any]]:
    async def search(arguments: _SearchArguments) -> Answer:
        request = SearchRequest(Query(arguments.query), arguments.count)
        findings = await core.searcher.search(request)
        rows = [
            {"link": scrub(hit.url), "title": scrub(hit.title), "snippet": scrub(hit.snippet)}
            for hit in findings.results
        ]
        facts = {"page": 1, "results": len(rows), "categories": "general"}
        return Answer(json.dumps(rows), value=rows, facts=facts)

    async def load(arguments: _LoadArguments) -> Answer:
        document = await core.reader.read(arguments.url)
        if document.image:
            raise Unreadable("This is an image, and Open WebUI's loader takes only text.")
        text = scrub(pages.joined(document.text, pages.notices(document.remarks())))
        facts = {"kind": "text", "start_index": 0, "end_index": len(text), "total_chars": len(text)}
        return Answer(text, value=(text, scrub(document.title)), facts=facts)

    return [
        Tool(_SEARCH, "", "", _SearchArguments, search, "search"),
        Tool(_LOAD, "", "", _LoadArguments, load, "fetch"),
    ]


class OpenWebUI:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox

    async def search(self, request: Request) -> Response:
        body = await self._body(request, _SEARCH)
        reply = await _while_connected(request, self._invoke(request, _SEARCH, body))
        if reply.answer is None:
            return json_reply({"error": reply.text}, _STATUS.get(type(reply.error), 502))
        return json_reply(reply.answer.value)

    async def load(self, request: Request) -> Response:
        urls = (await self._body(request, _LOAD)).get("urls")
        if not isinstance(urls, list) or len(urls) > MAX_URLS:
            raise Refusal(400, f"urls must be a list of at most {MAX_URLS} URLs")
        # Each URL is a call of its own, with its own deadline, outcome and audit record.
        reading = asyncio.gather(*(self._invoke(request, _LOAD, {"url": url}) for url in urls))
        return json_reply(list(map(_page, urls, await _while_connected(request, reading))))

    async def _body(self, request: Request, tool: str) -> dict[str, Any]:
        if tool not in self._toolbox.tools:
            raise Refusal(404, "not offered: MCP_TOOLS lists no tool that does this")
        try:
            body = json.loads(await request.body())
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise Refusal(400, "the body must be a JSON object")
        return body

    async def _invoke(self, request: Request, tool: str, arguments: Mapping[str, Any]) -> Reply:
        return await self._toolbox.invoke(tool, arguments, Call(request.state.identity))


def _page(url: object, reply: Reply) -> dict[str, Any]:
    # Open WebUI matches `source` with the links that it asked for, so a redirect must not show.
    source = scrub(url) if isinstance(url, str) else ""
    text, title = reply.answer.value if reply.answer else ("", "")
    error = {} if reply.answer else {"error": reply.text}
    return {"page_content": text, "metadata": {"source": source, "title": title or source, **error}}


async def _while_connected(request: Request, work: Awaitable[T]) -> T:
    """The body has been read, so the only message still to come is the caller's leaving."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((working, leaving), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()
        await asyncio.gather(working, leaving, return_exceptions=True)
