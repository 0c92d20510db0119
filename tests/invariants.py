"""What must hold of every status. The phase tables are spelled out here, apart from the operator's own."""

import json

WAITING = {"Pending", "Progressing", "Paused", "Verifying"}
TROUBLED = {"Stalled", "PauseExpired", "Inconclusive", "TimedOut"}
FINAL = {"Succeeded", "Failed", "Superseded", "TargetLost", "Rejected", "Refused", "NotObserved", "Abandoned"}
NEED_BINDING = {"Progressing", "Paused", "Verifying", "Stalled", "PauseExpired", "TimedOut", "Succeeded", "Rejected"}


def conditions(status):
    return {condition["type"]: condition["status"] for condition in status.get("conditions", ())}


def check_status(record):
    status, spec = record.get("status", {}), record["spec"]
    phase = status.get("phase")
    if phase is None:
        assert status.get("observedGeneration", -1) == -1, status
        return
    assert phase in WAITING | TROUBLED | FINAL, status
    assert 1 <= status["observedGeneration"] <= record["metadata"]["generation"], status
    assert status["reason"].isalnum(), status
    assert status["message"].isprintable() and 0 < len(status["message"]) <= 1024, status
    assert ("finishTime" in status) == (phase in FINAL), status
    assert len(json.dumps(status, separators=(",", ":"), ensure_ascii=False).encode()) < 16 * 1024, status
    assert (status["timeline"][-1]["phase"], status["timeline"][-1]["reason"]) == (phase, status["reason"]), status
    assert not any(entry["phase"] in FINAL for entry in status["timeline"][:-1]), status
    # Only the watch after success keeps blockers active on a final record.
    failing = any(entry["reason"] in ("Regressed", "FailingBefore") for entry in status["conditions"])
    assert phase not in FINAL or failing or not any(entry["active"] for entry in status.get("blockers", ())), status
    assert not (phase in FINAL and "deadlineTime" in status), status
    if phase in NEED_BINDING:
        assert spec["target"].get("uid") in (None, status["binding"]["uid"]), status
    if phase in ("Paused", "PauseExpired"):
        assert status["pause"]["owner"] and "endTime" not in status["pause"], status
    if status["observedGeneration"] == record["metadata"]["generation"]:
        _check_conditions(spec, status)
        if phase == "Succeeded":
            _check_success(spec, status)


def check_transition(before, after):
    """Of two statuses of one record, in order."""
    if before.get("phase") in FINAL:
        for field in ("phase", "reason", "binding", "finishTime"):
            assert before.get(field) == after.get(field), (before, after)
    if "revision" in before.get("binding", {}):
        restarted = after["binding"].get("restartsFollowed", 0) > before["binding"].get("restartsFollowed", 0)
        assert restarted or before["binding"] == after["binding"], (before, after)
    if conditions(before).get("Current") == "False":
        assert conditions(after)["Current"] == "False", (before, after)


def _check_conditions(spec, status):
    phase, held = status["phase"], conditions(status)
    assert len(held) == len(status["conditions"]), status
    assert {"RolloutComplete", "ArtifactVerified", "Current"} <= held.keys(), status
    assert held["Succeeded"] == (str(phase == "Succeeded") if phase in FINAL else "Unknown"), status
    assert held["Finished"] == str(phase in FINAL), status
    if phase in ("Superseded", "TargetLost"):
        assert held["Current"] == "False", status
    if not spec.get("blocking", True):
        assert not {"Ready", "Reconciling", "Stalled"} & held.keys(), status
        return
    expected = "Ready" if phase == "Succeeded" else "Reconciling" if phase in {*WAITING, "TimedOut"} else "Stalled"
    assert [kind for kind in ("Ready", "Reconciling", "Stalled") if held[kind] == "True"] == [expected], status


def _check_success(spec, status):
    binding, replicas, held = status["binding"], status["replicas"], conditions(status)
    assert binding["revisionUid"] and binding["revisionName"], status
    if "restartsFollowed" in binding:
        assert spec["followRestarts"], status
    else:
        assert spec["intent"].get("revision") in (None, binding["revision"]), status
        admitted = spec["target"].get("kind") == "Job" and binding["generation"] > 1
        assert admitted or spec["intent"].get("templateDigest") in (None, binding["templateDigest"]), status
    assert spec["intent"].get("generation", 0) <= binding["generation"], status
    left_out = status["reason"] == "RolledOutExceptUnreachable"
    assert spec.get("maxUnreachable") or not left_out, status
    if not (left_out or spec.get("settleSeconds") != 0 or "on nodes that joined" in status["message"]):
        assert replicas["available"] >= replicas["desired"], status
    if status["reason"] in ("ScaledToZero", "AwaitingDemand"):
        assert spec["acceptScaledToZero"] and replicas["desired"] == 0, status
    elif spec["target"].get("kind") != "Job":
        assert replicas["available"] >= spec.get("minAvailableReplicas", 1), status
    assert replicas["oldAvailable"] == 0 or left_out, status
    assert held["RolloutComplete"] == "True" and held["ArtifactVerified"] != "False", status
    if "acceptance" in spec:
        assert {check["result"] for check in status["verification"]["checks"]} == {"Passed"}, status
