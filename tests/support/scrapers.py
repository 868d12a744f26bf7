"""Firecrawl and Crawl4AI, answering as their source code does."""

from tests.support.web import Response


def firecrawl(markdown="From Firecrawl.", html=None, **metadata):
    def answer(request):
        body = request.json()
        known = body.keys() <= {"url", "formats", "timeout", "waitFor"}
        if not known or "url" not in body or not set(body["formats"]) <= {"markdown", "rawHtml"}:
            return Response({"success": False, "error": "Bad Request"}, 400)
        about = {"title": "Its title", "sourceURL": body["url"], "statusCode": 200, **metadata}
        return {"success": True, "data": {"markdown": markdown, "rawHtml": html, "metadata": about}}

    return answer


def crawl4ai(raw="From Crawl4AI.", fit="Pruned.", **fields):
    def answer(request):
        body = request.json()
        if not body.get("urls"):
            return Response({"detail": [{"type": "missing", "loc": ["body", "urls"]}]}, 422)
        pruned = b"PruningContentFilter" in request.body
        page = {
            "url": body["urls"][0],
            "redirected_url": body["urls"][0],
            "success": True,
            "status_code": 200,
            "error_message": "",
            "html": "",
            "metadata": {"title": "Its title", "description": None},
            "markdown": {"raw_markdown": raw, "fit_markdown": fit if pruned else ""},
        }
        return {"success": True, "results": [page | fields]}

    return answer
