"""Waits for the restarts that Reloader and Wave make for a release, and tells them from other people's edits."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta

from release_observer.client.session.connection import Connection
from release_observer.configuration.changes import Change
from release_observer.configuration.reach import Restart
from release_observer.configuration.restarters import asks_wave, restart_stamps, restarter_of
from release_observer.configuration.users import User, key_of
from release_observer.documents import Json
from release_observer.kube.client import ApiError
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.stamps import stamp_writer

# Both controllers answer within a second or two, unless they are electing a leader.
PATIENCE_SECONDS = 30
# They write once for each changed object, so the first stamp may not be the last.
_QUIET = timedelta(seconds=2)
_POLL_SECONDS = 0.25


class Reloads:
    """The restarts in one namespace. `released` has the release's workloads there, as the command left them."""

    def __init__(
        self, connection: Connection, changes: Sequence[Change], released: Mapping[tuple[str, str], Json]
    ) -> None:
        self._connection, self._released = connection, released
        self._changes = [change for change in changes if change.effective]
        self._patience = PATIENCE_SECONDS
        # Each workload that has been restarted since the command last saw it, as (it is now, it was then).
        self.restarted: list[tuple[Json, Json]] = []

    async def follow(self, users: Sequence[User], patience: int | None) -> list[User]:
        """The workloads, once each restart has come or is overdue."""
        self._patience = min(patience or PATIENCE_SECONDS, PATIENCE_SECONDS)
        late = [str(user) for user in users if self._is_awaited(user)]
        if late:
            self._connection.listener.step(f"Waiting up to {self._patience}s for the restart of {', '.join(late)}")
        users = await asyncio.gather(*map(self._settled, users))
        for user in users:
            before = self._last_seen(user) if self._is_affected(user) else None
            if before and _is_restart(before, user):
                self.restarted.append((user.holder, before.holder))
        return users

    def restart_for(self, user: User, change: Change) -> Restart | None:
        """What came of the restart that this change called for, if it called for one or got one."""
        controller = restarter_of(user, change)
        before = change.effective[-1].users.get(user.key) if change.effective and user.serves else None
        if before is None or not (controller or user.uses_of(change.source)):
            return None
        if stamps := restart_stamps(user.template) - restart_stamps(before.template):
            return Restart(controller or stamp_writer(min(stamps)[0]), came=True)
        return Restart(controller, came=False, waited_seconds=self._patience) if controller else None

    def _is_awaited(self, user: User) -> bool:
        since = self._connection.now() - timedelta(seconds=self._patience)
        recent = (change for change in self._changes if change.effective[-1].time > since)
        return any((restart := self.restart_for(user, change)) and not restart.came for change in recent)

    def _may_be_restarted(self, user: User) -> bool:
        """Wave also stamps a template that is new to it, or that names other objects than before."""
        written = asks_wave(user) and key_of(user.holder) in self._released
        return user.serves and (written or any(restarter_of(user, change) for change in self._changes))

    def _is_affected(self, user: User) -> bool:
        return self._may_be_restarted(user) or (
            user.serves and any(user.uses_of(each.source) for each in self._changes)
        )

    async def _settled(self, user: User) -> User:
        if not self._may_be_restarted(user):
            return user
        now, holder = self._connection.now, user.holder
        path = KINDS[holder["kind"]].resource.path(holder["metadata"]["namespace"], holder["metadata"]["name"])
        quiet, limit = now() + _QUIET, now() + timedelta(seconds=self._patience) + _QUIET
        while now() < limit and (now() < quiet or self._is_awaited(user)):
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(ApiError):
                if (body := await self._connection.client.find(path)) is None:
                    break
                earlier, user = user, User(body if user.key == key_of(body) else user.body, body)
                if restart_stamps(user.template) != restart_stamps(earlier.template):
                    quiet = now() + _QUIET
        return user

    def _last_seen(self, user: User) -> User | None:
        """As the command left the workload or, if it is no member, as it was before the first change."""
        if body := self._released.get(key_of(user.holder)):
            return User(user.body, body)
        first = min((change.writes[0] for change in self._changes), key=lambda write: write.time, default=None)
        return first.users.get(user.key) if first else None


def _is_restart(before: User, after: User) -> bool:
    """Whether the two controllers' stamps are all that differs. Any other edit is someone else's release."""
    old, new = before.template, after.template
    same = before.holder["metadata"]["uid"] == after.holder["metadata"]["uid"] and old.unstamped == new.unstamped
    return same and old.stamps != new.stamps and old.stamps - restart_stamps(old) == new.stamps - restart_stamps(new)
