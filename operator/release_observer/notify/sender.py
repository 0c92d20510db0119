"""One target's backlog, sent in order. Each target has its own, so that none waits for another."""

import asyncio
import logging
import time
import urllib.request
from collections.abc import Callable, Iterable
from email.utils import mktime_tz, parsedate_tz

import aiohttp
from prometheus_client import CollectorRegistry, Counter, Gauge

from release_observer import __version__
from release_observer.errors import ExplainedError
from release_observer.notify.formats import request_for
from release_observer.notify.ledger import Ledger
from release_observer.notify.messages import Message
from release_observer.notify.targets import Target, TargetError, is_near

log = logging.getLogger(__name__)

MAX_BACKLOG = 1000
_ANSWER_SECONDS = 15
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 60, 3600
# Slack's limit, and what GitHub asks of those who create things.
_SECONDS_BETWEEN = {"slack": 1, "github": 1}
# The fault is in this one message, and the next may pass.
_REJECTIONS = (400, 413, 415, 422)


class SendError(ExplainedError):
    """It quotes neither the URL nor the answer, since either can hold a secret."""

    def __init__(self, problem: str, status: int = 0, wait: float = 0) -> None:
        super().__init__(problem)
        self.status = status
        self.wait = wait


def new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        headers={"User-Agent": f"release-observer/{__version__}"},
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=_ANSWER_SECONDS),
    )


async def send(session: aiohttp.ClientSession, target: Target, message: Message, cluster: str) -> None:
    try:
        url, headers, body = request_for(target, message, cluster)
        direct = is_near(url.host or "") or urllib.request.proxy_bypass(url.host or "")
        proxy = None if direct else urllib.request.getproxies().get("https")
        async with session.post(url, data=body, headers=headers, allow_redirects=False, proxy=proxy) as response:
            if not 200 <= response.status < 300:
                raise SendError(f"it answered {response.status}", response.status, _wait_asked(response))
    except TargetError as error:
        raise SendError(str(error)) from None
    except TimeoutError:
        raise SendError(f"it did not answer within {_ANSWER_SECONDS} s") from None
    except (aiohttp.ClientError, ValueError) as error:
        raise SendError(f"it cannot be reached ({type(error).__name__})") from None


def _wait_asked(response: aiohttp.ClientResponse) -> float:
    headers = response.headers
    after, reset = headers.get("Retry-After", ""), headers.get("X-RateLimit-Reset", "")
    if after.isdecimal():
        return float(after)
    if date := parsedate_tz(after):
        return mktime_tz(date) - time.time()
    return float(reset) - time.time() if headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal() else 0


class SenderMetrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.sent = Counter("relobs_notify_sent_total", "Messages that a target took.", ["target"], registry=registry)
        self.errors = Counter("relobs_notify_errors_total", "Tries that failed.", ["target"], registry=registry)
        self.dropped = Counter(
            "relobs_notify_dropped_total", "Messages given up on.", ["target", "cause"], registry=registry
        )
        self.backlog = Gauge("relobs_notify_backlog", "Messages that wait to be sent.", ["target"], registry=registry)
        self.ready = Gauge(
            "relobs_notify_ready", "1 if it can watch the cluster and keep its ledger.", registry=registry
        )


class Sender:
    def __init__(
        self, target: Target, ledger: Ledger, cluster: str, metrics: SenderMetrics, on_told: Callable[[], None]
    ) -> None:
        self.target = target
        self._ledger = ledger
        self._cluster = cluster
        self._on_told = on_told
        # By ID. A message stays here when its record moves on or is deleted.
        self._backlog: dict[str, Message] = {}
        self._offered = asyncio.Event()
        # Held from a request until its success is noted.
        self.sending = asyncio.Lock()
        self._sent, self._errors = metrics.sent.labels(target.name), metrics.errors.labels(target.name)
        self._dropped = {
            cause: metrics.dropped.labels(target.name, cause) for cause in ("rejected", "overflow", "expired")
        }
        metrics.backlog.labels(target.name).set_function(lambda: len(self._backlog))

    def offer(self, messages: Iterable[Message]) -> None:
        """Takes all that is due, in order, whether it has been told or not."""
        for message in filter(self.target.takes, messages):
            if message.id in self._backlog:
                continue
            if self._ledger.is_told(message):
                if self._ledger.cover(message):
                    self._on_told()
            # What is still to be sent can make news of a repeat.
            elif not self._is_repeat(message) or self._bears_on(message):
                self._backlog[message.id] = message
                self._offered.set()
        while len(self._backlog) > MAX_BACKLOG:
            self._drop(next(iter(self._backlog.values())), "overflow", f"over {MAX_BACKLOG} messages wait")

    async def run(self, session: aiohttp.ClientSession) -> None:
        delay, problem = _FIRST_RETRY_SECONDS, None
        while True:
            message = await self._next()
            try:
                async with self.sending:
                    await send(session, self.target, message, self._cluster)
                    self._finish(message)
            except SendError as error:
                self._errors.inc()
                if error.status == 410:
                    log.error(
                        "%s is gone for good, it says: nothing more is sent to it until a restart", self.target.name
                    )
                    await asyncio.Event().wait()
                # A forge answers 404 for one repository or commit, and the others must not wait for it.
                if error.status in _REJECTIONS or (error.status == 404 and self.target.repositories):
                    self._drop(message, "rejected", str(error))
                    continue
                if str(error) != problem:
                    log.warning("cannot send to %s, and will try again: %s", self.target.name, error)
                await asyncio.sleep(min(max(delay, error.wait), _LONGEST_PAUSE_SECONDS))
                delay, problem = min(2 * delay, _LONGEST_RETRY_SECONDS), str(error)
            else:
                self._sent.inc()
                log.info("told %s: %s", self.target.name, _described(message), extra={"fields": {"id": message.id}})
                delay, problem = _FIRST_RETRY_SECONDS, None
                await asyncio.sleep(_SECONDS_BETWEEN.get(self.target.kind, 0))

    async def _next(self) -> Message:
        """The oldest that is still news, now that those before it have been told."""
        while True:
            self._offered.clear()
            for message in list(self._backlog.values()):
                if message.event.time.timestamp() < self._ledger.since:
                    self._drop(message, "expired", "it is too old")
                elif self._ledger.is_told(message) or self._is_repeat(message):
                    del self._backlog[message.id]
                elif self.target.outcomes and message.outcome not in self.target.outcomes:
                    self._finish(message)
                else:
                    return message
            await self._offered.wait()

    def _is_repeat(self, message: Message) -> bool:
        """A commit needs its status even if it changed nothing."""
        return not self.target.repositories and self._ledger.is_repeat(message)

    def _bears_on(self, message: Message) -> bool:
        subjects = set(message.subjects)
        waiting = (each for each in self._backlog.values() if each.namespace == message.namespace)
        last = next((each for each in reversed(list(waiting)) if subjects.intersection(each.subjects)), None)
        return last is not None and last.order < message.order and last.outcome.good != message.outcome.good

    def _finish(self, message: Message) -> None:
        self._backlog.pop(message.id, None)
        self._ledger.note(message)
        self._on_told()

    def _drop(self, message: Message, cause: str, why: str) -> None:
        log.error("not telling %s that %s: %s", self.target.name, _described(message), why)
        self._dropped[cause].inc()
        self._finish(message)


def _described(message: Message) -> str:
    return f"{message.kind} {message.namespace}/{message.event.name} {message.outcome}"
