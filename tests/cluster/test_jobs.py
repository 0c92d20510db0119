"""Jobs, with the real Job controller."""

import pytest

from release_observer.workloads.objects import find_condition
from tests.harness import gates
from tests.harness.gates import wait_blocker
from tests.harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("operator")


def start(ns, name, tag="blue", *, restart="Never", record=None, **spec):
    """Create a Job, and a record of the same name."""
    pod = {"restartPolicy": restart, "containers": [{"name": "app", "image": ns.image(tag)}]}
    head = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}}
    job = ns.create({**head, "spec": {"backoffLimit": 0, "template": {"spec": pod}, **spec}})
    ns.record(name, job, **(record or {}))
    return job


def test_a_job_succeeds_only_when_it_is_complete_and_running_is_no_stall(ns):
    ns.hold("held")
    start(ns, "long", "held", record={"stallSeconds": 1})
    start(ns, "many", "slow2", completions=3, parallelism=2)

    done = ns.wait_phase("many", "Succeeded")["status"]
    assert (done["summary"]["ready"], "stability" in done) == ("3/3", False)
    assert ns.status("long")["phase"] == "Progressing"
    ns.unhold()
    ns.wait_phase("long", "Succeeded")


def test_a_failed_job_carries_its_pod_s_cause(cluster, ns):
    cases = {
        "crash": ({"tag": "crash"}, "CrashLoop app", "exited with code 1"),
        "restarting": ({"tag": "crash", "restart": "OnFailure"}, "CrashLoop app", "exited with code 1"),
        "oom": ({"tag": "oom"}, "OutOfMemory app", "lack of memory"),
        "late": ({"tag": "nopull", "activeDeadlineSeconds": 3}, "ImagePull app", "not found"),
        "hog": ({"tag": "diskhog"}, "Evicted", "ephemeral storage limit"),
        "drained": ({"tag": "slow600"}, "Evicted EvictionByEvictionAPI", "before its work was done"),
    }
    for name, (options, _, _) in cases.items():
        start(ns, name, **options)
    running = eventually(lambda: ns.items("Pod", labels="job-name=drained", fields="status.phase=Running"))
    cluster.sandbox.evict(ns.name, running[0]["metadata"]["name"])

    for name, (_, blocker, text) in cases.items():
        status = ns.wait_phase(name, "Failed")["status"]
        assert blocker in status["message"]
        assert text in status["blockers"][0]["message"]
    assert "kubectl logs" in (hint := ns.status("crash")["blockers"][0]["hint"])
    assert hint.endswith("job/crash -c app")


def test_a_failed_pod_is_no_failed_job_while_retries_are_left(ns):
    start(ns, "retried", "crash", backoffLimit=3)
    wait_blocker(ns, "retried", "CrashLoop app")
    ns.heal("crash")
    ns.wait_phase("retried", "Succeeded")


def test_a_job_whose_pods_are_refused_names_the_gate(ns):
    gates.quota(ns, {"pods": "0"})
    gates.wait_refusing(ns, "exceeded quota")
    start(ns, "refused")
    ns.wait_record("refused", lambda status: status["summary"]["blocker"].startswith("ResourceQuota"))


def test_a_suspended_job_is_paused(ns):
    job = start(ns, "waiting", suspend=True)
    ns.wait_phase("waiting", "Paused", "Suspended")
    ns.patch(job, {"spec": {"suspend": False}})
    ns.wait_phase("waiting", "Succeeded")


def test_a_job_keeps_its_verdict_when_it_is_deleted_at_its_end_but_not_before(ns):
    ns.hold("held")
    tags = {"good": "blue", "bad": "crash", "cut": "held"}
    jobs = {tag: start(ns, name, tag, ttlSecondsAfterFinished=0, suspend=True) for name, tag in tags.items()}
    for name, tag in tags.items():
        ns.wait_phase(name, "Paused")
        ns.patch(jobs[tag], {"spec": {"suspend": False}})

    ns.wait_phase("good", "Succeeded")
    assert "CrashLoop app" in ns.wait_phase("bad", "Failed")["status"]["message"]
    assert not find_condition(ns.get("Job", "cut"), "Complete")
    ns.delete(jobs["held"])
    ns.wait_phase("cut", "TargetLost")


def test_a_job_that_runs_no_pod_is_judged_by_its_spec_and_conditions(ns):
    start(ns, "empty", completions=0)
    start(ns, "stopped", parallelism=0)
    start(ns, "foreign", managedBy="example.com/nobody")

    ns.wait_phase("empty", "Succeeded")
    ns.wait_phase("stopped", "Paused", "Suspended")
    wait_blocker(ns, "foreign", "ControllerSilent")


def test_a_job_whose_template_a_queue_edits_to_admit_it_is_the_same_job(ns):
    job = start(ns, "queued", suspend=True)
    ns.wait_phase("queued", "Paused", "Suspended")
    admitted = {"spec": {"nodeSelector": {"kubernetes.io/os": "linux"}}, "metadata": {"labels": {"queue": "main"}}}
    ns.patch(job, {"spec": {"suspend": False, "template": admitted}})
    ns.record("seen-late", job)
    for name in ("queued", "seen-late"):
        ns.wait_phase(name, "Succeeded")
