"""The Ed25519 key that signs replies."""

import base64
import hashlib

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from searchwell.settings import Settings


class SigningKey:
    def __init__(self, private: Ed25519PrivateKey) -> None:
        self._private = private
        raw = private.public_key().public_bytes_raw()
        self.public = base64.b64encode(raw).decode()
        self.fingerprint = hashlib.sha256(raw).hexdigest()[:16]

    @classmethod
    def generate(cls) -> "SigningKey":
        return cls(Ed25519PrivateKey.generate())

    def sign(self, message: bytes) -> str:
        return base64.b64encode(self._private.sign(message)).decode()


def signing_key(settings: Settings) -> SigningKey:
    return SigningKey.generate()
