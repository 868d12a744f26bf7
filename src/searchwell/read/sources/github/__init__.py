"""Repositories, files, folders, issues and pull requests, from GitHub's API."""

from searchwell.read.parts import Parts
from searchwell.read.source import Source
from searchwell.read.sources.github.source import GitHub


def build(parts: Parts) -> Source:
    return GitHub(parts)
