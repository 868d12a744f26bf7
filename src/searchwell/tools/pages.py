"""A document as text, with the notices that say what else there is."""

from collections.abc import Iterable

from searchwell.document import Document
from searchwell.read.views import Window
from searchwell.research.summary import Reading
from searchwell.tools.fence import Part
from searchwell.tools.tool import Answer


def header(document: Document) -> str:
    return f"Title: {document.title or document.url}\nURL: {document.url}\n{age(document)}\n"


def age(page: Document | Reading) -> str:
    """A line for a copy from the cache."""
    return f"Fetched: {page.fetched}\n" if page.cached else ""


def age_as_json(document: Document) -> dict[str, str | None]:
    return {"fetched": document.fetched} if document.cached else {}


def notices(remarks: Iterable[str]) -> list[str]:
    return [f"[note: {remark}]" for remark in remarks]


def joined(text: str, notices: Iterable[str]) -> str:
    return "\n\n".join(filter(None, [text, "\n".join(notices)]))


def with_notices(document: Document, window: Window, tool: str) -> str:
    shown = f"showing chars {window.start}-{window.end} of {window.total}"
    lines = []
    if window.end < window.total:
        lines.append(
            f"[content truncated — {shown}; call {tool} again with start_index={window.end} "
            "to continue]"
        )
    elif window.start:
        lines.append(f"[{shown} — end of content]")
    lines += notices(document.remarks(at_end=window.end == window.total))
    return joined(window.text, lines + left_out_notice(document))


def left_out_notice(document: Document, remedy: str = 'fetch_url with view="full"') -> list[str]:
    said = f"about {document.left_out} chars of prose outside the main text were left out"
    return notices([f"{said}; {remedy} shows the whole page"] if document.left_out else [])


def passages_notice(total: int, call: str) -> str:
    return f"[best passages of {total} chars; call {call} with a start_index to read on from one]"


def facts(window: Window) -> dict[str, object]:
    """What a read's log line says."""
    shown = {"start_index": window.start, "end_index": window.end, "total_chars": window.total}
    return {"kind": "text", **shown}


def window_answer(text: str, source: str, window: Window) -> Answer:
    return Answer([Part(text, source)], facts=facts(window))


def image_answer(document: Document) -> Answer:
    return Answer(image=document.image, facts={"kind": "image"})
