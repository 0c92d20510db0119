"""Leader election on a Lease.

No two clocks are ever compared. A standby takes the Lease once it has seen it unchanged for the Lease's duration.
The leader counts its shorter validity from before it sent each renewal, so it has stopped by then.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client
from release_observer.kube.resources import LEASES

_log = logging.getLogger(__name__)

_Term = tuple[str | None, str | None, int | None]


def _monotonic() -> float:
    # Linux's ordinary monotonic clock stands still while the machine is suspended, and a standby's would not.
    boot_clock = getattr(time, "CLOCK_BOOTTIME", None)
    return time.monotonic() if boot_clock is None else time.clock_gettime(boot_clock)


class Elector:
    """Competes for one Lease. `identity` must be unique to this process. `on_change` must not block."""

    def __init__(
        self,
        client: Client,
        namespace: str,
        name: str,
        identity: str,
        on_change: Callable[[bool], None],
        *,
        duration_seconds: int = 15,
        validity_seconds: float = 10.0,
        renew_seconds: float = 2.0,
        retry_seconds: float = 1.0,
        request_seconds: float = 4.0,
        clock: Callable[[], float] = _monotonic,
    ) -> None:
        if not 0 < renew_seconds < validity_seconds < duration_seconds:
            raise ValueError("the timing must satisfy 0 < renew_seconds < validity_seconds < duration_seconds")
        self._client = client
        self._namespace = namespace
        self._name = name
        self._identity = identity
        self._on_change = on_change
        self._duration_seconds = duration_seconds
        self._validity_seconds = validity_seconds
        self._renew_seconds = renew_seconds
        self._retry_seconds = retry_seconds
        self._request_seconds = request_seconds
        self._clock = clock

        self.last_error: str | None = None
        self._lease: Json | None = None
        self._last_term: _Term | None = None
        self._term_seen_at = 0.0
        self._valid_until = float("-inf")
        self._announced = False
        self._expiry_timer: asyncio.TimerHandle | None = None
        self._ever_claimed = False

    @property
    def is_leader(self) -> bool:
        """Read from the clock, not from a flag, so that it is right in a process that has just been thawed."""
        return self._clock() < self._valid_until

    async def run(self) -> None:
        """Compete until cancelled, then hand the Lease back. Only a fault in the set-up raises."""
        try:
            await self._attempt(first=True)
            while True:
                steady = self.is_leader and self.last_error is None
                await asyncio.sleep(self._renew_seconds if steady else self._retry_seconds)
                await self._attempt(first=False)
        finally:
            self._lead_until(float("-inf"))
            await self._release()

    async def _attempt(self, *, first: bool) -> None:
        try:
            await self._compete()
        except ExplainedError as error:
            if first and isinstance(error, ApiError) and error.code in (403, 404, 422):
                raise ExplainedError(self._explain(error)) from error
            problem = self._explain(error)
            if problem != self.last_error:
                _log.warning("%s", problem)
            self.last_error = problem
        else:
            self.last_error = None

    async def _compete(self) -> None:
        if self.is_leader and await self._claim(self._lease):
            return
        lease = await self._read()
        if not self._held_by_us(lease):
            self._lead_until(float("-inf"))
        if self._held_by_us(lease) or self._is_free():
            await self._claim(lease)

    async def _read(self) -> Json | None:
        lease = await self._client.find(self._path, timeout=self._request_seconds)
        term = _term(lease) if lease else None
        if term != self._last_term:
            self._last_term, self._term_seen_at = term, self._clock()
        # A deleted Lease is not a released one: its holder may still lead, so its time must run out as usual.
        self._lease = lease or self._lease
        return lease

    def _is_free(self) -> bool:
        if self._lease is None or self._held_by_us(self._lease):
            return True
        holder, _, duration = _term(self._lease)
        return not holder or self._clock() >= self._term_seen_at + (duration or self._duration_seconds)

    def _held_by_us(self, lease: Json | None) -> bool:
        return lease is not None and _term(lease)[0] == self._identity

    async def _claim(self, lease: Json | None) -> bool:
        """Take or renew the Lease, as last read. False if it has been changed or deleted since."""
        started = self._clock()
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = dict(lease.get("spec", {})) if lease else {}
        if not self._held_by_us(lease):
            spec |= {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", 0) + 1 if lease else 0}
        spec |= {"holderIdentity": self._identity, "leaseDurationSeconds": self._duration_seconds, "renewTime": now}
        self._ever_claimed = True
        try:
            self._lease = await self._write(lease, spec)
        except ApiError as error:
            if error.code == 409 or (error.code == 404 and lease is not None):
                return False
            raise
        self._lead_until(started + self._validity_seconds)
        return True

    async def _write(self, lease: Json | None, spec: Json) -> Json:
        if lease is None:
            method, path = "POST", LEASES.path(self._namespace)
            lease = {"apiVersion": LEASES.api_version, "kind": LEASES.kind, "metadata": {"name": self._name}}
        else:
            method, path = "PUT", self._path
        return await self._client.request(method, path, body={**lease, "spec": spec}, timeout=self._request_seconds)

    async def _release(self) -> None:
        if not self._ever_claimed:
            return
        # If this fails, the Lease runs out by itself.
        with contextlib.suppress(ExplainedError, TimeoutError):
            async with asyncio.timeout(self._request_seconds):
                # Read afresh, and again on a conflict: a cancelled renewal may still have arrived.
                while (lease := await self._read()) and self._held_by_us(lease):
                    try:
                        await self._write(lease, {**lease["spec"], "holderIdentity": ""})
                        return
                    except ApiError as error:
                        if error.code != 409:
                            raise

    def _lead_until(self, deadline: float) -> None:
        # A renewal can be answered before the timer has reported that the last one ran out.
        self._announce()
        self._valid_until = deadline
        self._announce()

    def _announce(self) -> None:
        if self._expiry_timer:
            self._expiry_timer.cancel()
        remaining = self._valid_until - self._clock()
        leading = remaining > 0
        if leading:
            self._expiry_timer = asyncio.get_running_loop().call_later(remaining, self._announce)
        if leading != self._announced:
            self._announced = leading
            self._on_change(leading)

    def _explain(self, error: ExplainedError) -> str:
        remedies = {
            403: "grant get, create and update on leases there, or choose another --lease-namespace",
            404: "create the namespace, or choose another --lease-namespace",
            422: "choose another --lease-name",
        }
        remedy = remedies.get(error.code) if isinstance(error, ApiError) else None
        return f"cannot use the Lease {self._namespace}/{self._name}: {error}" + (f"; {remedy}" if remedy else "")

    @property
    def _path(self) -> str:
        return LEASES.path(self._namespace, self._name)


def _term(lease: Json) -> _Term:
    """Holder, renewal time and duration. Not the resourceVersion: an edited label must not prolong a dead holder."""
    spec = lease.get("spec", {})
    return spec.get("holderIdentity"), spec.get("renewTime"), spec.get("leaseDurationSeconds")
