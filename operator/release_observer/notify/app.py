"""The notifier's parts, wired together."""

import asyncio
import contextlib
import functools
import logging
import secrets
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from prometheus_client import generate_latest

from release_observer import __version__
from release_observer.api.base import whole_second
from release_observer.api.spec import Source
from release_observer.controller.server import serve
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client
from release_observer.kube.credentials import Credentials
from release_observer.kube.discovery import installation_problem
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.shapes import projected_shape
from release_observer.kube.tasks import cancel, race
from release_observer.notify.formats import request_for
from release_observer.notify.ledger import Ledger, LedgerStore
from release_observer.notify.messages import Message, key_of
from release_observer.notify.news import News
from release_observer.notify.outcomes import Event, Outcome
from release_observer.notify.sender import Sender, SenderMetrics, SendError, new_session, send
from release_observer.notify.targets import Target, TargetError

log = logging.getLogger(__name__)

# A rollout writes its record many times in a row.
_GATHER_SECONDS = 0.05
_STOP_SECONDS = 10


@dataclass(frozen=True, kw_only=True)
class Options:
    targets: Sequence[Target]
    # Empty for the whole cluster.
    namespaces: Sequence[str]
    cluster: str
    # The namespace and the name of the ledger's ConfigMap.
    state: tuple[str, str]
    listen: tuple[str | None, int] | None


def sample(target: Target, commit: str | None) -> Message:
    event = Event(whole_second(datetime.now(UTC)), "Succeeded", "RolledOut", None, "relobs notify --test", "sample")
    return Message(
        id=secrets.token_hex(8),
        outcome=Outcome.SUCCEEDED,
        event=event,
        namespace="relobs-test",
        kind="ReleaseObservation",
        subjects=("Deployment/sample",),
        attempts=(),
        source=Source(commit=commit, repository=next(iter(target.repositories), None)),
        due=event.time,
    )


def check_targets(targets: Sequence[Target]) -> None:
    """Fails now for a target that could never be sent anything."""
    for target in targets:
        try:
            request_for(target, sample(target, "0" * 40), "")
        except TargetError as error:
            raise TargetError(f"{target.name}: {error}") from None


async def send_samples(targets: Sequence[Target], cluster: str, commit: str | None) -> list[str | None]:
    """For each target, what went wrong."""

    async def try_one(target: Target) -> str | None:
        message = sample(target, commit)
        if target.repositories and not target.repository_of(message):
            return f"a status needs a commit: pass --commit with a whole one of {target.repositories[0]}"
        try:
            await send(session, target, message, cluster)
        except SendError as error:
            return str(error)
        return None

    async with new_session() as session:
        return await asyncio.gather(*map(try_one, targets))


async def run_notifier(credentials: Credentials, options: Options) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with Client(credentials) as client:
        await _Notifier(client, options).run(stop)
    log.info("stopped")


class _Notifier:
    def __init__(self, client: Client, options: Options) -> None:
        self._client = client
        self._options = options
        self._news = News()
        self._store = LedgerStore(client, *options.state, client.now)
        self._senders: list[Sender] = []
        self._metrics = SenderMetrics()
        self._metrics.ready.set_function(lambda: not self._troubles())
        scopes: Sequence[str | None] = [*options.namespaces] or [None]
        self._watches = [
            ListWatch(
                client,
                resource,
                namespace,
                handler,
                shape=projected_shape(resource),
                persistent=True,
                on_problem=functools.partial(_log_problem, resource.plural),
                on_listed=self._news.changed.set,
            )
            for namespace in scopes
            for resource, handler in self._news.handlers().items()
        ]

    async def run(self, stop: asyncio.Event) -> None:
        async with contextlib.AsyncExitStack() as stack:
            if listen := self._options.listen:
                await stack.enter_async_context(
                    serve(*listen, health=list, readiness=self._troubles, metrics=self._scrape)
                )
            tasks = [asyncio.create_task(self._work()), asyncio.create_task(stop.wait())]
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            # A send that is cut short, or not saved, would be repeated after the restart.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_STOP_SECONDS):
                    await asyncio.gather(*(sender.sending.acquire() for sender in self._senders))
            await cancel(*tasks)
            if self._senders:
                with contextlib.suppress(ApiError, TimeoutError):
                    async with asyncio.timeout(_STOP_SECONDS):
                        await self._store.save()
        for task in ended:
            task.result()

    async def _work(self) -> None:
        await self._store.load([target.name for target in self._options.targets])
        if problem := await installation_problem(self._client):
            raise ExplainedError(problem)
        await race(self._tell(), *(watch.run() for watch in self._watches))

    async def _tell(self) -> None:
        await self._listed()
        await self._start_senders()
        names = ", ".join(target.name for target in self._options.targets)
        log.info("release-observer %s notifies %s", __version__, names)
        async with new_session() as session:
            await race(self._follow(), self._store.keep_saving(), *(each.run(session) for each in self._senders))

    async def _start_senders(self) -> None:
        """A target without a ledger gets one in which all that has happened is told."""
        ledgers, fresh = self._store.ledgers, []
        for target in self._options.targets:
            routes = key_of(*target.routes, *self._options.namespaces)
            if target.name not in ledgers or ledgers[target.name].routes != routes:
                ledgers[target.name] = Ledger(routes, since=int(self._client.now().timestamp()) - 1)
                fresh.append(ledgers[target.name])
            self._store.changed(target.name)
        first = [message for messages in self._news.look(self._since(), self._client.now) for message in messages]
        for ledger in fresh:
            for message in first:
                ledger.cover(message)
        try:
            await self._store.save()
        except ApiError as error:
            if not error.transient:
                raise ExplainedError(self._store.explain(error)) from error
        for target in self._options.targets:
            saving = functools.partial(self._store.changed, target.name)
            self._senders.append(Sender(target, ledgers[target.name], self._options.cluster, self._metrics, saving))
            self._senders[-1].offer(sorted(first, key=lambda message: message.order))

    async def _follow(self) -> None:
        while True:
            time = self._news.next_look()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout((time - self._client.now()).total_seconds() if time else None):
                    await self._news.changed.wait()
            await asyncio.sleep(_GATHER_SECONDS)
            await self._listed()
            for messages in self._news.look(self._since(), self._client.now):
                for sender in self._senders:
                    sender.offer(messages)

    async def _listed(self) -> None:
        """Half a list could show a record without the set that speaks for it."""
        while waiting := next((watch for watch in self._watches if not watch.listed.is_set()), None):
            await waiting.listed.wait()

    def _since(self) -> datetime:
        return datetime.fromtimestamp(min(ledger.since for ledger in self._store.ledgers.values()), UTC)

    def _troubles(self) -> list[str]:
        troubles = [f"{watch}: {watch.trouble}" for watch in self._watches if watch.trouble]
        return troubles + list(filter(None, [self._store.problem, None if self._senders else "it is starting"]))

    async def _scrape(self) -> bytes:
        return generate_latest(self._metrics.registry)


def _log_problem(plural: str, problem: ExplainedError | None) -> None:
    if problem:
        log.warning("cannot watch %s: %s", plural, problem)
    else:
        log.info("watching %s again", plural)
