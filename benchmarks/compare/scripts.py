"""The cases in which the deploy command is one step of a script. `{deploy}` stands for it."""

from benchmarks.compare.cases import CRASH, SHORT_DEADLINE, script
from tests.harness.namespace import is_rolled_out, merged
from tests.harness.objects import service
from tests.harness.waiting import eventually


@script("`set env` follows the release")
def _(trial):
    trial.release(trial.deployment("green-slow2"), script="{deploy}; kubectl set env deployment/web LEVEL=debug")


@script("`rollout restart` follows the release")
def _(trial):
    trial.release(trial.deployment("green-slow2"), script="{deploy}; kubectl rollout restart deployment/web")


@script("A smoke test fails, and the script rolls back", cause="put back")
def _(trial):
    trial.also_served = lambda: trial.ns.pods("web", "green")
    trial.release(trial.deployment("green"), script="{deploy}; false || helm rollback shop --wait")


@script("`tee` hides that a Service was refused", cause="[Ii]nvalid")
def _(trial):
    refused = trial.file(merged(service("web"), {"spec": {"ports": [{"port": 70000}]}}))
    trial.also_served = lambda: trial.ns.find("Service", "web")
    trial.release(trial.deployment("green"), script=f"{{deploy}}; kubectl apply -f {refused} | tee")


@script("A ConfigMap comes from `create --dry-run \\| apply`")
def _(trial):
    steps = "kubectl create configmap extra --dry-run=client -o yaml | kubectl apply -f -; {deploy}"
    trial.release(trial.deployment("green"), script=steps)


@script("It reads another team's crashing Deployment")
def _(trial):
    trial.ns.create(trial.deployment("blue-crash", SHORT_DEADLINE, "ledger"))
    trial.release(trial.deployment("green"), script="kubectl get deployment ledger -o name; {deploy}")


@script("A neighbour's release crashes meanwhile")
def _(trial):
    trial.submit(trial.deployment("green"))
    trial.ns.create(trial.deployment("amber-crash", SHORT_DEADLINE, "ledger"))
    trial.ask()


@script("A second tool, with its own kubeconfig, ships a crash", cause=CRASH)
def _(trial):
    worker = trial.file(trial.deployment("green-crash", SHORT_DEADLINE, "worker"))
    steps = f"{{deploy}}; kubectl --kubeconfig {trial.ns.cluster.kubeconfig} apply -f {worker}"
    trial.also_served = lambda: is_rolled_out(trial.ns.live("worker"))
    trial.release(trial.deployment("green"), script=steps)


@script("It switches its context, and ships a crash there", cause=CRASH)
def _(trial):
    other = trial.stack.enter_context(trial.ns.cluster.namespace())
    worker = trial.deployment("green-crash", SHORT_DEADLINE, "worker", other)
    del worker["metadata"]["namespace"]
    trial.add_context("other", other)
    steps = f"{{deploy}}; kubectl config use-context other; kubectl apply -f {trial.file(worker)}"
    trial.also_served = lambda: is_rolled_out(other.live("worker"))
    trial.release(trial.deployment("green"), script=steps)
    eventually(lambda: other.find("Deployment", "worker"), "the release to the other context")


@script("It changes nothing, while another pipeline ships a crash")
def _(trial):
    trial.also_served = lambda: trial.ns.live("web")["metadata"]["generation"] == 1
    trial.submit(trial.deployment("blue"), script="{deploy}; " + trial.barrier)
    trial.wait_at_barrier()
    trial.ns.patch("web", {"spec": SHORT_DEADLINE})
    trial.ns.set_image("web", "amber-crash")
    trial.ask()
