"""Reads pages side by side through LangChain's MCP adapter, which opens a session for each."""

import asyncio
import json
import sys

from langchain_mcp_adapters.client import MultiServerMCPClient


async def main(url, token, *pages):
    headers = {"Authorization": f"Bearer {token}"}
    server = {"transport": "streamable_http", "url": url, "headers": headers}
    tools = {tool.name: tool for tool in await MultiServerMCPClient({"web": server}).get_tools()}
    replies = await asyncio.gather(*(tools["fetch_url"].ainvoke({"url": page}) for page in pages))
    print(json.dumps([blocks[0]["text"] for blocks in replies]))


asyncio.run(main(*sys.argv[1:]))
