"""Start time, CPU a call and memory over stdio, beside mcp-searxng or other builds of ours."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from benchmarks.chart import bars
from benchmarks.harness import StdioServer, environment, load_pages, loopback_web

CALLS = 500  # short turns, so that drift hits both servers alike
WARM_PAGES = 20


class Contender(NamedTuple):
    start: Callable
    read: Callable
    search: Callable


def ours(web, folder, program=None):
    return Contender(
        lambda: StdioServer(environment(web, folder), program and [program]),
        lambda url: ("fetch_url", {"url": url}),
        lambda query: ("search", {"query": query, "num_results": 10}),
    )


def peer(web, arguments):
    env = os.environ | {
        "SEARXNG_URL": web.url,
        "MCP_HTTP_ALLOW_PRIVATE_URLS": "true",
        "MCP_TOOL_RATE_MAX": "10000",
    }
    return Contender(
        lambda: StdioServer(env, arguments),
        lambda url: ("web_url_read", {"url": url, "maxLength": 8000}),
        lambda query: ("searxng_web_search", {"query": query, "num_results": 10}),
    )


def start_seconds(contender):
    with contender.start() as server:
        return server.start_seconds


def new_page(server, call):
    """Milliseconds of CPU and of waiting, and whether the read failed."""
    cpu, began = server.family.cpu_seconds(), time.perf_counter()
    failed = bool(server.call(call[0], **call[1]).get("isError"))
    waited = time.perf_counter() - began
    return (server.family.cpu_seconds() - cpu) * 1000, waited * 1000, failed


def cached_pages(server, calls):
    for call in calls:  # the peer's cache may have let some go
        server.cpu_ms_each([call])
    return repeated(server, calls * (CALLS // len(calls)))


def repeated(server, calls):
    each, failed = server.cpu_ms_each(calls)
    assert not failed
    return each


def warm(contender, server, urls):
    """Workers start, and the peer's runtime compiles what it runs often."""
    reads = [contender.read(f"{url}?warm") for url in urls[:WARM_PAGES]]
    server.cpu_ms_each(reads * (4 * CALLS // len(reads)))
    repeated(server, [contender.search(f"warm {n}") for n in range(CALLS)])


def by_server(summary, turns):
    return [summary(column) for column in zip(*turns, strict=True)]


def measure(contenders, urls, turns):
    starts = [[start_seconds(contender) for contender in contenders] for _ in range(9)]
    with ExitStack() as stack:
        running = [(c, stack.enter_context(c.start())) for c in contenders]
        for contender, server in running:
            warm(contender, server, urls)
        new = [[new_page(server, c.read(url)) for c, server in running] for url in urls]
        cpu, waits, failures = ([[read[n] for read in turn] for turn in new] for n in range(3))
        print(f"Of {len(urls)} pages, these gave an error: {by_server(sum, failures)}")
        readable = [url for url, failed in zip(urls, failures, strict=True) if not any(failed)]
        cached = [
            [cached_pages(server, [*map(c.read, readable[-50:])]) for c, server in running]
            for _ in range(turns)
        ]
        searches = [
            [
                repeated(server, [c.search(f"gears {turn} {n}") for n in range(CALLS)])
                for c, server in running
            ]
            for turn in range(turns)
        ]
        return {
            "New page, mean CPU, ms": by_server(mean, cpu),
            "New page, median wait, ms": by_server(median, waits),
            "Cached page, CPU, ms": by_server(mean, cached),
            "Search, CPU, ms": by_server(mean, searches),
            "Start to tool list, s": by_server(median, starts),
            "Memory after the run, MB": [server.family.megabytes() for _, server in running],
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a data set with html/*.html.gz")
    parser.add_argument("--count", type=int, help="pages to read; all by default")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    parser.add_argument("--peer", nargs="+", help="the command that starts mcp-searxng")
    parser.add_argument("--build", action="append", default=[], help="another `searchwell`")
    parser.add_argument("--turns", type=int, default=10, help="of 500 calls each")
    options = parser.parse_args()
    pages = load_pages(options.folder, options.count)
    with loopback_web(pages) as web, tempfile.TemporaryDirectory() as folder:
        contenders = {"Searchwell": ours(web, folder)}
        if options.peer:
            contenders["mcp-searxng"] = peer(web, options.peer)
        for number, program in enumerate(options.build, 1):
            contenders[f"build {number}"] = ours(web, Path(folder, str(number)), program)
        urls = [f"{web.url}/page/{number}" for number in range(len(pages))]
        rows = measure(contenders.values(), urls, options.turns)
    print(f"{'':28}" + "".join(f"{name:>14}" for name in contenders))
    for label, values in rows.items():
        ratios = "".join(f"{values[0] / other:8.2f} times" for other in values[1:])
        print(f"{label:28}" + "".join(f"{value:14.2f}" for value in values) + ratios)
    if options.chart:
        chart = bars([*contenders][:2], {label: values[:2] for label, values in rows.items()})
        options.chart.write_text(chart, encoding="utf-8")


if __name__ == "__main__":
    main()
