"""The three requests of LibreChat's web search, as @librechat/agents makes them."""

from tests.support.http import TOKEN


def test_it_searches_scrapes_and_reranks(serve, mill, searxng):
    searxng["/config"] = {"engines": [{"name": "bing", "enabled": True, "categories": ["general"]}]}
    server, query = serve(), "millstone weight"
    params = {"q": query, "format": "json", "pageno": 1, "categories": "general"}
    params |= {"language": "all", "safesearch": 1, "engines": "google,bing,duckduckgo"}
    headers = {"Content-Type": "application/json", "X-API-Key": TOKEN}
    best = server.request("GET", "/searxng/search", None, headers, params=params).json()["results"][
        0
    ]
    assert (best["title"], best["content"]) == ("The stone", "A snippet.")

    scrape = {"url": best["url"], "formats": ["markdown", "rawHtml"], "timeout": 7500}
    page = server.request("POST", "/v2/scrape", json=scrape).json()
    assert page["success"] and page["data"]["metadata"]["title"] == "The stone"

    chunks = page["data"]["markdown"].split("\n\n")
    rerank = {"model": "jina-reranker-v2-base-multilingual", "query": query, "top_n": 5}
    rerank |= {"documents": chunks, "return_documents": True}
    highlights = server.request("POST", "/v1/rerank", json=rerank).json()["results"]
    assert len(highlights) == 5 and "900 kilograms" in highlights[0]["document"]["text"]
