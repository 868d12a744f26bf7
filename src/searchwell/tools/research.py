"""The tools that search and then read."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from searchwell.research.gathering import Skipped
from searchwell.research.researcher import Research
from searchwell.research.summary import Reading, Summary
from searchwell.text import counted, one_line
from searchwell.tools import listing, pages
from searchwell.tools.arguments import MAX_READ_CHARS, up_to
from searchwell.tools.core import Core
from searchwell.tools.search import QueryArguments, fitted
from searchwell.tools.tool import Answer, Tool

_SPARE_RESULTS = 2  # to stand in for those that cannot be read
_PAGE_CHARS, _PAGE_CHARS_FOR_PEOPLE = 4000, 1200
_REASON_CHARS = 400


class FetchArguments(QueryArguments):
    fetch_count: Annotated[int, up_to(3, default=1)] = Field(1, description="Pages to read, 1-3")
    max_chars: Annotated[int, up_to(MAX_READ_CHARS, default=8000)] = 8000


class SummarizeArguments(QueryArguments):
    fetch_count: Annotated[int, up_to(5, default=3)] = Field(3, description="Pages to read, 1-5")


class AskArguments(SummarizeArguments):
    max_chars: Annotated[int, up_to(MAX_READ_CHARS, default=0)] = 0


def search_and_fetch(core: Core) -> Tool[FetchArguments]:
    async def handle(arguments: FetchArguments) -> Answer:
        request = arguments.request(5)
        done = await core.researcher.research(
            request, wanted=arguments.fetch_count, max_chars=arguments.max_chars
        )
        text = "\n\n".join([listing.numbered(done.findings), *_pages(done)])
        return core.search_answer(text, request, done.findings, done)

    return Tool(
        "search_and_fetch",
        "Search and read",
        "Search the web and read the best results, as the passages that answer the query. "
        "Start here to answer a question.",
        fitted(FetchArguments, core),
        handle,
        "search",
    )


def search_and_summarize(core: Core) -> Tool[SummarizeArguments]:
    return Tool(
        "search_and_summarize",
        "Search and summarise",
        "Search, read several results, and summarise them with checked citations. Slower.",
        fitted(SummarizeArguments, core),
        lambda arguments: _summarise(core, arguments, _PAGE_CHARS),
        "search",
        seconds=core.summary_seconds,
    )


def ask(core: Core) -> Tool[AskArguments]:
    """The command line's form. A person wants less to read than a model does."""
    usual = _PAGE_CHARS if core.researcher.ollama else _PAGE_CHARS_FOR_PEOPLE
    return Tool(
        "ask",
        "",
        "",
        fitted(AskArguments, core),
        lambda arguments: _summarise(core, arguments, arguments.max_chars or usual),
        "search",
        seconds=core.summary_seconds,
    )


async def _summarise(core: Core, arguments: SummarizeArguments, page_chars: int) -> Answer:
    wanted = arguments.fetch_count
    request = arguments.request(wanted + _SPARE_RESULTS)
    done = await core.researcher.summarise(request, wanted=wanted, page_chars=page_chars)
    return core.search_answer(_summarised(done), request, done.findings, done)


def _summarised(done: Research) -> str:
    if done.summary:
        return _with_summary(done, done.summary)
    tried = [entry.number for entry in done.readings] + [entry.number for entry in done.skipped]
    listed = replace(done.findings, results=done.findings.results[: max(tried, default=0)])
    parts = [listing.numbered(listed), *_pages(done)]
    if done.no_summary_because:
        parts.append(f"[no summary, so these are the best passages: {done.no_summary_because}]")
    return "\n\n".join(parts)


def _with_summary(done: Research, summary: Summary) -> str:
    cites = [
        "\n".join([f"  - {c.title}", f"    URL: {c.url}", *(f"     - {f}" for f in c.key_facts)])
        for c in summary.citations
    ]
    notes = list(done.findings.notes)
    # No list stands above a summary, so a number would name nothing.
    notes += (
        f"[could not fetch {s.url}: {one_line(s.reason, _REASON_CHARS)}]" for s in done.skipped
    )
    notes += (f"[note on {r.url}: {note}]" for r in done.readings for note in r.notes)
    if summary.dropped_sources or summary.dropped_facts:
        notes.append(
            f"[dropped {counted(summary.dropped_sources, 'citation')} of a source that was not "
            f"read and {counted(summary.dropped_facts, 'unsupported fact')}; the summary may "
            "still repeat them]"
        )
    return "\n\n".join(["## Summary", summary.text, "## Sources", *cites, *notes])


def _pages(done: Research) -> list[str]:
    parts = {reading.number: _page(reading) for reading in done.readings}
    parts |= {skipped.number: _skipped(skipped) for skipped in done.skipped}
    return [parts[number] for number in sorted(parts)]


def _page(reading: Reading) -> str:
    notices = pages.notices(reading.notes)
    if not reading.whole:
        notices.append(pages.passages_notice(reading.total_chars, f"fetch_url on {reading.url}"))
    return pages.joined(f"--- Full content: {reading.title} ---\n{reading.text}", notices)


def _skipped(skipped: Skipped) -> str:
    reason = one_line(skipped.reason, _REASON_CHARS)
    return f"--- Could not fetch result {skipped.number}: {reason} ---"
