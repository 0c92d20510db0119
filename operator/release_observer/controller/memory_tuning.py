"""Python's garbage collector and buffers, tuned for a large cache that lives long and for many connections."""

import asyncio.sslproto
import gc

# Parsed JSON is freed by reference counts, and the default of 700 spends much of a list on looking through it.
_ALLOCATIONS_WHILE_LISTING = 500_000
# Kopf leaves reference cycles behind at every event.
_ALLOCATIONS_WHILE_WATCHING = 5_000
# asyncio fills 256 KiB for each TLS connection, and every watch of every namespace has a connection of its own.
_TLS_BUFFER_BYTES = 32 * 1024


def prepare_for_lists() -> None:
    gc.set_threshold(_ALLOCATIONS_WHILE_LISTING)
    asyncio.sslproto.SSLProtocol.max_size = _TLS_BUFFER_BYTES


def prepare_for_events() -> None:
    """Sets the cache aside: a full collection would walk all of it, and stall a verdict for a fifth of a second."""
    gc.collect()
    gc.freeze()
    # Full collections are spaced by how many objects survived the last one, and that count must not include the cache.
    gc.collect()
    gc.set_threshold(_ALLOCATIONS_WHILE_WATCHING)
