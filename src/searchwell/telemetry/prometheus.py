"""Events as Prometheus series, under the names that mcp-searxng-relay's dashboards expect."""

import asyncio
from collections.abc import Callable
from typing import get_args

import prometheus_client as prometheus

from searchwell import urls
from searchwell.document import Kind
from searchwell.telemetry.observe import Event, Sink

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MAX_DOMAINS = 512

_OVERFLOW = "__overflow__"
_COUNTERS = {
    "searches": "Search calls.",
    "search_errors": "Search calls that failed.",
    "metadata": "Metadata calls.",
    "metadata_errors": "Metadata calls that failed.",
    "fetches": "Read calls.",
    "fetch_errors": "Read calls that failed.",
    "cache_hits": "Pages served from the cache.",
    "cache_misses": "Pages that the cache did not hold.",
    "cache_force_refresh": "Reads that passed over the cache.",
    "rate_limit_rejections": "Requests refused by the rate limit.",
    "busy_rejections": "Calls answered as busy.",
}
_CALLS = {
    "search": ("searches", "search_errors"),
    "fetch": ("fetches", "fetch_errors"),
    "metadata": ("metadata", "metadata_errors"),
}
_CACHE = {"hit": "cache_hits", "refresh": "cache_force_refresh"}


class Metrics(Sink):
    def __init__(self, *, sessions: Callable[[], int], calls: Callable[[], int]) -> None:
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self._registry)
        self._counters = {name: self._counter(name, text) for name, text in _COUNTERS.items()}
        self._by_type = self._counter("fetches_by_type", "Pages extracted, by type.", "type")
        self._by_domain = self._counter(
            "fetches_by_domain", "Reads that went past the cache, by host.", "domain", "outcome"
        )
        self._domains: set[str] = set()
        # A series that starts at zero lets `rate` see its first event.
        for kind in get_args(Kind):
            self._by_type.labels(kind)
        self._begin_domain(_OVERFLOW)
        for name, text, read in (
            ("active_sessions", "Open MCP sessions.", sessions),
            ("active_calls", "Tool calls under way.", calls),
            ("tasks", "Tasks on the event loop.", lambda: len(asyncio.all_tasks())),
        ):
            prometheus.Gauge(f"mcp_{name}", text, registry=self._registry).set_function(read)

    def render(self) -> bytes:
        return prometheus.generate_latest(self._registry)

    def rate_limited(self) -> None:
        self._counters["rate_limit_rejections"].inc()

    def finished(self, event: Event) -> None:
        fields, failed = event.fields, "error" in event.fields
        if event.name == "tool" and fields["tool_kind"] in _CALLS:
            calls, errors = _CALLS[fields["tool_kind"]]
            self._counters[calls].inc()
            if failed:
                self._counters[errors].inc()
            if fields.get("error_type") == "Busy":
                self._counters["busy_rejections"].inc()
        elif event.name == "cache" and fields["namespace"] == "fetch" and not failed:
            self._counters[_CACHE.get(fields["outcome"], "cache_misses")].inc()
        elif event.name == "extract" and not failed:
            self._by_type.labels(fields["kind"]).inc()
        elif event.name == "read" and (failed or fields["source"] != "cache"):
            self._by_domain.labels(
                self._domain(fields["url"]), "error" if failed else "success"
            ).inc()

    def _counter(self, name: str, text: str, *labels: str) -> prometheus.Counter:
        return prometheus.Counter(f"mcp_{name}_total", text, labels, registry=self._registry)

    def _domain(self, address: str) -> str:
        url = urls.try_parse(address)
        if url and url.host not in self._domains and len(self._domains) < MAX_DOMAINS:
            self._domains.add(url.host)
            self._begin_domain(url.host)
        return url.host if url and url.host in self._domains else _OVERFLOW

    def _begin_domain(self, domain: str) -> None:
        for outcome in ("success", "error"):
            self._by_domain.labels(domain, outcome)
