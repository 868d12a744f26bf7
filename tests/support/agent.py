"""An MCP client as an agent uses it."""

import html
import re
from ipaddress import ip_address

_FENCE = re.compile(r"<sec:fence [^>]*>\n(.*?)\n</sec:fence>\n", re.DOTALL)


def unfenced(text):
    return html.unescape("\n\n".join(found)) if (found := _FENCE.findall(text)) else text


class Agent:
    def __init__(self, client, web=None):
        self.client, self.web = client, web

    async def raw(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    async def call(self, tool, **arguments):
        """The text inside the fences, of a call that must succeed."""
        return unfenced(await self.raw(tool, **arguments))

    async def error(self, tool, **arguments):
        """The whole text of a call that must fail."""
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result.content[0]
        return result.content[0].text

    async def tool_names(self):
        return [tool.name for tool in (await self.client.list_tools()).tools]


def resolver_of(names):
    """DNS for tests: a name maps to an address or a list, "*" to all others; the rest fail."""

    async def resolve(host):
        found = names.get(host, names.get("*", []))
        return [ip_address(address) for address in ([found] if isinstance(found, str) else found)]

    return resolve


def hit(url, title="A result", content="A snippet.", **more):
    """One result as SearXNG sends it."""
    engines = {"engine": "alpha", "engines": ["alpha"], "positions": [1], "score": 1.0}
    extras = {"template": "default.html", "category": "general", "publishedDate": None}
    return {"url": url, "title": title, "content": content, **engines, **extras, **more}


def found(*results, **more):
    """A whole reply from SearXNG."""
    lists = ("answers", "corrections", "infoboxes", "suggestions", "unresponsive_engines")
    return {"query": "q", "results": list(results), **{name: [] for name in lists}, **more}
