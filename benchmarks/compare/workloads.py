"""The cases that turn on workloads and Jobs."""

import time

from benchmarks.compare.cases import CRASH, SHORT_DEADLINE, release, rollout
from release_observer.evaluation.progress.proof import UP_SECONDS
from tests.harness.namespace import merged
from tests.harness.waiting import eventually


def fill_quota(trial):
    quota = {"metadata": {"name": "compute"}, "spec": {"hard": {"pods": "2"}}}
    eventually(lambda: len(trial.ns.pods()) == 2)
    trial.ns.create({"apiVersion": "v1", "kind": "ResourceQuota", **quota})
    eventually(lambda: trial.ns.get("ResourceQuota", "compute")["status"].get("used"))


@rollout("Healthy")
def _(trial):
    trial.release(trial.deployment("green-slow2"))


@rollout("Healthy, scaled up midway")
def _(trial):
    with trial.ns.held("green"):
        trial.release(trial.deployment("green"))
        trial.ns.scale("web", 4)


@rollout("The pull fails, then works before the deadline")
def _(trial):
    trial.release(trial.deployment("green-nopull"))
    trial.ns.heal("green-nopull")


@rollout("The image cannot be pulled", cause="ImagePull|pull image")
def _(trial):
    trial.release(trial.deployment("green-nopull", SHORT_DEADLINE))


@rollout("The container crashes", cause=CRASH)
def _(trial):
    trial.release(trial.deployment("green-crash", SHORT_DEADLINE))


@rollout("A quota refuses the Pods", cause="[Qq]uota")
def _(trial):
    fill_quota(trial)
    trial.release(trial.deployment("green", SHORT_DEADLINE))


@rollout("Stuck, then replaced by a healthy release")
def _(trial):
    trial.release(trial.deployment("green-nopull"))
    trial.ns.set_image("web", "amber")


@rollout("Stuck, then undone")
def _(trial):
    trial.release(trial.deployment("green-nopull"))
    trial.ns.kubectl("rollout", "undo", "deployment/web")


@rollout("Stuck, then scaled to zero")
def _(trial):
    trial.release(trial.deployment("green-nopull"))
    trial.ns.scale("web", 0)


@rollout("Stuck, then deleted and recreated")
def _(trial):
    trial.release(trial.deployment("green-nopull"))
    trial.ns.delete("web")
    trial.ns.deployment()


@rollout("Paused before the change", cause="[Pp]ause")
def _(trial):
    trial.ns.pause("web")
    trial.release(trial.deployment("green"))


@rollout("A rollback that a quota blocks", cause="[Qq]uota")
def _(trial):
    trial.prepare(trial.deployment("green"))
    trial.ns.wait_rolled_out("web")
    fill_quota(trial)
    trial.release(trial.deployment("blue", SHORT_DEADLINE))


@rollout("A healthy fix after a stall (Recreate)")
def _(trial):
    recreate = {"strategy": {"type": "Recreate", "rollingUpdate": None}}
    trial.ns.patch("web", {"spec": recreate})
    with trial.ns.deadline_armed("web"):
        trial.prepare(trial.deployment("green-nopull", recreate | SHORT_DEADLINE))
    eventually(lambda: "ProgressDeadlineExceeded" in str(trial.ns.live("web")["status"]))
    with trial.ns.lingering("green-nopull"):
        trial.release(trial.deployment("amber", recreate))


@rollout("Healthy, asked about after the next release has stalled")
def _(trial):
    trial.submit(trial.deployment("green"))
    trial.wait_until_served()
    # Only kubectl's wait is a later step. The others are part of the deploy.
    if trial.tool != "status":
        trial.ask()
        trial.wait_for_answer()
    trial.ns.patch("web", {"spec": SHORT_DEADLINE})
    trial.ns.set_image("web", "amber-nopull")
    eventually(lambda: "ProgressDeadlineExceeded" in str(trial.ns.live("web")["status"]))
    trial.ask()


@rollout("Healthy, but slower than the client's timeout")
def _(trial):
    with trial.ns.held("green"):
        trial.release(trial.deployment("green"))
        trial.wait_for_answer()
    trial.wait_until_served()


@rollout("Ready, then crashes moments later", cause=CRASH)
def _(trial):
    trial.release(trial.deployment("green-crash-after3", SHORT_DEADLINE))
    eventually(lambda: "CrashLoopBackOff" in str(trial.ns.pods(image="green-crash-after3")))


@rollout("Ready for eight seconds, then crashes", cause=CRASH)
def _(trial):
    trial.release(trial.deployment("green-crash-after8", SHORT_DEADLINE))
    eventually(lambda: "CrashLoopBackOff" in str(trial.ns.pods(image="green-crash-after8")))


@rollout("Healthy, and a new Pod is evicted")
def _(trial):
    with trial.ns.held("green"):
        trial.release(trial.deployment("green"))
        (pod, *_) = eventually(lambda: trial.ns.pods(image="green"))
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}}
        trial.ns.api.request(
            "POST", trial.ns.api.path("Pod", pod["metadata"]["name"], trial.ns.name, "eviction"), eviction
        )


@rollout("Stuck, and replaced before the deploy command ends")
def _(trial):
    trial.submit(trial.deployment("green-nopull"))
    eventually(lambda: trial.ns.pods(image="green-nopull"))
    trial.ns.set_image("web", "amber")
    trial.ask()


@rollout("Healthy, with the controller seconds behind", alone=True)
def _(trial):
    with trial.ns.cluster.controllers_held():
        trial.release(trial.deployment("green"))


@rollout("Healthy, with the operator down", alone=True)
def _(trial):
    with trial.operator_away():
        trial.release(trial.deployment("green-slow2"))
        trial.wait_for_answer()


def application(trial, migration="green", *, worker="green", job=None, hook=None):
    """Two Deployments, a database and a migration."""
    ns = trial.ns
    pod = {"restartPolicy": "Never", "containers": [{"name": "app", "image": ns.image(migration)}]}
    template = {"metadata": {"labels": {"app": "migrate"}}, "spec": pod}
    metadata = {"name": "migrate", "namespace": ns.name, "annotations": {"helm.sh/hook": hook} if hook else {}}
    spec = {"backoffLimit": 0, "template": template, **(job or {})}
    return (
        trial.deployment("green"),
        trial.deployment(worker, SHORT_DEADLINE if worker != "green" else None, name="worker"),
        ns.manifest("StatefulSet", "db", "green", replicas=1),
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec},
    )


@release("Healthy")
def _(trial):
    trial.release(*application(trial))


@release("One member crashes", cause=CRASH)
def _(trial):
    trial.release(*application(trial, worker="green-crash"))


@release("The migration fails", cause=CRASH)
def _(trial):
    trial.release(*application(trial, "green-crash"))


@release("The migration fails, as a hook", cause=CRASH)
def _(trial):
    trial.release(*application(trial, "green-crash", hook="pre-upgrade"))


@release("The migration fails, with a TTL of 0", cause=CRASH)
def _(trial):
    trial.release(*application(trial, "green-crash-after2", job={"ttlSecondsAfterFinished": 0}))


@release("Helm rolls back by itself", cause="ImagePull|pull image")
def _(trial):
    trial.release(trial.deployment("green-nopull"), flags=("--rollback-on-failure", "--timeout=8s"))


@release("Another pipeline replaces a stuck member before the command ends")
def _(trial):
    trial.submit(*application(trial, worker="green-unready"))
    eventually(lambda: trial.ns.pods("worker"))
    trial.ns.set_image("worker", "amber")
    trial.ask()


@release("A rerun of a healthy release changes nothing")
def _(trial):
    trial.prepare(*application(trial))
    trial.ns.wait_rolled_out("web")
    trial.release(*application(trial))


@release("A rerun of a broken release changes nothing", cause=CRASH)
def _(trial):
    trial.prepare(*application(trial, worker="green-crash"))
    trial.release(*application(trial, worker="green-crash"))


@release("The API server refuses a member", cause="minReadySeconds")
def _(trial):
    trial.release(trial.deployment("green"), trial.deployment("green", {"minReadySeconds": -1}, name="worker"))


@release("The command fails before it writes")
def _(trial):
    trial.release(trial.deployment("green"), '{{ fail "a value is missing" }}')


@release("Healthy, but the command names its own kubeconfig")
def _(trial):
    trial.release(*application(trial), flags=("--kubeconfig", trial.ns.cluster.kubeconfig))


@release("Two namespaces, with a crash in the second", cause=CRASH)
def _(trial):
    with trial.ns.cluster.namespace() as other:
        trial.release(trial.deployment("green"), trial.deployment("green-crash", SHORT_DEADLINE, "worker", other))
        trial.wait_for_answer()


@release("A broken release is rolled back as a whole")
def _(trial):
    good = [trial.deployment("green", name=name) for name in ("web", "worker")]
    trial.prepare(*good)
    trial.ns.wait_rolled_out("worker")
    trial.prepare(trial.deployment("amber"), trial.deployment("amber-crash", name="worker"))
    trial.ns.wait_rolled_out("web")
    trial.release(*good, command=trial.helm("rollback", "shop"))


@release("A member crashes after its success, while another is starting", cause=CRASH)
def _(trial):
    with trial.ns.held("amber"):
        trial.release(trial.deployment("green"), trial.deployment("amber", name="worker"))
        trial.ns.wait_rolled_out("web")
        time.sleep(UP_SECONDS + 2)
        for pod in trial.ns.pods("web", "green"):
            trial.ns.behave(pod, "crash")
        eventually(lambda: "CrashLoopBackOff" in str(trial.ns.pods("web")))


@release("The chart keeps a worker at no replicas")
def _(trial):
    trial.release(
        trial.deployment("green"), merged(trial.deployment("green", name="worker"), {"spec": {"replicas": 0}})
    )


@release("A StatefulSet's image cannot be pulled", cause="ImagePull|pull image")
def _(trial):
    trial.release(trial.deployment("green"), trial.ns.manifest("StatefulSet", "db", "green-nopull", replicas=1))
