"""What crosses the pipe: two lengths, a JSON head and raw bytes.

Never pickle: a worker has parsed hostile input, so its answer is only data.
"""

import json
import struct
from dataclasses import dataclass, fields
from typing import Any

from searchwell.document import Document, Image
from searchwell.errors import Unreadable
from searchwell.models import Payload

LENGTHS = struct.Struct("!QQ")
Message = tuple[bytes, bytes]


@dataclass(frozen=True, slots=True)
class Job:
    payload: Payload
    max_chars: int
    limits: dict[str, tuple[int, str]]  # for each kind: bytes, and what to say past them


def pack_job(job: Job) -> Message:
    head = [job.payload.url, job.payload.content_type, job.max_chars, job.limits]
    return json.dumps(head).encode(), job.payload.body


def unpack_job(head: bytes, body: bytes) -> Job:
    url, content_type, max_chars, limits = json.loads(head)
    return Job(Payload(url, body, content_type), max_chars, limits)


def pack_document(document: Document) -> Message:
    head: dict[str, Any] = {each.name: getattr(document, each.name) for each in fields(document)}
    image = document.image
    head |= {"text": "", "image": image and image.mime_type}
    return json.dumps(head).encode(), image.data if image else document.text.encode(errors="ignore")


def pack_error(error: Unreadable) -> Message:
    return json.dumps({"error": str(error), "quote": error.quote}).encode(), b""


def unpack_answer(head: bytes, body: bytes) -> Document:
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in json.loads(head).items()
    }
    if "error" in values:
        raise Unreadable(values["error"], quote=values["quote"])
    if values["image"]:
        values["image"] = Image(values["image"], body)
    else:
        values["text"] = body.decode()
    return Document(**values)
