"""A document's window as text, with the notices that say what else there is."""

from searchwell.models import Document
from searchwell.read.views import Window
from searchwell.tools.tool import Answer


def header(document: Document) -> str:
    return f"Title: {document.title or document.url}\nURL: {document.url}\n\n"


def remarks(document: Document) -> list[str]:
    """What holds for any view of this document."""
    return [f"[note: {note}]" for note in (document.provenance, *document.notes) if note]


def with_notices(document: Document, window: Window, tool: str) -> str:
    shown = f"showing chars {window.start}-{window.end} of {window.total}"
    notices = remarks(document) if window.start == 0 else []
    if window.end < window.total:
        notices.append(
            f"[content truncated — {shown}; call {tool} again with start_index={window.end} "
            "to continue]"
        )
    elif window.start:
        notices.append(f"[{shown} — end of content]")
    if window.end == window.total and document.capped_at:
        notices.append(cap_notice(document.capped_at))
    if not window.total:
        notices.append("[note: the document is empty]")
    return "\n\n".join(filter(None, [window.text, "\n".join(notices)]))


def cap_notice(cap: int) -> str:
    return (
        f"[note: the source document was longer than the server's extraction cap ({cap} chars); "
        "the rest was not kept. The operator can raise MAX_EXTRACTED_CHARS]"
    )


def window_answer(text: str, source: str, window: Window) -> Answer:
    facts = {"start_index": window.start, "end_index": window.end, "total_chars": window.total}
    return Answer(text, source, facts={"kind": "text", **facts})


def image_answer(document: Document) -> Answer:
    return Answer("", image=document.image, value=document, facts={"kind": "image"})
