"""What each target has been told, kept in a ConfigMap."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta

import msgspec

from release_observer.errors import ExplainedError
from release_observer.kube.client import MERGE_PATCH, ApiError, Client
from release_observer.kube.resources import Resource
from release_observer.notify.messages import Message, key_of

log = logging.getLogger(__name__)

# How far back it catches up.
MEMORY = timedelta(days=3)
_CONFIG_MAPS = Resource("", "v1", "configmaps", "ConfigMap")
# For all targets together. Each takes 30 bytes of a ConfigMap's MiB.
_MAX_KEYS = 30_000
_RETRY_SECONDS = 1


class Ledger(msgspec.Struct):
    """One target's. Times are Unix seconds, by the API server's clock."""

    # A digest of what the target is routed. With other routes it starts afresh, or it would announce a backlog.
    routes: str
    # What happened earlier is never sent.
    since: int
    told: dict[str, int] = {}
    # When a workload or object was last said to be in trouble or, if negative, out of it again.
    trouble: dict[str, int] = {}

    def is_told(self, message: Message) -> bool:
        if message.id in self.told or message.event.time.timestamp() < self.since:
            return True
        return bool(message.unless) and all(any(key in self.told for key in group) for group in message.unless)

    def is_repeat(self, message: Message) -> bool:
        """Whether a release that changed nothing only confirms the last word on its subjects."""
        marks = [self.trouble.get(key, 0) for key in _subject_keys(message)]
        if not message.unchanged:
            return False
        outdated = any(abs(mark) > message.event.time.timestamp() for mark in marks)
        return outdated or message.outcome.good != any(mark > 0 for mark in marks)

    def cover(self, message: Message) -> bool:
        """Notes the message as told, and says whether that is new."""
        time = int(message.event.time.timestamp())
        new = [key for key in (message.id, *message.covers) if key not in self.told] if time >= self.since else []
        self.told.update(dict.fromkeys(new, time))
        return bool(new)

    def note(self, message: Message) -> None:
        """Notes it as the last word on its subjects, too."""
        self.cover(message)
        time = int(message.event.time.timestamp())
        for key in _subject_keys(message, () if message.outcome.good else message.blamed):
            if not message.outcome.good or key in self.trouble:
                self.trouble[key] = -time if message.outcome.good else time

    def forget(self, now: datetime, room: int) -> None:
        """What is forgotten lies before `since`, and so is never sent again."""
        times = sorted([*self.told.values(), *map(abs, self.trouble.values())], reverse=True)
        self.since = max(self.since, int((now - MEMORY).timestamp()), *(time + 1 for time in times[room : room + 1]))
        self.told = {key: time for key, time in self.told.items() if time >= self.since}
        self.trouble = {key: time for key, time in self.trouble.items() if abs(time) >= self.since}


def _subject_keys(message: Message, only: Sequence[str] = ()) -> list[str]:
    return [key_of(message.namespace, subject) for subject in only or message.subjects or (message.event.name,)]


class LedgerStore:
    """The ConfigMap. It is written behind the sends, so an API server that is down delays no message."""

    def __init__(self, client: Client, namespace: str, name: str, clock: Callable[[], datetime]) -> None:
        self._client = client
        self._namespace = namespace
        self._name = name
        self._clock = clock
        self.ledgers: dict[str, Ledger] = {}
        self.problem: str | None = None
        self._unsaved: set[str] = set()
        self._changed = asyncio.Event()

    async def load(self, names: Iterable[str]) -> None:
        """Reads those targets' ledgers, and has those of targets that are long gone removed."""
        while True:
            try:
                body = await self._client.find(_CONFIG_MAPS.path(self._namespace, self._name))
                break
            except ApiError as error:
                self._fail(error, lasting=not error.transient)
                await asyncio.sleep(_RETRY_SECONDS)
        for name, text in ((body or {}).get("data") or {}).items():
            try:
                ledger = msgspec.json.decode(text, type=Ledger)
            except ValueError:
                log.warning("ignoring %s in ConfigMap %s, which is no ledger", name, self._name)
                continue
            if name in names:
                self.ledgers[name] = ledger
            elif ledger.since < (self._clock() - 2 * MEMORY).timestamp():
                self.changed(name)

    def changed(self, name: str) -> None:
        self._unsaved.add(name)
        self._changed.set()

    async def keep_saving(self) -> None:
        while True:
            await self._changed.wait()
            try:
                await self.save()
            except ApiError as error:
                self._fail(error, lasting=False)
                await asyncio.sleep(_RETRY_SECONDS)

    async def save(self) -> None:
        names, self._unsaved = self._unsaved, set()
        self._changed.clear()
        data: dict[str, str | None] = dict.fromkeys(names)
        for name in names & self.ledgers.keys():
            self.ledgers[name].forget(self._clock(), _MAX_KEYS // len(self.ledgers))
            data[name] = msgspec.json.encode(self.ledgers[name]).decode()
        try:
            await self._write(data)
        except BaseException:
            for name in names:
                self.changed(name)
            raise
        self.problem = None

    def explain(self, error: ApiError) -> str:
        remedy = "; grant get, create and patch on configmaps there, or choose another --state-namespace"
        problem = f"cannot keep what was sent in ConfigMap {self._namespace}/{self._name}: {error}"
        return problem + (remedy if error.code in (403, 404) else "")

    async def _write(self, data: dict[str, str | None]) -> None:
        path = _CONFIG_MAPS.path(self._namespace, self._name)
        try:
            await self._client.request("PATCH", path, body={"data": data}, content_type=MERGE_PATCH)
        except ApiError as error:
            if error.code != 404:
                raise
            whole = {name: msgspec.json.encode(ledger).decode() for name, ledger in self.ledgers.items()}
            body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": self._name}, "data": whole}
            await self._client.request("POST", _CONFIG_MAPS.path(self._namespace), body=body)

    def _fail(self, error: ApiError, *, lasting: bool) -> None:
        problem = self.explain(error)
        if lasting:
            raise ExplainedError(problem) from error
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem
