"""The course of `run`: the command behind the proxy, then its remaining records and its sets."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from release_observer.api.release_set import ReleaseSet, SubmissionResult
from release_observer.api.spec import Target
from release_observer.client.release.maker import RecordMaker
from release_observer.client.run.process import run_command
from release_observer.client.run.proxy import RecordingProxy
from release_observer.client.run.recorder import Recorder, Recording
from release_observer.client.session.connection import Connection
from release_observer.client.session.interruptions import interruption_deferred
from release_observer.client.session.sets import require_free_name, submission_result
from release_observer.drafting.builder import fresh_name
from release_observer.drafting.options import RecordOptions

_BYPASSED = (
    "the command sent nothing through the recording proxy: it must take its cluster from $KUBECONFIG,"
    " so pass --kubeconfig and --context to relobs and not to it"
)
_NO_MEMBER = "the command neither wrote a workload or Job nor fetched one by name, apart from any that --skip names"


@dataclass(frozen=True)
class RecordedRun:
    recording: Recording
    submission: SubmissionResult
    sets: Sequence[ReleaseSet]
    # The signal that asked this process to stop while the command ran.
    interruption: int | None


async def record_command(
    connection: Connection,
    command: Sequence[str],
    options: RecordOptions,
    *,
    skipped: Collection[Target],
    stdout_to_stderr: bool,
) -> RecordedRun:
    """`options.record_name` names the set."""
    tool = Path(command[0]).name
    name = options.record_name or fresh_name(re.sub(r"[^a-z0-9]+", "-", tool.lower()).strip("-") or "run")
    if options.record_name:
        await require_free_name(connection, connection.namespace, name)
    flags = replace(options, record_name=None)
    maker = await RecordMaker.start(connection, flags, "run", set_name=name, tool=tool)
    recorder = Recorder(maker, skipped)
    # While the command runs, signals are its own. After that, the first one waits for the records and the sets.
    with interruption_deferred(connection.listener):
        async with RecordingProxy(connection.client, recorder) as proxy:
            end = await run_command(command, proxy.kubeconfig(connection.namespace), stdout_to_stderr=stdout_to_stderr)
        recording = await recorder.finish(command_failed=end.exit_code != 0)
        submission = submission_result(end.exit_code, recording.unrecorded, recording.refusal)
        sets = await maker.make_sets(recording.records, submission)
    if not proxy.used:
        recording.remarks.append(_BYPASSED)
    elif not (recording.records or recording.unrecorded or recording.refusal):
        recording.remarks.append(_NO_MEMBER)
    return RecordedRun(recording, submission, sets, end.interruption)
