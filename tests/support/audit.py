"""Trails, read and made without a server."""

import json
import uuid


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def call_by(identity, query="gears", **more):
    """The fields of a search's record."""
    return {
        "time": "2026-03-01T09:30:00.000Z",
        "identity": identity,
        "session": "",
        "request_id": str(uuid.uuid4()),
        "tool": "search",
        "arguments": {"query": query},
        "hosts": ["searxng.example"],
        "outcome": "ok",
        "duration_ms": 5,
    } | more
