"""Python's garbage collector, tuned for a large cache that lives long."""

import gc

# Parsed JSON is freed by reference counts, and the default of 700 spends much of a list on looking through it.
_ALLOCATIONS_WHILE_LISTING = 100_000
# Kopf leaves reference cycles behind at every event.
_ALLOCATIONS_WHILE_WATCHING = 5_000


def prepare_for_lists() -> None:
    gc.set_threshold(_ALLOCATIONS_WHILE_LISTING)


def prepare_for_events() -> None:
    """Sets the cache aside: a full collection would walk all of it, and stall a verdict for a fifth of a second."""
    gc.collect()
    gc.freeze()
    # Full collections are spaced by how many objects survived the last one, and that count must not include the cache.
    gc.collect()
    gc.set_threshold(_ALLOCATIONS_WHILE_WATCHING)
