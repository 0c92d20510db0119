"""Compression for texts that are too short to compress alone, and so much alike that one serves as the dictionary."""

import zlib
from collections.abc import Iterator, MutableMapping
from functools import lru_cache
from typing import Any

import msgspec

from release_observer.documents import Json

# Raw deflate with an 8 KiB window: larger tables take longer to set up than a text takes to compress.
# The next level takes twice as long, for little gain.
_LEVEL, _WINDOW_BITS, _MEMORY_LEVEL = 3, -13, 5


def as_dictionary(text: bytes) -> bytes:
    return text[: 2**-_WINDOW_BITS // 2]


def pack(text: bytes, dictionary: bytes) -> bytes:
    deflate = _primed(dictionary).copy()
    packed: bytes = deflate.compress(text) + deflate.flush()
    return packed


def unpack(packed: bytes, dictionary: bytes) -> bytes:
    return zlib.decompressobj(_WINDOW_BITS, dictionary).decompress(packed)


@lru_cache(maxsize=8)
def _primed(dictionary: bytes) -> Any:
    return zlib.compressobj(_LEVEL, wbits=_WINDOW_BITS, memLevel=_MEMORY_LEVEL, zdict=dictionary)


class PackedBodies(MutableMapping[str, Json]):
    """Objects of one kind, in a twentieth of the memory. What it hands out must not be changed."""

    def __init__(self) -> None:
        self._packed: dict[str, bytes] = {}
        self._dictionary = b""

    def __getitem__(self, name: str) -> Json:
        return _body(self._packed[name], self._dictionary)

    def __setitem__(self, name: str, body: Json) -> None:
        text = msgspec.json.encode(body)
        self._dictionary = self._dictionary or as_dictionary(text)
        self._packed[name] = pack(text, self._dictionary)

    def __delitem__(self, name: str) -> None:
        del self._packed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)


# Each look at a set asks for the same objects, several times. Each takes about 5 KB.
@lru_cache(maxsize=1024)
def _body(packed: bytes, dictionary: bytes) -> Json:
    body: Json = msgspec.json.decode(unpack(packed, dictionary))
    return body
