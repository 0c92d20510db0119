"""What a failing container last wrote. It is read live with the user's rights, to be shown and never stored."""

import asyncio
import re
from contextlib import suppress

from release_observer.api.phases import BlockerKind
from release_observer.api.record import Record
from release_observer.client.session import words
from release_observer.client.session.connection import Connection
from release_observer.client.session.live_workload import workload_key
from release_observer.documents import Json, dig
from release_observer.kube.client import ApiError, Client
from release_observer.kube.reads import read_snapshot
from release_observer.kube.resources import PODS
from release_observer.text import clean, redact
from release_observer.workloads.node_clock import container_statuses
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Snapshot

_LINES = 10
_LINE_CHARS = 300
_CONTAINERS = 2
_PATIENCE_SECONDS = 3
# More is read than is shown, so that a credential of many lines is known by its first.
_TAIL = {"tailLines": "100", "limitBytes": str(1 << 20)}
# These blockers are named after their container.
_OF_A_CONTAINER = (BlockerKind.CRASH_LOOP, BlockerKind.OUT_OF_MEMORY, BlockerKind.PROBE, BlockerKind.UNKNOWN)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# The kubelet keeps the end of a long message, which can begin in the middle of a key.
_END_OF_A_KEY = re.compile(r"\A.*-----END [A-Z ]{0,32}PRIVATE KEY[A-Z ]{0,8}-----", re.S)
# The kubelet answers this, as if it were the log, about a container that it has removed.
_REMOVED = "unable to retrieve container logs"


async def last_output(connection: Connection, record: Record, snapshot: Snapshot | None = None) -> list[str]:
    """For each failing container of the record's release: a heading, its last lines and its termination message.

    Empty if there is no such container, or if it cannot be read in a few seconds. `snapshot` spares a read.
    """
    client, lines = connection.client, []
    with suppress(ApiError, TimeoutError):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            snapshot = snapshot or await read_snapshot(client, workload_key(record))
            for container, pod in list(_failing(record, snapshot).items())[:_CONTAINERS] if snapshot else ():
                # By a list, which is the right that a snapshot needs too.
                named = {"fieldSelector": f"metadata.name={pod.name}"}
                for body in await client.items(PODS.path(record.metadata.namespace), named):
                    for status in container_statuses(body.get("status", {})):
                        if (body["metadata"]["uid"], status["name"]) == (pod.uid, container):
                            lines += await _output_of(client, body, status)
    return lines


def _failing(record: Record, snapshot: Snapshot) -> dict[str, Pod]:
    """By container, its worst Pod. Only the record's own revision counts: a StatefulSet reuses its Pods' names."""
    binding = record.status.binding
    named = [each.name for each in words.telling_blockers(record) if each.kind in _OF_A_CONTAINER and each.name]
    failing: dict[str, Pod] = {}
    for pod in sorted((*snapshot.pods, *snapshot.old_pods), key=lambda pod: (pod.restarts, pod.created), reverse=True):
        if binding and (revision := snapshot.revision_of(pod)) and revision.uid == binding.revision_uid:
            troubled = pod.trouble.containers if pod.trouble else ()
            ailing = [each.name for each in troubled if each.name in named or (each.exits and not each.ready)]
            # Between two crashes, a Pod can look well.
            for container in ailing or (named if pod.restarts else ()):
                failing.setdefault(container, pod)
    return failing


async def _output_of(client: Client, pod: Json, status: Json) -> list[str]:
    ended, earlier = dig(status, "state", "terminated"), dig(status, "lastState", "terminated")
    metadata, log = pod["metadata"], ""
    params = _TAIL | {"container": status["name"], "previous": "true" if earlier and not ended else "false"}
    # Without the right to read logs there is still the termination message.
    with suppress(ApiError):
        path = PODS.path(metadata["namespace"], metadata["name"], "log")
        answer = await client.request(
            "GET", path, params=params, timeout=_PATIENCE_SECONDS - 1, accept="*/*", parse=_as_text
        )
        log = "" if answer["text"].startswith(_REMOVED) else answer["text"]
    lines = shown_lines(log)
    # With FallbackToLogsOnError the message is the log again.
    message = [text for text in shown_lines(dig(ended or earlier, "message") or "") if text not in lines]
    shown = [*(f"| {text}" for text in lines), *(f"termination message: {text}" for text in message)]
    return [f"last output of {status['name']} in Pod/{metadata['name']}:", *shown] if shown else []


def _as_text(content: bytes) -> Json:
    return {"text": content.decode(errors="replace")}


def shown_lines(text: str) -> list[str]:
    """The last few lines that have something on them, redacted and capped."""
    lines = filter(str.strip, _END_OF_A_KEY.sub("[redacted]", redact(_COLOUR.sub("", text))).splitlines())
    return [clean(line, _LINE_CHARS) for line in list(lines)[-_LINES:]]
