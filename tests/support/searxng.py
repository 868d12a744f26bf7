"""Stand-ins for SearXNG that behave as the real one does."""

from tests.support.agent import found, hit


def engine(name, category="general", *, enabled=True, paging=True):
    """One entry of `/config`."""
    return {"name": name, "categories": [category], "enabled": enabled, "paging": paging}


CONFIG = {
    "engines": [
        engine("alpha"),
        engine("beta"),
        engine("encyclopedia", paging=False),
        engine("spare one", enabled=False),
        engine("forge", "it"),
    ]
}


def failing(*names, **more):
    return found(unresponsive_engines=[[name, "Suspended: CAPTCHA"] for name in names], **more)


def paged(*pages):
    """A route that gives each page's URLs for its `pageno`, and nothing past the last."""

    def search(request):
        number = int(request.params["pageno"])
        return found(*(hit(url, url) for page in pages[number - 1 : number] for url in page))

    return search


def queries(searxng):
    return [request.params["q"] for request in searxng.seen("/search")]
