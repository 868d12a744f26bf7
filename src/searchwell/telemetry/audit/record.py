"""One line of the trail. What is hashed and signed is the line itself, up to its signature."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from searchwell.keys import PublicKey, SigningKey

FORMAT = 1
MAX_LINE_CHARS = 2_000_000  # well above what the bounds on a record's fields allow
_CONTEXT = f"SearchwellAudit/v{FORMAT}\0".encode()  # no fence signature can pass for a record's
_START = f'{{"v":{FORMAT},"seq":'
_LINE = re.compile(
    rf"(?P<body>{re.escape(_START)}(?P<seq>[0-9]{{1,18}}),"
    r'"prev":"(?P<prev>[0-9a-f]{64})","key":"(?P<key>[0-9a-f]{16})",'
    r'(?P<first>"first":true,)?[ -~]*),"sig":"(?P<sig>[A-Za-z0-9+/=]{88})"\}'
)


class Head(NamedTuple):
    """A record's number and hash, which vouch for every record before it."""

    seq: int = 0
    hash: str = "0" * 64

    def __str__(self) -> str:
        return f"{self.seq}:{self.hash}"

    @classmethod
    def parse(cls, text: str) -> "Head | None":
        found = re.fullmatch("([0-9]{1,18}):([0-9a-f]{64})", text.strip())
        return cls(int(found[1]), found[2]) if found else None


class Record(NamedTuple):
    head: Head
    follows: Head
    first: bool  # of its file
    key: str
    body: bytes
    signature: str

    @classmethod
    def parse(cls, line: str) -> "Record | None":
        if not (found := _LINE.fullmatch(line.strip())):
            return None
        body, seq = found["body"].encode(), int(found["seq"])
        head, follows = _head(seq, body), Head(seq - 1, found["prev"])
        return cls(head, follows, bool(found["first"]), found["key"], body, found["sig"])

    def signed_by(self, key: PublicKey) -> bool:
        return key.signed(_CONTEXT + self.body, self.signature)


def seal(
    fields: Mapping[str, Any], follows: Head, key: SigningKey, *, first: bool
) -> tuple[bytes, Head]:
    """The next line, and the head after it. It is ASCII, so saving it again changes nothing."""
    seq = follows.seq + 1
    chain = {"v": FORMAT, "seq": seq, "prev": follows.hash, "key": key.fingerprint}
    whole = {**chain, **({"first": True} if first else {}), **fields}
    body = json.dumps(whole, separators=(",", ":")).removesuffix("}").encode()
    return body + f',"sig":"{key.sign(_CONTEXT + body)}"}}\n'.encode(), _head(seq, body)


def is_torn(line: str) -> bool:
    """Whether this is the start of a record whose writer was stopped."""
    begun = bool(line) and _START.startswith(line[: len(_START)])
    return begun and not line.endswith("\n") and not Record.parse(line)


def _head(seq: int, body: bytes) -> Head:
    return Head(seq, hashlib.sha256(body).hexdigest())
