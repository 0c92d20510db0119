"""How far a change has come with one workload."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from release_observer.api.configuration import RESTART_LATER_ANNOTATION, Reach
from release_observer.configuration.changes import Change, runs_of
from release_observer.configuration.contents import Contents
from release_observer.configuration.users import User, annotations_of
from release_observer.configuration.uses import uses_of
from release_observer.documents import Json
from release_observer.workloads.objects import parse_time


@dataclass(frozen=True, slots=True)
class Restart:
    """What became of the restart that a controller was to make."""

    controller: str
    came: bool
    waited_seconds: int = 0


@dataclass(frozen=True, slots=True)
class Finding:
    user: User
    reach: Reach
    # The keys that it lacks or has old values of, or the reason why nothing is known.
    details: Sequence[str] = ()
    restart: Restart | None = None


def is_concerned(user: User, change: Change) -> bool:
    return bool(user.uses_of(change.source) and (change.effective or change.unfinished_for(user.key)))


def reach_of(
    change: Change, user: User, pods: Sequence[Json] | None, contents: Contents, restart: Restart | None = None
) -> Finding | None:
    """None if the workload reads no changed key. `pods` are those that will stay, or None if they may not be read."""
    keys, uses = change.keys_for(user.key), user.uses_of(change.source)
    if change.content is None or change.unreadable:
        return Finding(user, Reach.UNKNOWN, [f"you may not read {change.source}"])
    gone = not change.content.exists
    if lacks := [each for use in uses if gone or keys & use.named_keys for each in use.lacks(change.content)]:
        return Finding(user, Reach.MISSING, list(dict.fromkeys(lacks)))
    if not any(use.keys_read(keys, contents) for use in uses):
        return Finding(user, Reach.RESTARTED, restart=restart) if restart and restart.came else None
    if pods is None:
        return Finding(user, Reach.UNKNOWN, [f"you may not read the Pods of {user}"])

    missed = [each for pod in pods for each in _missed(change, user, pod, contents)]
    old = sorted({key for key, at_start in missed if at_start})
    if old and _restarts_in_place(user, change):
        return Finding(user, Reach.UNKNOWN, [f"{user} is restarting its Pods in place, which is not followed"])
    if old:
        later = annotations_of(user.body).get(RESTART_LATER_ANNOTATION, "").strip().lower() == "true"
        return Finding(user, Reach.RESTART_LATER if later else Reach.NOT_LOADED, old, restart)
    if missed:
        return Finding(user, Reach.IN_VOLUME, sorted({key for key, _ in missed}), restart)
    if change.was_immutable and not gone and user.serves:
        why = f"{change.source} was immutable, so a node that has cached it can give new Pods the old values"
        return Finding(user, Reach.UNKNOWN, [why])
    return Finding(user, Reach.RESTARTED if restart and restart.came else Reach.LOADED, restart=restart)


def _missed(change: Change, user: User, pod: Json, contents: Contents) -> Iterator[tuple[str, bool]]:
    """(key, whether only a new start brings it) for each key that changed after a container of the Pod read it."""
    uses = [use for use in uses_of(pod["spec"]) if use.source == change.source]
    content = change.content
    # The kubelet leaves a volume's files alone if it has stopped watching their object.
    frozen = change.was_immutable or bool(content and content.immutable and not change.effective)
    for run, started in runs_of(pod):
        for use in (use for use in uses if use.container == run.container):
            if not use.optional and change.had_to_await(started):
                continue
            at_start = use.at_start or frozen
            keys = change.missed_now(run, started)
            keys |= change.missed_earlier(user.key, run, started) if at_start else frozenset()
            yield from ((key, at_start) for key in use.keys_read(keys, contents))


def _restarts_in_place(user: User, change: Change) -> bool:
    """An Argo Rollout is restarted by a time in its spec, and gets no new template."""
    asked = parse_time(user.body["spec"].get("restartAt"))
    return bool(asked and change.effective and asked >= change.effective[-1].time.replace(microsecond=0))
