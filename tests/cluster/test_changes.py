"""`status.change`, from the real controllers' revisions and the real server's managedFields."""

import json

import pytest

from tests.harness.commands import KINDS

CAUSE, COMMIT = "kubernetes.io/change-cause", "relobs.dev/commit"


def manifest(ns, kind, image, memory, secret, **annotations):
    container = {
        "resources": {"limits": {"memory": memory}},
        "env": [{"name": "LEVEL", "value": secret}],
        "args": [secret],
    }
    spec = {"template": {"metadata": {"annotations": {"checksum": secret}}}}
    return ns.manifest(
        kind, image=image, replicas=1, container=container, spec=spec, metadata={"annotations": annotations}
    )


def change(ns, name, kind="Deployment"):
    ns.record(name, ns.get(kind, "web"))
    return ns.wait_phase(name, "Succeeded")["status"]["change"]


def shipped(ns, body, manager="pipeline"):
    text = json.dumps(body)
    ns.kubectl("apply", "--server-side", "--force-conflicts", f"--field-manager={manager}", "-f", "-", input=text)
    return ns.get(body["kind"], "web")


@pytest.mark.parametrize("kind", KINDS)
def test_a_release_then_an_edit_by_hand_then_an_undo(operator, ns, kind):
    shipped(ns, manifest(ns, kind, "blue", "64Mi", "private-1", **{CAUSE: "first", COMMIT: "c1"}))
    assert change(ns, "first", kind) == {"manager": "pipeline", "cause": "first", "commit": "c1"}

    shipped(ns, manifest(ns, kind, "blue", "32Mi", "private-2", **{CAUSE: "less memory", COMMIT: "c2"}))
    hidden = {"from": "(hidden)", "to": "(hidden)"}
    assert change(ns, "second", kind) == {
        "previousRevision": 1,
        "manager": "pipeline",
        "cause": "less memory",
        "commit": "c2",
        "fields": [
            {"path": "spec.containers[app].resources.limits.memory", "from": "64Mi", "to": "32Mi"},
            {"path": "spec.containers[app].args", **hidden},
            {"path": "spec.containers[app].env[LEVEL]", **hidden},
            {"path": "metadata.annotations.checksum", **hidden},
        ],
    }

    ns.kubectl("set", "image", f"{kind}/web", f"app={ns.image('hotfix')}")
    assert change(ns, "by-hand", kind) == {
        "previousRevision": 2,
        "manager": "kubectl-set",
        "fields": [{"path": "spec.containers[app].image", "from": ns.image("blue"), "to": ns.image("hotfix")}],
    }

    ns.kubectl("rollout", "undo", f"{kind}/web")
    undone = change(ns, "undone", kind)
    assert (undone["previousRevision"], undone["rollbackTo"], undone["manager"]) == (3, 2, "kubectl")
    assert "private" not in json.dumps([record["status"] for record in ns.records()])


def test_a_mark_added_after_a_release_is_not_the_next_ones(operator, ns):
    ns.wait_rolled_out(shipped(ns, manifest(ns, "StatefulSet", "blue", "64Mi", "a")))
    ns.kubectl("annotate", "statefulset/web", f"{COMMIT}=c1", f"{CAUSE}=first")
    ns.kubectl("set", "env", "statefulset/web", "LEVEL-")
    assert change(ns, "by-hand", "StatefulSet") == {
        "previousRevision": 1,
        "fields": [{"path": "spec.containers[app].env[LEVEL]", "from": "(hidden)"}],
    }


def test_a_recorded_command_line_keeps_no_value(operator, ns):
    ns.deployment(replicas=1, wait=True)
    patch = '{"spec": {"template": {"metadata": {"annotations": {"key": "private"}}}}}'
    ns.kubectl("patch", "deployment/web", "-p", patch, "--record")
    assert change(ns, "recorded")["cause"] == "kubectl patch ..."


def test_a_superseded_record_says_what_replaced_it_and_who(operator, ns):
    with ns.held("blue"):
        ns.record("first", ns.deployment(replicas=1))
        ns.wait_record("first", lambda status: status["binding"]["revision"])
        ns.kubectl("set", "resources", "deployment/web", "--limits=memory=32Mi")
        status = ns.wait_phase("first", "Superseded")["status"]
    assert "written by kubectl-set, which changed containers[app].resources.limits.memory" in status["message"]
    assert status["supersededBy"]["manager"] == "kubectl-set"
    assert status["supersededBy"]["fields"] == [{"path": "spec.containers[app].resources.limits.memory", "to": "32Mi"}]


def test_a_large_change_leaves_the_record_small(operator, ns):
    def large(word):
        mounts = [{"name": "v", "mountPath": f"/{n}/{'é<' * 150}", "subPath": word * 300} for n in range(50)]
        volumes = [{"name": "v", "emptyDir": {}}]
        body = ns.manifest(replicas=1, container={"volumeMounts": mounts}, pod={"volumes": volumes})
        return body | {"metadata": body["metadata"] | {"annotations": {CAUSE: word * 5000, COMMIT: word * 5000}}}

    ns.wait_rolled_out(shipped(ns, large("<")))
    shipped(ns, large("\U0001f680"))
    found = change(ns, "large")
    assert len(found["fields"]) + found["omittedFields"] == 50
    assert len(json.dumps(ns.get_record("large"))) < 16 * 1024
