"""Pages cut from a site's llms-full.txt."""

from searchwell.read.parts import Parts
from searchwell.read.source import Source
from searchwell.read.sources.llms.shelf import Shelf
from searchwell.read.sources.llms.source import LlmsFull


def build(parts: Parts) -> Source:
    shelf = Shelf(parts.settings.cache_dir, parts.settings.page_ttl)
    return parts.closing(LlmsFull(parts.egress, parts.extractor, shelf, parts.records))
