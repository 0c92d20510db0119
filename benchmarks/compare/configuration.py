"""The cases of the comparison that change a ConfigMap or Secret.

A new value has served only if no Pod from before it is left, since `web` reads its settings when it starts.
"""

from benchmarks.compare.cases import CRASH, SHORT_DEADLINE, configuration
from tests.harness.commands import core
from tests.harness.namespace import merged
from tests.harness.restarters import RELOADER, restarters
from tests.harness.waiting import eventually

WHOLE = {"envFrom": [{"configMapRef": {"name": "settings"}}]}
ONE_KEY = {"env": [{"name": "LEVEL", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "LEVEL"}}}]}


def settings(**data):
    return core("ConfigMap", "settings", data=data)


def web(trial, tag="blue", uses=WHOLE, spec=None, annotations=None):
    body = merged(trial.deployment(tag, spec), {"metadata": {"annotations": annotations}})
    body["spec"]["template"]["spec"]["containers"][0] |= uses
    return body


def begin_with(trial, *objects, must_restart=True):
    def pods():
        return {pod["metadata"]["name"] for pod in trial.ns.pods("web") if "deletionTimestamp" not in pod["metadata"]}

    trial.prepare(*objects)
    trial.ns.wait_rolled_out("web")
    before = pods()
    if must_restart:
        trial.also_served = lambda: not before & pods()
    return before


@configuration("New values, and no Pod restarts", cause="LEVEL")
def _(trial):
    begin_with(trial, settings(LEVEL="info"), web(trial))
    trial.release(settings(LEVEL="debug"), web(trial))


@configuration("A key that the template requires is removed", cause="LEVEL")
def _(trial):
    begin_with(trial, settings(LEVEL="info"), web(trial, uses=ONE_KEY))
    trial.release(settings(), web(trial, uses=ONE_KEY))


@configuration("New values, with a checksum on the template")
def _(trial):
    begin_with(trial, settings(LEVEL="info"), web(trial))
    checksum = {"template": {"metadata": {"annotations": {"checksum/config": "2"}}}}
    trial.release(settings(LEVEL="debug"), web(trial, spec=checksum))


@configuration("The chart's version is stamped on an unchanged Secret")
def _(trial):
    def chart(version):
        secret = merged(core("Secret", "keys", stringData={"A": "1"}), {"metadata": {"labels": {"chart": version}}})
        return secret, web(trial, uses={"envFrom": [{"secretRef": {"name": "keys"}}]})

    begin_with(trial, *chart("shop-1"), must_restart=False)
    trial.release(*chart("shop-2"))


@configuration("A new image and new values, under a stand-in for Reloader")
def _(trial):
    begin_with(trial, settings(LEVEL="info"), web(trial, annotations=RELOADER))
    trial.stack.enter_context(restarters(trial.ns))
    trial.release(settings(LEVEL="debug"), web(trial, "green", annotations=RELOADER))
    trial.ns.wait_rolled_out("web")


@configuration("New values, and the restart by a stand-in for Reloader crashes", cause=CRASH)
def _(trial):
    fragile = web(trial, "blue-crash", spec=SHORT_DEADLINE, annotations=RELOADER)
    trial.prepare(settings(LEVEL="info"), fragile)
    # Only the Pods of this revision are healthy, and so any restart crashes.
    trial.ns.heal(eventually(lambda: trial.ns.pods("web", "blue-crash"))[0]["metadata"]["generateName"] + "*")
    running = begin_with(trial, settings(LEVEL="info"), fragile)
    trial.stack.enter_context(restarters(trial.ns))
    trial.release(settings(LEVEL="bad"), fragile)
    eventually(lambda: len(trial.ns.pods("web")) > len(running))
