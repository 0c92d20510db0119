"""The export of every release, at a size that no test cluster holds."""

import asyncio
import tracemalloc
from types import SimpleNamespace

from release_observer.client.fleet.audit import release_rows
from tests.harness.metrics_source import record
from tests.harness.namespace import merged


def export(workloads):
    """The number of rows, and the peak of Python's memory. SQLite's own cache has a fixed size."""

    async def pages(*_, **__):
        for revision in range(1, 5):
            for first in range(0, workloads, 50):
                step = f"{revision} Succeeded"
                bodies = (
                    record(f"r{revision}-{n}", step, revision=revision, target=f"w{n}")
                    for n in range(first, first + 50)
                )
                yield {"items": [merged(body, {"metadata": {"resourceVersion": "1"}}) for body in bodies]}

    async def count():
        client = SimpleNamespace(pages=pages, credentials=SimpleNamespace(context=SimpleNamespace(name="prod")))
        async with release_rows(SimpleNamespace(client=client), None, lambda _: True) as rows:
            return sum(1 for _ in rows)

    tracemalloc.start()
    try:
        return asyncio.run(count()), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_the_rows():
    export(50)
    (few, small), (many, large) = export(100), export(800)
    assert (few, many) == (400, 3200)
    assert large < 1.5 * small
