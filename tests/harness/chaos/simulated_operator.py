"""The whole operator on virtual time, with its watches fed from the modelled cluster."""

import asyncio
import contextlib
import contextvars
import itertools
import logging
from collections import defaultdict
from unittest import mock

from release_observer.controller import app
from release_observer.history.retention import Retention
from tests.harness.chaos.virtual_time import VirtualLoop, product_on_virtual_time, unix_time

_OPTIONS = app.Options(namespaces=(), host=None, port=0, lease=None, retention=Retention())

_process = contextvars.ContextVar("the tasks of one run of the operator", default=None)


class SimulatedOperator:
    def __init__(self, api, client, random_for, note):
        self.crashes = []
        self._api, self._client, self._random_for, self._note = api, client, random_for, note
        self._feeds = {}
        self._tasks = []

    @property
    def running(self):
        return bool(self._tasks)

    def host(self, story):
        """Runs a coroutine function on virtual time, in which the operator may be started and killed."""
        with (
            product_on_virtual_time(),
            mock.patch.object(app, "Watches", self._new_watches),
            mock.patch.object(app, "check_access", mock.AsyncMock()),
            mock.patch.object(app, "serve", lambda *_, **__: contextlib.nullcontext()),
            mock.patch.object(app, "gc_tuning"),
            mock.patch.object(logging.getLogger("release_observer"), "handlers", [_Complaints(self.crashes)]),
            mock.patch.object(logging.getLogger("release_observer"), "propagate", False),
            asyncio.Runner(loop_factory=VirtualLoop) as runner,
        ):
            runner.get_loop().set_task_factory(_new_task)
            return runner.run(story())

    def start(self):
        self._note("the operator starts")
        context = contextvars.copy_context()
        context.run(_process.set, self._tasks)
        task = context.run(asyncio.create_task, app.Operator(self._client, _OPTIONS).run())
        task.add_done_callback(lambda task: task.cancelled() or self.crashes.append(repr(task.exception())))

    def kill(self):
        for task in self._tasks:
            task.cancel()
        self._tasks = []

    def interrupt_watch(self, kind, seconds, *, lose):
        self._feeds[kind].interrupt(seconds, lose=lose)

    def _new_watches(self, _client, informers, on_listed):
        self._feeds = {each.resource.kind: _Feed(self._api, each, self._random_for("watch")) for each in informers}
        return _Watches(list(self._feeds.values()), on_listed)


class _Feed:
    """One kind's list and watch. While it is interrupted, the operator is not told so."""

    def __init__(self, api, informer, random):
        self.informer = informer
        self._api, self._random = api, random
        self._waiting, self._arrived = [], asyncio.Event()
        self._silent_until, self._expired = 0.0, False
        api.listen([informer.resource.kind], self._receive)

    def interrupt(self, seconds, *, lose):
        self._silent_until, self._expired = unix_time() + seconds, self._expired or lose
        self._arrived.set()

    async def run(self, on_listed):
        while True:
            self.informer.begin_list()
            await self._lag()
            self._waiting, self._expired = [], False
            items, version = self._api.items(self.informer.resource.kind), self._api.version
            await self._lag()
            self.informer.add_listed(items, version)
            self.informer.end_list()
            on_listed()
            while await self._await_events():
                self._deliver()

    async def _await_events(self):
        await self._arrived.wait()
        await self._lag()
        await asyncio.sleep(self._silent_until - unix_time())
        self._arrived.clear()
        return not self._expired

    def _deliver(self):
        """Kopf has a worker for each object, so in a burst the objects take turns."""
        by_object = defaultdict(list)
        for event in self._waiting:
            by_object[event.body["metadata"]["uid"]].append(event)
        self._waiting = []
        for turn in itertools.zip_longest(*by_object.values()):
            for event in filter(None, turn):
                self.informer.receive("DELETED" if event.deleted else "MODIFIED", event.body)

    def _receive(self, event):
        self._waiting.append(event)
        self._arrived.set()

    async def _lag(self):
        await asyncio.sleep(self._random.choice((0.001, 0.005, 0.02, 0.1)))


class _Watches:
    def __init__(self, feeds, on_listed):
        self.all, self._on_listed = feeds, on_listed

    @property
    def listed(self):
        return all(feed.informer.listed for feed in self.all)

    def troubles(self):
        return [] if self.listed else ["listing"]

    def stuck(self):
        return []

    async def run(self, _after_spawn):
        await asyncio.gather(*(feed.run(lambda: self.listed and self._on_listed()) for feed in self.all))


class _Complaints(logging.Handler):
    """The operator survives its own exceptions and objects that it cannot read, but logs them."""

    def __init__(self, found):
        super().__init__(logging.WARNING)
        self._found = found

    def emit(self, record):
        if record.exc_info or record.getMessage().startswith("ignoring"):
            self._found.append(self.format(record))


def _new_task(loop, coroutine, **options):
    task = asyncio.Task(coroutine, loop=loop, **options)
    if (tasks := _process.get()) is not None:
        tasks.append(task)
    return task
