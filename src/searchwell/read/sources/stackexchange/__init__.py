"""Questions and their answers from Stack Exchange's API, since its sites turn robots away."""

from searchwell.read.parts import Parts
from searchwell.read.source import Source
from searchwell.read.sources.stackexchange.source import StackExchange


def build(parts: Parts) -> Source:
    return StackExchange(parts)
