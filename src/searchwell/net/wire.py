"""What both kinds of client share: trust, bounded bodies, and names for failures."""

import io
import ssl
from functools import cache
from typing import NamedTuple

import httpx2

from searchwell.errors import BadSetting, Unreadable

REDIRECTS = (301, 302, 303, 307, 308)
TRUST_ADVICE = (
    "If a proxy inspects TLS, add its CA to the system's trust store or set SSL_CERT_FILE."
)


class Limit(NamedTuple):
    bytes: int
    setting: str  # what the operator would raise

    def exceeded(self) -> Unreadable:
        return Unreadable(
            f"The file is over the limit of {self.bytes:,} bytes. Use a smaller source, "
            f"or ask the operator to raise {self.setting}."
        )


@cache
def tls_context() -> ssl.SSLContext:
    """The system's trust store, or SSL_CERT_FILE. Loading it is slow, so it is done once."""
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise BadSetting(
            f"SSL_CERT_FILE cannot be loaded: {error}. Point it at a PEM file of certificates."
        ) from error


async def read_body(response: httpx2.Response, max_bytes: int) -> bytes | None:
    """The decompressed body, or None as soon as it is known to be over `max_bytes`."""
    declared = response.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > max_bytes:
        return None
    body = io.BytesIO()  # one block goes back to the system; a list of chunks would not
    async for chunk in response.aiter_bytes():
        if body.tell() + len(chunk) > max_bytes:
            return None
        body.write(chunk)
    return body.getvalue()


def is_untrusted_certificate(error: BaseException) -> bool:
    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    return cause is not None or "CERTIFICATE_VERIFY_FAILED" in str(error)
