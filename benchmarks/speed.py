"""Start time, CPU a call and memory over stdio, beside mcp-searxng when it is given."""

import argparse
import os
import statistics
import tempfile

from benchmarks.harness import StdioServer, environment, load_pages, loopback_web

ROWS = ("new page, ms", "cached page, ms", "search, ms", "start, s", "memory, MB")


def measure(start, read, search, web, pages):
    starts = []
    for _ in range(7):
        with start() as server:
            starts.append(server.start_seconds)
    reads = [read(f"{web.url}/page/{number}") for number in range(pages)]
    with start() as server:
        new, failed = server.cpu_ms_each(reads)
        print(f"  {failed} of {pages} pages gave an error")
        readable = [
            call for call in reads[-100:] if not server.call(call[0], **call[1]).get("isError")
        ]
        cached, _ = server.cpu_ms_each(readable * 20)
        searched, failed = server.cpu_ms_each([search(f"gears {n}") for n in range(1000)])
        assert not failed
        return new, cached, searched, statistics.median(starts), server.family.megabytes()


def ours(web, pages):
    with tempfile.TemporaryDirectory() as folder:
        return measure(
            lambda: StdioServer(environment(web, folder)),
            lambda url: ("fetch_url", {"url": url}),
            lambda query: ("search", {"query": query, "num_results": 10}),
            web,
            pages,
        )


def peer(web, pages, arguments):
    env = os.environ | {
        "SEARXNG_URL": web.url,
        "MCP_HTTP_ALLOW_PRIVATE_URLS": "true",
        "MCP_TOOL_RATE_MAX": "10000",
    }
    return measure(
        lambda: StdioServer(env, arguments),
        lambda url: ("web_url_read", {"url": url, "maxLength": 8000}),
        lambda query: ("searxng_web_search", {"query": query, "num_results": 10}),
        web,
        pages,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a data set with html/*.html.gz")
    parser.add_argument("--count", type=int, help="pages to read; all by default")
    parser.add_argument("--peer", nargs="+", help="the command that starts mcp-searxng")
    options = parser.parse_args()
    pages = load_pages(options.folder, options.count)
    with loopback_web(pages) as web:
        columns = {"Searchwell": ours(web, len(pages))}
        if options.peer:
            columns["mcp-searxng"] = peer(web, len(pages), options.peer)
            columns["ratio"] = [a / b for a, b in zip(*columns.values(), strict=True)]
    print(f"{'':18}" + "".join(f"{name:>14}" for name in columns))
    for row, *values in zip(ROWS, *columns.values(), strict=True):
        print(f"{row:18}" + "".join(f"{value:14.2f}" for value in values))


if __name__ == "__main__":
    main()
