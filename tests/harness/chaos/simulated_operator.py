"""The whole operator on virtual time, with its watches fed from the modelled cluster."""

import asyncio
import contextlib
import contextvars
import logging
import traceback
from unittest import mock

from release_observer.controller import app, watches
from release_observer.drafting import builder
from release_observer.history.retention import Retention
from release_observer.kube.tasks import race
from tests.harness.chaos.virtual_time import VirtualLoop

_OPTIONS = app.Options(namespaces=(), host=None, port=0, lease=None, retention=Retention())

_process = contextvars.ContextVar("the tasks of one run of the operator", default=None)


class SimulatedOperator:
    def __init__(self, api, client, random_for, note):
        self.crashes = []
        self._client, self._note = client, note
        self._tasks, self._names = [], random_for("the names of records")

    @property
    def running(self):
        return bool(self._tasks)

    def host(self, story):
        """Runs a coroutine function on virtual time, in which the operator may be started and killed."""
        with (
            mock.patch.object(watches, "run_with_kopf", _run_without_kopf),
            mock.patch.object(app, "check_access", mock.AsyncMock()),
            mock.patch.object(app, "serve", lambda *_, **__: contextlib.nullcontext()),
            mock.patch.object(app, "memory_tuning"),
            mock.patch.object(builder, "secrets", self._names),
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
        task.add_done_callback(lambda task: task.cancelled() or self.crashes.append(_traceback(task.exception())))

    def kill(self):
        for task in self._tasks:
            task.cancel()
        self._tasks = []

    def interrupt_watch(self, kind, seconds, *, lose):
        self._client.interrupt_watch(kind, seconds, lose=lose)


async def _run_without_kopf(_client, watches, _after_spawn):
    await race(*(watch.run() for watch in watches))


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


def _traceback(error):
    return "".join(traceback.format_exception(error))
