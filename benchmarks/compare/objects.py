"""The cases that turn on an object which is no workload. `web` is healthy in each."""

from benchmarks.compare.cases import CRASH, SHORT_DEADLINE, other_object
from tests.harness import objects
from tests.harness.commands import core
from tests.harness.namespace import merged
from tests.harness.waiting import eventually

LATE_CLASS = objects.manifest(
    "storage.k8s.io/v1",
    "StorageClass",
    "late",
    provisioner="relobs.test/none",
    volumeBindingMode="WaitForFirstConsumer",
)


def with_web(trial, *bodies, works):
    trial.also_served = lambda: works
    trial.release(trial.deployment("green"), *bodies)


def reconcile(trial, ready, image=None):
    """What the Database's operator does."""
    owner = eventually(lambda: trial.ns.find("Database", "db"), "the Database")
    if image:
        reference = {"apiVersion": owner["apiVersion"], "kind": "Database", "name": "db", "controller": True}
        owners = {"ownerReferences": [reference | {"uid": owner["metadata"]["uid"]}]}
        trial.ns.create(merged(trial.deployment(image, SHORT_DEADLINE, "db"), {"metadata": owners}))
    objects.answer(trial.ns, "Database", "db", ready, "Reconciled" if ready else "ProvisioningFailed")


@other_object("A Service, an Ingress and a budget, all right")
def _(trial):
    with_web(trial, objects.service("web"), objects.ingress("front", "web"), objects.budget("web"), works=True)


@other_object("A Service's selector has a typo", cause="app=wbe")
def _(trial):
    with_web(trial, objects.service("web", "wbe"), works=False)


@other_object("A Service for a part that is switched off")
def _(trial):
    with_web(trial, objects.service("web"), objects.service("metrics-exporter"), works=True)


@other_object("An Ingress names a port that its Service lacks", cause="81")
def _(trial):
    with_web(trial, objects.service("web"), objects.ingress("front", "web", 81), works=False)


@other_object("An autoscaler's target does not exist", cause="wbe")
def _(trial):
    with_web(trial, objects.autoscaler("web", "wbe"), works=False)


@other_object("A claim's class does not exist", cause="absent")
def _(trial):
    with_web(trial, objects.claim("data", "absent"), works=False)


@other_object("A CronJob's claim waits for its first Pod")
def _(trial):
    trial.ns.api.apply(LATE_CLASS)
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    nightly = objects.cron_job("nightly", trial.ns.image("green"), volumes=volumes)
    with_web(trial, objects.claim("data", "late"), nightly, works=True)


@other_object("A CronJob needs a Secret that is not there", cause="absent")
def _(trial):
    needs = {"envFrom": [{"secretRef": {"name": "absent"}}]}
    with_web(trial, objects.cron_job("nightly", trial.ns.image("green"), needs), works=False)


@other_object("A bare Pod fails", cause="Pod/once")
def _(trial):
    pod = {"restartPolicy": "Never", "containers": [{"name": "app", "image": trial.ns.image("green-crash")}]}
    with_web(trial, core("Pod", "once", spec=pod), works=False)


@other_object("A custom resource becomes ready")
def _(trial):
    with_web(trial, objects.custom("Database", "db"), works=True)
    reconcile(trial, True, "green")


@other_object("A custom resource says that it failed", cause="ProvisioningFailed")
def _(trial):
    with_web(trial, objects.custom("Database", "db"), works=False)
    reconcile(trial, False)


@other_object("A custom resource is `Ready`, but its Deployment crashes", cause=CRASH)
def _(trial):
    with_web(trial, objects.custom("Database", "db"), works=False)
    reconcile(trial, True, "green-crash")


@other_object("Only a new ConfigMap")
def _(trial):
    trial.release(trial.deployment("blue"), core("ConfigMap", "dashboards", data={"shop": "{}"}))


@other_object("A slip in a template deletes the Deployment behind a Service", cause="deleted: Deployment/api")
def _(trial):
    trial.prepare(trial.deployment("blue"), trial.deployment("blue", name="api"), objects.service("api"))
    trial.ns.wait_rolled_out("api")
    with_web(trial, objects.service("api"), works=False)
