"""Identity by content."""

import hashlib
from typing import Any

import msgspec

_canonical = msgspec.json.Encoder(order="sorted")


def digest(value: Any) -> str:
    """A hash that is the same for the same content, in any key order, on any machine."""
    return digest_bytes(_canonical.encode(value))


def digest_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
