"""Other wordings of a query, from the chat model."""

import re

from searchwell.call import time_left
from searchwell.errors import Unavailable
from searchwell.services.chat import ChatModel
from searchwell.telemetry.observe import observe
from searchwell.text import one_line

MAX_REWRITES = 3
_SECONDS = 12
_MAX_REWRITE_CHARS = 200
_PROMPT = (
    f"Write {MAX_REWRITES} different web search queries that would find what this one is after. "
    "Keep its language. Reply with the queries alone, one on each line.\n\nQuery: "
)
_THINKING = re.compile(r"\A.*</think>|<think>.*", re.DOTALL)
_LIST_MARK = re.compile(r"^(?:[-*•]|\d[.)])\s+")


async def rewrites(model: ChatModel | None, query: str) -> list[str]:
    if model is None:
        raise Unavailable("OLLAMA_URL is not set.")
    with observe("expand_query"):
        reply = await model.complete(_PROMPT + query, seconds=min(_SECONDS, time_left() / 3))
    lines = (one_line(line) for line in _THINKING.sub("", reply).splitlines())
    distinct = {query.casefold(): query}
    for text in (_LIST_MARK.sub("", line).strip('"`*') for line in lines):
        if 0 < len(text) <= _MAX_REWRITE_CHARS and not text.endswith(":"):
            distinct.setdefault(text.casefold(), text)
    return list(distinct.values())[1 : MAX_REWRITES + 1]
