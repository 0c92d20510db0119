"""Every prefix of the watch events that the real Argo Rollouts controller caused, with the first look at any point."""

import json
import lzma
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import pytest

from release_observer.drafting.builder import pinned_record
from release_observer.drafting.options import RecordOptions
from release_observer.evaluation.verdict import Evidence
from release_observer.workloads.kinds import join, project_revision, project_workload, take_snapshot
from release_observer.workloads.pods import project_pod
from release_observer.workloads.snapshot import Snapshot
from tests.harness.story import Observed
from tests.invariants import conditions

TRACES = Path(__file__).parents[1] / "samples/rollout-traces"

# For each image that was released, in order, the phases that its record goes through besides Progressing.
TRUTH = {
    "abort-then-revert": ["Succeeded", "Paused Failed", "Paused Superseded", "Succeeded"],
    "analysis-at-full-scale": ["Succeeded", "Failed"],
    "analysis-then-retry": ["Succeeded", "Failed"],
    "below-full-size": ["Succeeded", "Succeeded"],
    "blue-green": ["Succeeded", "Paused Succeeded"],
    "blue-green-aborted": ["Succeeded", "Paused Failed"],
    "deadline": ["Succeeded", "Stalled Succeeded", "Failed"],
    "every-default": ["Succeeded"],
    "fewer-replicas": ["Succeeded", ""],
    "first-deploy": ["Succeeded"],
    "inconclusive-analysis": ["Succeeded", "Paused Succeeded"],
    "pauses": ["Succeeded", "Paused Succeeded"],
    "traffic-routing": ["Succeeded", "Paused Succeeded"],
    "workload-ref": ["Succeeded", "Succeeded", "Failed"],
}


@dataclass
class Frame:
    """The cluster after one event. What is true of it is read from the JSON, apart from the product's projections."""

    time: str
    attempt: int
    snapshot: Snapshot
    promoted_and_ready: bool
    aborted: bool


def image_of(pod_spec):
    return pod_spec["containers"][0]["image"]


def replay(name, alter=lambda body: None):
    objects, frames, time, images = {}, [], "", []
    for line in lzma.decompress((TRACES / f"{name}.jsonl.xz").read_bytes()).decode().splitlines():
        event = json.loads(line)
        body = event["object"]
        alter(body)
        time = max(time, *re.findall(r'(?:Time|creationTimestamp)":"([^"]+)"', line))
        objects[body["metadata"]["uid"]] = None if event["type"] == "DELETED" else body
        rollouts, deployments, replica_sets, pods = (
            [each for each in objects.values() if each and each["kind"] == kind]
            for kind in ("Rollout", "Deployment", "ReplicaSet", "Pod")
        )
        if not rollouts or ("workloadRef" in rollouts[0]["spec"] and not deployments):
            continue
        image, status = (
            image_of((deployments or rollouts)[0]["spec"]["template"]["spec"]),
            rollouts[0].get("status", {}),
        )
        images += [] if images[-1:] == [image] else [image]
        hashes = {
            each["metadata"]["labels"].get("rollouts-pod-template-hash", "none")
            for each in replica_sets
            if image_of(each["spec"]["template"]["spec"]) == image
        }
        ready = sum(
            image_of(pod["spec"]) == image
            and "deletionTimestamp" not in pod["metadata"]
            and ("Ready", "True") in [(each["type"], each["status"]) for each in pod["status"].get("conditions", ())]
            for pod in pods
        )
        source = project_workload("Deployment", deployments[0]) if deployments else None
        snapshot = take_snapshot(
            join(project_workload("Rollout", rollouts[0]), source),
            filter(None, map(project_revision, replica_sets)),
            map(project_pod, pods),
            datetime.fromisoformat(time),
        )
        promoted = status.get("stableRS") in hashes and ready >= rollouts[0]["spec"]["replicas"]
        aborted = status.get("abort", False) and status["currentPodHash"] in hashes
        frames.append(Frame(time, len(images) - 1, snapshot, promoted, aborted))
    return frames


def record_for(frame):
    # The traces have no clock of their own, so only the controller's deadline is under test.
    return Observed(frame.time, pinned_record(frame.snapshot.workload, RecordOptions(stall=3600, settle=0))["spec"])


def judge(record, frame, attempt):
    """Look, and fail on a final verdict that is untrue at this frame."""
    phase = record.look(Evidence(frame.snapshot), frame.snapshot.time).partition("/")[0]
    own = frame.attempt == attempt
    assert phase != "Succeeded" or (own and frame.promoted_and_ready), record.status
    assert phase != "Failed" or (own and frame.aborted), record.status
    assert phase != "Superseded" or not own, record.status
    return phase


def test_every_trace_has_its_truth():
    assert {path.name.partition(".")[0] for path in TRACES.iterdir()} == TRUTH.keys()


@pytest.mark.parametrize("name", TRUTH)
def test_no_prefix_yields_a_wrong_verdict(name):
    frames = replay(name)
    assert frames[-1].attempt == len(TRUTH[name]) - 1
    for attempt, truth in enumerate(TRUTH[name]):
        since = frames[next(index for index, frame in enumerate(frames) if frame.attempt == attempt) :]
        watched, seen = record_for(since[0]), {}
        for frame in since:
            judge(record_for(since[0]), frame, attempt)
            if "finishTime" not in watched.status:
                seen[judge(watched, frame, attempt)] = True
        assert [phase for phase in seen if phase != "Progressing"] == truth.split(), attempt


def with_an_image_volume(body):
    if template := body["spec"].get("template"):
        defaulted = {"pullPolicy": "IfNotPresent"} if body["kind"] == "ReplicaSet" else {}
        template["spec"]["volumes"] = [{"name": "model", "image": {"reference": "model:1", **defaulted}}]


def with_a_label_that_its_role_overwrites(body):
    role = {"labels": {"role": "stable"}}
    if body["kind"] == "Rollout":
        body["spec"]["template"]["metadata"]["labels"]["role"] = "none"
        body["spec"]["strategy"]["canary"]["stableMetadata"] = role
    elif body["kind"] == "ReplicaSet":
        body["spec"]["template"]["metadata"]["labels"] |= role["labels"]
        body["metadata"]["annotations"]["rollout.argoproj.io/ephemeral-metadata"] = json.dumps(role)


@pytest.mark.parametrize("alter", [with_an_image_volume, with_a_label_that_its_role_overwrites])
def test_a_replica_set_that_differs_as_the_controller_makes_it_is_the_rollouts_own(alter):
    frames = replay("first-deploy", alter)
    record = record_for(frames[0])
    assert [judge(record, frame, 0) for frame in frames if "finishTime" not in record.status][-1] == "Succeeded"


def test_a_retry_ends_the_aborted_attempt_and_is_judged_anew():
    frames = [frame for frame in replay("analysis-then-retry") if frame.attempt == 1]
    retry = max(index for index, frame in enumerate(frames) if frame.aborted) + 1
    first, second = record_for(frames[0]), record_for(frames[retry])
    for frame in frames[:retry]:
        first.look(Evidence(frame.snapshot), frame.snapshot.time)
    assert "error-rate" in first.status["message"]
    assert conditions(first.status)["Current"] == "True"
    verdicts = [record.look(Evidence(frames[-1].snapshot), frames[-1].snapshot.time) for record in (first, second)]
    assert verdicts == ["Failed/RolloutAborted", "Succeeded/RolledOut"]
    assert conditions(first.status)["Current"] == "False"
