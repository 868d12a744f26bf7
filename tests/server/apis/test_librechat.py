"""LibreChat's web search as @librechat/agents 4.1.1 makes it, set up as `doctor` says."""

import re

import httpx2
import yaml

from tests.support.http import TOKEN

QUERY = "millstone weight"
HEADERS = {"Accept": "application/json, text/plain, */*", "Content-Type": "application/json"}


def configuration(cli, server):
    """The file's sections, with the variables that they name filled in."""
    text = cli("doctor", "--client", "librechat", MCP_PORT=server.port, MCP_AUTH_TOKEN=TOKEN).stdout
    text = text.replace("YOUR_TOKEN", TOKEN).replace("localhost", "127.0.0.1")
    variables = dict(re.findall(r"(?m)^# (\w+)=(.*)", text))
    return yaml.safe_load(re.sub(r"\$\{(\w+)\}", lambda name: variables[name[1]], text))


def post(url, key, body):
    headers = HEADERS | {"Authorization": f"Bearer {key}"}
    return httpx2.post(url, json=body, headers=headers, timeout=60, trust_env=False).json()


def test_it_searches_scrapes_and_reranks(serve, cli, mill, searxng):
    searxng["/config"] = {"engines": [{"name": "bing", "enabled": True, "categories": ["general"]}]}
    server = serve()
    whole = configuration(cli, server)
    assert whole["mcpServers"]["searchwell"]["requiresOAuth"] is False
    given = whole["webSearch"]
    providers = [given[key] for key in ("searchProvider", "scraperProvider", "rerankerType")]
    assert providers == ["searxng", "firecrawl", "jina"]
    assert given["allowedAddresses"] == [f"127.0.0.1:{server.port}"]

    params = {"q": QUERY, "format": "json", "pageno": 1, "categories": "general"}
    params |= {"language": "all", "safesearch": 1, "engines": "google,bing,duckduckgo"}
    found = httpx2.get(
        f"{given['searxngInstanceUrl']}/search",
        params=params,
        headers=HEADERS | {"X-API-Key": given["searxngApiKey"]},
        timeout=60,
        trust_env=False,
    ).json()
    best = found["results"][0]
    assert (best["title"], best["content"], found["suggestions"]) == ("The stone", "A snippet.", [])

    scrape = {"url": best["url"], "formats": ["markdown", "rawHtml"]}
    scrape["timeout"] = given["scraperTimeout"]
    page = post(f"{given['firecrawlApiUrl']}/v2/scrape", given["firecrawlApiKey"], scrape)
    assert page["success"] and page["data"]["metadata"]["title"] == "The stone"

    rerank = {"model": "jina-reranker-v2-base-multilingual", "query": QUERY, "top_n": 5}
    rerank |= {"documents": page["data"]["markdown"].split("\n\n"), "return_documents": True}
    highlights = post(given["jinaApiUrl"], given["jinaApiKey"], rerank)["results"]
    assert len(highlights) == 5 and "900 kilograms" in highlights[0]["document"]["text"]
