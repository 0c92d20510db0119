"""A namespace with a record in every phase for every kind: making it, saving it, restoring it and finishing it."""

import json
import re
import subprocess
import time
from datetime import UTC, datetime, timedelta

from release_observer.kube.resources import SETS
from release_observer.sandbox.programs import program
from tests.harness.commands import core
from tests.harness.deploy_tools import deploy, kubectl, script
from tests.harness.objects import service
from tests.harness.sets import PART_OF, SET, create_set, set_of, wait_set
from tests.harness.verdicts import SELF_REPAIRING, from_now
from tests.harness.waiting import eventually
from tests.invariants import FINAL, conditions

NAMESPACE = "released"
KINDS = ("Deployment", "StatefulSet", "DaemonSet")

_SAVED = (*KINDS, "Job", "ReplicaSet", "ControllerRevision", "Pod", "ReleaseObservation", SET)
_HOLDS = {
    "Deployment": ({"paused": False}, {"paused": True}),
    "StatefulSet": tuple({"updateStrategy": {"rollingUpdate": {"partition": partition}}} for partition in (0, 1)),
    "DaemonSet": (
        {"updateStrategy": {"type": "RollingUpdate"}},
        {"updateStrategy": {"type": "OnDelete", "rollingUpdate": None}},
    ),
}
_NO_PODS = {"pod": {"nodeSelector": {"pool": "later"}}}
_CHECKED = {"acceptance": {"checks": [{"name": "smoke"}]}}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?=(\.\d+)?Z)")
_MAX_ETCD_OPERATIONS = 128


def fill(ns):
    """The namespace must be observed, so that each release here also gets an automatic record."""
    for kind in KINDS:
        _fill_kind(ns, kind)
    for phase, tag in (("Succeeded", "blue"), ("Failed", "crash"), ("Progressing", "slow9999")):
        ns.record(f"job-{phase.lower()}", ns.create(job(ns, f"job-{phase.lower()}", tag)))
        ns.wait_phase(f"job-{phase.lower()}", phase)
        members = map(ns.get_record, (f"job-{phase.lower()}", "deployment-succeeded"))
        set_of(ns, phase.lower(), members, submission={"exitCode": 0})
        wait_set(ns, phase.lower(), phase)
    ns.patch("statefulset-stalled", {"metadata": {"labels": PART_OF}})
    create_set(ns, "selected")
    wait_set(ns, "selected", "Stalled")

    _fill_objects(ns)
    regressed = _start(ns, "Deployment", "regressed")
    ns.behave(ns.pods(regressed)[0], "crash")
    ns.wait_record(_automatic(ns, regressed, 1), lambda status: conditions(status)["Stable"] == "False")


def job(ns, name, tag):
    pod = {"restartPolicy": "Never", "containers": [{"name": "app", "image": ns.image(tag)}]}
    spec = {"backoffLimit": 0, "template": {"spec": pod}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def sets_in(ns):
    """Empty under the CRDs of a release that had no sets."""
    return ns.items(SET) if ns.api.answers(SETS.path()) else []


def _fill_objects(ns):
    """A set with other objects, a change of configuration and a deletion."""
    for body in (core("ConfigMap", "settings", data={"LEVEL": "info"}), core("ServiceAccount", "old")):
        ns.create(body)
    volumes = [{"name": "settings", "configMap": {"name": "settings"}}]
    mounts = {"volumeMounts": [{"name": "settings", "mountPath": "/settings"}]}
    ns.deployment("mounts", replicas=1, container=mounts, pod={"volumes": volumes}, wait=True)
    ns.wait_phase(_automatic(ns, "mounts", 1), "Succeeded")
    bodies = [core("ConfigMap", "settings", data={"LEVEL": "debug"}), service("mounts")]
    command = script(deploy("kubectl", ns.cluster.directory, bodies), kubectl("delete", "serviceaccount", "old"))
    ns.relobs("run", "--name", "objects", "--", *command)


def _fill_kind(ns, kind):
    _fill_healthy(ns, kind)
    for phase, annotations, spec in (
        ("Progressing", {}, {}),
        ("Stalled", {"relobs.dev/stall-seconds": "1"}, {"stallSeconds": 1}),
        ("TimedOut", {"relobs.dev/timeout-seconds": "1"}, {"timeoutSeconds": 1}),
        ("Abandoned", {}, {}),
        ("TargetLost", {}, {}),
        ("Paused", {}, {}),
        ("PauseExpired", {}, {}),
    ):
        name = _start(ns, kind, phase.lower())
        ns.patch(name, {"metadata": {"annotations": annotations}, "spec": _HOLDS[kind]["Pause" in phase]})
        ns.release(name, name, "green" if "Pause" in phase else "green-nopull", **spec)
        records = (name, _automatic(ns, name, 2))
        for record in records:
            ns.wait_record(record, lambda status: "pause" in status or status["blockers"])
            if phase == "Abandoned":
                ns.patch_record(record, {"spec": {"decision": {"action": "Abandon", "by": "me", "reason": "too late"}}})
        if phase == "TargetLost":
            ns.delete(name)
        if phase == "PauseExpired":
            ns.patch(name, {"metadata": {"annotations": {"relobs.dev/pause-expiry": from_now(seconds=2)}}})
        for record in records:
            ns.wait_phase(record, phase)
    hold = {"action": "Hold", "by": "me", "reason": "asleep", "expiryTime": from_now(hours=8)}
    ns.patch_record(f"{kind.lower()}-stalled", {"spec": {"decision": hold}})

    idle = f"{kind.lower()}-inconclusive"
    ns.record(idle, ns.workload(kind, idle, replicas=0, **(_NO_PODS if kind == "DaemonSet" else {})))
    ns.wait_phase(idle, "Inconclusive")
    # An automatic record accepts a zero that was written along with the template.
    ns.wait_phase(_automatic(ns, idle, 1), "Inconclusive" if kind == "DaemonSet" else "Succeeded")


def _fill_healthy(ns, kind):
    prefix, name = kind.lower(), _start(ns, kind, "healthy")
    ns.release(f"{prefix}-superseded", name, "red-crash", stallSeconds=1)
    ns.wait_record(f"{prefix}-superseded", lambda status: status["phase"] == "Stalled" and status["blockers"])
    with ns.held("green"):
        written = ns.set_image(name, "green")
        ns.wait_phase(f"{prefix}-superseded", "Superseded")
        ns.record(f"{prefix}-succeeded", written)
        ns.wait_phase(f"{prefix}-succeeded", "Progressing")
    for phase, image, spec in (
        ("Verifying", None, _CHECKED),
        ("Rejected", None, _CHECKED),
        ("Refused", "amber", {"refusal": {"message": 'admission webhook "policy.example" denied the request'}}),
        ("NotObserved", "never", {"timeoutSeconds": 1}),
    ):
        ns.record(f"{prefix}-{phase.lower()}", written, image, **spec)
        if phase == "Rejected":
            _attest(ns, f"{prefix}-rejected", "Failed")
        ns.wait_phase(f"{prefix}-{phase.lower()}", phase)
    ns.wait_phase(_automatic(ns, name, 3), "Succeeded")
    ns.record(f"{prefix}-pending", _start(ns, kind, "pending"), "green")
    ns.wait_phase(f"{prefix}-pending", "Pending")


def _start(ns, kind, purpose):
    name = ns.workload(kind, f"{kind.lower()}-{purpose}", replicas=1, spec=SELF_REPAIRING.get(kind))["metadata"]["name"]
    ns.wait_phase(_automatic(ns, name, 1), "Succeeded")
    return name


def _automatic(ns, workload, count):
    """The name of the workload's newest automatic record, once it has that many."""

    def probe():
        records = ns.records(labels="relobs.dev/attempt", fields=f"spec.target.name={workload}")
        return len(records) == count and max(records, key=lambda record: record["spec"]["intent"]["generation"])

    return eventually(probe, f"automatic record {count} of {workload}")["metadata"]["name"]


def _attest(ns, name, result):
    binding = ns.wait_phase(name, "Verifying")["status"]["binding"]
    attestation = {"check": "smoke", "result": result, **{key: binding[key] for key in ("revision", "revisionUid")}}
    ns.patch_record(name, {"spec": {"attestations": [attestation]}})


def finish(ns):
    """Take away whatever holds up each open record, so that all of them can succeed."""
    ns.heal("*")
    for node in ns.cluster.nodes():
        ns.api.patch("Node", node, {"metadata": {"labels": _NO_PODS["pod"]["nodeSelector"]}})
    for record in ns.records():
        phase, target = record["status"]["phase"], record["spec"]["target"]
        workload = {"kind": target["kind"], "metadata": {"name": target["name"]}}
        if phase == "Pending":
            ns.set_image(workload, "green")
        elif phase == "Verifying":
            _attest(ns, record["metadata"]["name"], "Passed")
        elif phase == "Inconclusive" and target["kind"] != "DaemonSet":
            ns.scale(workload, 1)
        elif "Pause" in phase:
            ns.patch(workload, {"spec": _HOLDS[target["kind"]][0]})


def wait_quiet(ns):
    """Until no record has been written for two seconds."""

    def versions():
        return {record["metadata"]["name"]: record["metadata"]["resourceVersion"] for record in ns.records()}

    def is_quiet():
        before = versions()
        time.sleep(2)
        return versions() == before

    eventually(is_quiet, "the writes to records to end")


def save(ns):
    """Owners come before what they own. The Namespace's annotation says when."""
    ns.api.patch("Namespace", ns.name, {"metadata": {"annotations": {"saved": from_now()}}})
    objects = [ns.api.get("Namespace", ns.name)]
    for kind in _SAVED:
        objects += (ns.get(kind, body["metadata"]["name"]) for body in ns.items(kind))
    for body in objects:
        del body["metadata"]["resourceVersion"]
    return objects


def restore(cluster, objects):
    """Put the objects back as if they had been saved just now.

    They go straight into etcd: the API server would give them new UIDs and generations, which the records are bound to.
    """
    saved = datetime.fromisoformat(objects[0]["metadata"]["annotations"]["saved"])
    elapsed = timedelta(seconds=int((datetime.now(UTC) - saved).total_seconds()))
    puts = []
    for body in objects:
        # Compact, because the controllers compare a ControllerRevision's data byte by byte.
        text = json.dumps(body, separators=(",", ":"))
        text = _TIME.sub(lambda match: (datetime.fromisoformat(match[0]) + elapsed).isoformat(), text)
        puts.append(f"put {_etcd_key(body)} {json.dumps(text)}\n")
    (endpoint,) = (flag for flag in map(str, cluster.plane.apiserver.command) if flag.startswith("--etcd-servers="))
    command = [program("etcd").with_name("etcdctl"), endpoint.replace("etcd-servers", "endpoints"), "txn"]
    # A controller that saw a workload before its Pods would replace them.
    cluster.plane.controller_manager.kill()
    for start in range(0, len(puts), _MAX_ETCD_OPERATIONS):
        transaction = "\n" + "".join(puts[start : start + _MAX_ETCD_OPERATIONS]) + "\n\n"
        subprocess.run(command, input=transaction, text=True, cwd=cluster.directory, check=True, capture_output=True)
    for kind, body in {body["kind"]: body for body in objects}.items():
        eventually(lambda kind=kind, body=body: cluster.api.find(kind, body["metadata"]["name"], NAMESPACE), kind)
    cluster.plane.controller_manager.start()


def _etcd_key(body):
    metadata, group = body["metadata"], body["apiVersion"].partition("/")[0]
    parts = (group if "." in group else None, f"{body['kind'].lower()}s", metadata.get("namespace"), metadata["name"])
    return "/".join(("/registry", *filter(None, parts)))


def is_final(record):
    return record["status"]["phase"] in FINAL


def is_watched(record):
    """Whether the operator goes on writing beside its final verdict, about the release's Pods."""
    held = conditions(record["status"])
    return held.get("Stable") in ("Unknown", "False") and held["Current"] != "False"
