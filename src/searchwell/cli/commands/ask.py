from dataclasses import replace
from typing import Any

import click

from searchwell.cli.querying import query, query_options
from searchwell.research.researcher import Research
from searchwell.text import one_line
from searchwell.tools import listing, pages
from searchwell.tools.core import Core
from searchwell.tools.research import AskArguments, ask
from searchwell.tools.tool import Answer, Tool


@click.command()
@query_options
@click.option("--pages", "fetch_count", type=int, help="Results to read: 1 to 5; 3 by default.")
@click.option("--max-chars", type=int, help="Characters from each page; 1200, or 4000 for Ollama.")
def command(**options: Any) -> None:
    """Search, then print the passages that answer, or a summary with Ollama."""
    query(_for_people, **options)


def _for_people(core: Core) -> Tool[AskArguments]:
    """A person wants the passages first, and cannot call the tools that an agent is told of."""
    tool = ask(core)

    async def handle(arguments: AskArguments) -> Answer:
        answer = await tool.handler(arguments)
        done: Research = answer.value
        if done.summary or not done.readings:
            return answer
        notes = listing.remarks(done.findings)
        notes += (f"[could not read {s.url}: {one_line(s.reason, 400)}]" for s in done.skipped)
        if core.researcher.ollama:
            notes.append(f"[no summary: {done.no_summary_because}]")
        return replace(answer, text=pages.joined(_passages(done), notes))

    return replace(tool, handler=handle)


def _passages(done: Research) -> str:
    parts = []
    for reading in done.readings:
        extent = "" if reading.whole else " (best passages)"
        text = f"--- {reading.title}{extent} ---\nURL: {reading.url}\n\n{reading.text}"
        parts.append(pages.joined(text, pages.notices(reading.notes)))
    return "\n\n".join(parts)
