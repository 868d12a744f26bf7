"""The operator's SearXNG instances, or those of its predecessor searx."""

from searchwell.search.searxng.failover import Searxng

__all__ = ["Searxng"]
