"""What crosses the pipe: two lengths, a JSON head and raw bytes.

Never pickle: a worker has parsed hostile input, so its answer is only data.
"""

import json
import struct
from dataclasses import dataclass

from searchwell import packing
from searchwell.document import Document
from searchwell.errors import Unreadable
from searchwell.models import Payload

LENGTHS = struct.Struct("!QQ")
Message = tuple[bytes, bytes]


@dataclass(frozen=True, slots=True)
class Job:
    payload: Payload
    max_chars: int
    limits: dict[str, tuple[int, str]]  # for each kind: bytes, and what to say past them
    markdown: str = ""  # a source's own rendering of the payload
    title: str = ""  # for when the payload has none


def pack_job(job: Job) -> Message:
    payload = job.payload
    head = [payload.url, payload.content_type, job.max_chars, job.limits, job.markdown, job.title]
    return json.dumps(head).encode(), payload.body


def unpack_job(head: bytes, body: bytes) -> Job:
    url, content_type, *rest = json.loads(head)
    return Job(Payload(url, body, content_type), *rest)


def pack_document(document: Document) -> Message:
    return b"", packing.pack(document)


def pack_error(error: Unreadable) -> Message:
    return json.dumps([str(error), error.quote]).encode(), b""


def unpack_answer(head: bytes, body: bytes) -> Document:
    if head:
        message, quote = json.loads(head)
        raise Unreadable(message, quote=quote)
    return packing.unpack(body)
