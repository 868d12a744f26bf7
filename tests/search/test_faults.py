import pytest

from tests.support.agent import found, hit
from tests.support.link import FAULTS, Link


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_broken_searxng_fails_clearly_and_comes_back(connect, searxng, fault):
    searxng["/search"] = found(hit("https://a.example/"))
    with Link(searxng.url) as link:
        async with connect(SEARXNG_URL=link.url, TOOL_TIMEOUT_SECONDS=3) as agent:
            await agent.call("search", query="before")
            with link.broken(fault):
                assert "SEARXNG_URL" in await agent.error("search", query="during")
                assert "a.example" in await agent.call("search", query="before")
            assert "a.example" in await agent.call("search", query="during")
