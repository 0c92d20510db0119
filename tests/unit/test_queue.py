"""The work queue."""

import asyncio

from release_observer.engine.queue import WorkQueue
from release_observer.workloads.objects import WorkloadKey


def key(text):
    return WorkloadKey(text[0], "Deployment", text)


def filled(names, most_per_namespace=9):
    queue = WorkQueue(most_per_namespace)
    for name in names.split():
        queue.add(key(name))
    return queue


async def take(queue, count):
    return " ".join([(await queue.take()).name for _ in range(count)])


def test_namespaces_take_turns_and_duplicates_merge():
    queue = filled("a1 a2 a1 a3 b1 c1 b2")
    assert len(queue) == 6
    assert asyncio.run(take(queue, 6)) == "a1 b1 c1 a2 b2 a3"


def test_a_key_added_while_it_runs_comes_back_afterwards():
    async def play():
        queue = filled("a1")
        running = await queue.take()
        queue.add(running)
        queue.add(key("b1"))
        assert await take(queue, 1) == "b1"
        assert len(queue) == 0
        queue.done(running)
        assert await take(queue, 1) == "a1"

    asyncio.run(play())


def test_one_namespace_cannot_hold_every_worker():
    async def play():
        queue = filled("a1 a2 a3 a4", most_per_namespace=2)
        await take(queue, 2)
        waiting = asyncio.create_task(take(queue, 2))
        await asyncio.sleep(0)
        queue.add(key("b1"))
        await asyncio.sleep(0)
        queue.done(key("a1"))
        assert await waiting == "b1 a3"

    asyncio.run(play())


def test_a_timer_replaces_the_one_before():
    async def play():
        queue = filled("")
        queue.set_timer(key("a1"), 0)
        queue.set_timer(key("a1"), None)
        queue.set_timer(key("a2"), 3600)
        queue.set_timer(key("a2"), -1)
        assert await take(queue, 1) == "a2"
        assert len(queue) == 0

    asyncio.run(play())


def test_news_that_can_wait_is_merged_and_urgent_news_overtakes_it():
    async def play():
        queue = filled("")
        for name in ("a1", "a2", "a1", "a2"):
            queue.add_soon(key(name))
        assert len(queue) == 0
        queue.add(key("a2"))
        assert await take(queue, 2) == "a2 a1"
        assert len(queue) == 0

    asyncio.run(play())


def test_news_after_a_calm_does_not_wait_and_a_stream_of_it_is_merged(monkeypatch):
    async def play():
        queue, clock = filled(""), [100.0]
        monkeypatch.setattr(asyncio.get_running_loop(), "time", lambda: clock[0])
        for name in ("a1", "a1", "a2", "a3", "a4", "a5", "a6"):
            queue.add_promptly(key(name))
        assert len(queue) == 4
        assert await take(queue, 4) == "a1 a2 a3 a4"
        clock[0] += 0.5
        for name in ("a6", "a7"):
            queue.add_promptly(key(name))
        assert len(queue) == 1
        assert await take(queue, 2) == "a6 a5"

    asyncio.run(play())
