"""The controls of the simulated nodes, on which the other tests rely."""

from datetime import UTC, datetime, timedelta

import pytest

from release_observer.workloads.objects import find_condition
from release_observer.workloads.pods import project_pod
from tests.harness.waiting import consistently, eventually


def is_ready(pod):
    return (find_condition(pod, "Ready") or {}).get("status") == "True"


def container(pod):
    return pod["status"].get("containerStatuses", [{}])[0]


def test_each_word_in_a_tag_breaks_pods_until_they_are_healed(ns):
    signs = {
        "nopull": "ErrImagePull",
        "crash": "CrashLoopBackOff",
        "oom": "OOMKilled",
        "unready": "Readiness probe failed",
        "noconfig": "CreateContainerConfigError",
        "nomount": "FailedMount",
        "nosandbox": "FailedCreatePodSandBox",
        "evicted": "The node was low on resource",
    }
    created = [ns.deployment(word, f"v1-{word}", 1) for word in signs]

    for word, sign in signs.items():
        eventually(lambda sign=sign: sign in str([ns.pods(), ns.items("Event")]), sign)
        assert not any(map(is_ready, ns.pods(word)))

    ns.heal("v1-*")
    assert [ns.wait_rolled_out(body)["metadata"]["generation"] for body in created] == [1] * len(signs)


def test_pods_are_held_unready_and_linger_until_released(ns):
    ns.deployment(replicas=1, wait=True)
    ns.hold("green")
    ns.linger("blue")
    ns.set_image("web", "green")

    eventually(lambda: [pod for pod in ns.pods(image="green") if container(pod).get("started")])
    assert not is_ready(ns.pods(image="green")[0])
    ns.unhold()
    ns.wait_rolled_out("web")
    consistently(lambda: "deletionTimestamp" in ns.pods(image="blue")[0]["metadata"], seconds=0.3)
    ns.unlinger()
    eventually(lambda: not ns.pods(image="blue"))


def test_one_container_restarts(ns):
    ns.deployment(wait=True)
    restarted, other = (pod["metadata"]["name"] for pod in ns.pods())

    ns.restart_container(restarted)

    counts = {pod["metadata"]["name"]: container(pod)["restartCount"] for pod in ns.pods()}
    assert counts == {restarted: 1, other: 0}
    assert container(ns.get("Pod", restarted))["lastState"]["terminated"]["exitCode"] == 137


def test_nodes_come_die_and_go(cluster, ns):
    def available():
        status = ns.live("web")["status"]
        return status["desiredNumberScheduled"], status.get("numberAvailable", 0)

    ns.daemonset(wait=True)
    with cluster.extra_node("spare"):
        eventually(lambda: available() == (4, 4))
        with cluster.node_dead("spare"):
            (pod,) = (pod["metadata"]["name"] for pod in ns.items("Pod", fields="spec.nodeName=spare"))
            eventually(lambda: not is_ready(ns.get("Pod", pod)))
            ns.api.delete("Pod", pod, ns.name)
            consistently(lambda: ns.find("Pod", pod), seconds=0.3)
        eventually(lambda: not ns.find("Pod", pod) and available() == (4, 4))
    eventually(lambda: available() == (3, 3))


def test_the_pods_of_a_job_finish(ns):
    for name, tag in (("good", "blue"), ("bad", "crash")):
        pod = {"restartPolicy": "Never", "containers": [{"name": "app", "image": ns.image(tag)}]}
        spec = {"backoffLimit": 0, "template": {"spec": pod}}
        ns.create({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})

    eventually(lambda: find_condition(ns.get("Job", "good"), "Complete"))
    eventually(lambda: find_condition(ns.get("Job", "bad"), "Failed"))


def test_a_pod_turns_bad_later_and_is_evicted_for_its_own_use_or_the_node_s(ns):
    for word in ("crash", "memoryhog", "diskhog", "evicted"):
        ns.deployment(word, f"v1-{word}-after2", 1)

    def seen(word, holds):
        return eventually(lambda: next(filter(holds, map(project_pod, ns.pods(word))), None), word)

    crashed = seen("crash", lambda pod: pod.last_crash)
    assert crashed.last_crash.time - crashed.created >= timedelta(seconds=2)
    evicted = [seen(word, lambda pod: pod.finished) for word in ("memoryhog", "diskhog", "evicted")]
    assert [pod.evicted_for_own_use for pod in evicted] == [True, True, False]
    assert [pod.disruption for pod in evicted] == [None, None, "TerminationByKubelet"]


def test_a_drained_pod_is_a_disruption_target_and_takes_its_time_to_stop(cluster, ns):
    with cluster.extra_node("spare"):
        pod = {"nodeSelector": {"kubernetes.io/hostname": "spare"}, "terminationGracePeriodSeconds": 60}
        ns.deployment("web", "v1-stop3", 1, pod=pod, wait=True)
        name = ns.pods()[0]["metadata"]["name"]

        cluster.sandbox.drain("spare")

        leaving = project_pod(ns.get("Pod", name))
        assert (leaving.terminating, leaving.disruption) == (True, "EvictionByEvictionAPI")
        eventually(lambda: not ns.find("Pod", name))
        assert datetime.now(UTC) >= leaving.deletion_deadline - timedelta(seconds=57)


@pytest.mark.parametrize("skew", [-30, 300])
def test_a_node_s_clock_can_be_wrong_and_the_projection_puts_it_right(cluster, ns, skew):
    with cluster.extra_node("spare"):
        cluster.sandbox.skew_clock("spare", skew)
        ns.deployment("web", "v1-slow2", 1, pod={"nodeSelector": {"kubernetes.io/hostname": "spare"}}, wait=True)
        (body,) = ns.pods()

    pod, reported = project_pod(body), datetime.fromisoformat(find_condition(body, "Ready")["lastTransitionTime"])
    assert abs((reported - pod.ready_since).total_seconds() - skew) < 10
    assert pod.created < pod.ready_since <= datetime.now(UTC)
