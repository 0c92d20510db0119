"""The same steps through the real kubectl and through `relobs apply`, each in a namespace of its own."""

import json
import re
import shlex

import pytest

from tests.harness.commands import Commands, as_yaml, core, invoke
from tests.harness.namespace import merged

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\n"


def web(spec="", pod="", container="", metadata="", kind="Deployment", replicas="replicas: 0"):
    """Each argument is YAML in flow style, without the braces."""

    def joined(*parts):
        return "{" + ", ".join(filter(None, parts)) + "}"

    pod = joined(pod, f"containers: [{joined('name: app, image: app.example/web', container)}]")
    template = f"template: {{metadata: {{labels: {{app: web}}}}, spec: {pod}}}"
    spec = joined(replicas, spec, "selector: {matchLabels: {app: web}}", template)
    return f"apiVersion: apps/v1\nkind: {kind}\nmetadata: {joined('name: web', metadata)}\nspec: {spec}\n"


def env(*names):
    return f"env: [{', '.join(f'{{name: {name}, value: x}}' for name in names)}]"


PORTED = web(container=env("A", "B") + ", ports: [{containerPort: 80}], readinessProbe: {tcpSocket: {port: 80}}")

# A text is a file to apply. A tuple is a command of kubectl's, the same on both sides, with a file if it ends in one.
CASES = {
    "null in a map": [web(pod="nodeSelector: {disk: }", metadata="labels: {tier: }, annotations: ")],
    "a value becomes null": [web(pod="nodeSelector: {disk: ssd, zone: a}"), web(pod="nodeSelector: {disk: , zone: a}")],
    "null removes another's field": [
        web(),
        ("label deployment web tier=gold kept=yes",),
        ("set resources deployment web --limits=cpu=1,memory=1Gi",),
        web(metadata="labels: {tier: }, annotations: ", container="resources: {limits: {cpu: }}"),
    ],
    "no final newline": [MAP % "a" + "data:\n  A: |\n    x"],
    "unusual characters": [MAP % "a" + 'data: {A: "ship it \U0001f680", B: "\\x85 \\x7f \\u2028 \\0 <&> \\uFEFF"}\n'],
    "separators": [f"{MAP % 'a'}---# Source: b\n{MAP % 'b'}---  \r\n{MAP % 'c'}---"],
    "JSON between separators": ["\n---\n".join(json.dumps(core("ConfigMap", name)) for name in "ab")],
    "one object twice": [f"{MAP % 'a'}---\n{MAP % 'b'}---\n{MAP % 'a'}"],
    "exported": [
        web(metadata="uid: 11111111-2222-3333-4444-555555555555, resourceVersion: '1234', creationTimestamp: null")
    ],
    "to Recreate and back": [web(), web("strategy: {type: Recreate}"), web(), web("strategy: {type: Recreate}")],
    "to Recreate from a tuned strategy": [
        web("strategy: {rollingUpdate: {maxSurge: 3}}"),
        web("strategy: {type: Recreate}"),
    ],
    "to OnDelete": [
        web(kind="StatefulSet"),
        web("updateStrategy: {type: OnDelete, rollingUpdate: }", kind="StatefulSet"),
    ],
    "another source for a volume": [
        web(pod="volumes: [{name: v, configMap: {name: a}}]"),
        web(pod="volumes: [{name: v, emptyDir: }]"),
        web(pod="volumes: [{name: v, secret: {secretName: a}}]"),
    ],
    "back to kubectl": [
        MAP % "a" + "data: {A: x, B: y1}",
        ("apply -f", MAP % "a" + "data: {A: x}"),
        MAP % "a" + "data: {C: x}",
    ],
    "after kubectl create": [("create -f", PORTED), PORTED, web(container=env("A"))],
    "after kubectl create --save-config": [
        ("create --save-config -f", MAP % "a" + "data: {A: x, B: x}"),
        MAP % "a" + "data: {A: z}",
    ],
    "replicas leave the manifest": [web(replicas="replicas: 2"), web(replicas="")],
    "a restart stamp stays": [
        web(),
        ("patch deployment web -p", '{"spec":{"template":{"metadata":{"annotations":{"a":"b"}}}}}'),
        web(container=env("A")),
    ],
}


@pytest.fixture(scope="module")
def pair(cluster):
    with cluster.namespace() as theirs, cluster.namespace() as ours:
        yield theirs, ours


def stored(ns):
    """The objects without what differs from one namespace to the next, which are then deleted."""
    objects = {}
    for kind in ("ConfigMap", "Deployment", "StatefulSet"):
        for body in ns.items(kind):
            metadata = body["metadata"]
            if metadata["name"] != "kube-root-ca.crt":
                annotations = metadata.get("annotations", {})
                annotations.pop("deployment.kubernetes.io/revision", None)
                annotations[LAST_APPLIED] = LAST_APPLIED in annotations
                objects[kind, metadata["name"]] = (
                    metadata.get("labels"),
                    annotations,
                    body.get("spec"),
                    body.get("data"),
                )
                ns.api.delete(kind, metadata["name"], ns.name)
    return objects


@pytest.mark.parametrize("case", CASES)
def test_the_stored_objects_are_kubectls(pair, tmp_path, case):
    theirs, ours = pair
    path = tmp_path / ("app.json" if "JSON" in case else "app.yaml")
    try:
        for step in CASES[case]:
            command, *text = step if isinstance(step, tuple) else ("apply -f", step)
            path.write_bytes("".join(text).encode())
            arguments = [*command.split(), *([path] if command.endswith("-f") else text)]
            theirs.kubectl(*arguments)
            if isinstance(step, tuple):
                assert "missing the kubectl" not in ours.kubectl(*arguments).stderr
            else:
                Commands(ours)("apply", "-f", path, "--owner", "team")
    finally:
        expected, found = stored(theirs), stored(ours)
    assert expected
    assert found == expected


@pytest.mark.parametrize(
    ("before", "manifest", "field"),
    [
        (None, web(container=env("MODE", "MODE")), 'env: duplicate entries for key [name="MODE"]'),
        ("set image deployment/web app=hotfix", web(), 'containers[name="app"].image'),
    ],
    ids=["a name twice", "a conflict"],
)
def test_where_only_server_side_apply_objects_it_prints_the_line_that_works(
    ns, relobs, tmp_path, before, manifest, field
):
    path = tmp_path / "my app.yaml"
    if before:
        relobs.apply(manifest)
        ns.kubectl(*before.split())
    path.write_text(manifest)

    result = relobs("apply", "-f", path, "--owner", "team", code=1)

    assert field in result.out
    assert len(ns.records()) == bool(before)
    ours, _, kubectl = re.search("with kubectl: (.*)", result.out)[1].partition(" -- kubectl ")
    assert ours.startswith(f"relobs run --owner team -n {ns.name} --context")
    ns.cluster.kubectl(*shlex.split(kubectl))
    assert ns.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]["image"] == "app.example/web"


@pytest.mark.parametrize("first", ["relobs", "kubectl"])
def test_lost_replicas_are_announced_unless_an_autoscaler_has_them(ns, relobs, first):
    def create():
        manifest = web(replicas="replicas: 6", spec="paused: true")
        return relobs.apply(manifest) if first == "relobs" else ns.kubectl("apply", "-f", "-", input=manifest)

    without = web(replicas="", spec="paused: true")
    create()
    assert "replicas goes from 6 to 1" in relobs.preflight(without).out
    assert "replicas goes from 6 to 1" in relobs.apply(without).err
    create()
    ns.kubectl("scale", "deployment/web", "--replicas=7")
    assert "replicas" not in relobs.apply(without).err
    assert ns.get("Deployment", "web")["spec"]["replicas"] == 7


def test_a_field_that_an_undo_brought_back_is_named(ns, relobs):
    ns.kubectl("create", "-f", "-", input=web(container="ports: [{containerPort: 80}], " + env("KEPT", "OLD")))
    for names in (("KEPT", "OLD"), ("KEPT",)):
        assert "warning" not in relobs.apply(web(container="ports: [{containerPort: 80}], " + env(*names))).err
        ns.wait_rolled_out("web")
    ns.kubectl("rollout", "undo", "deployment/web")
    ns.kubectl("rollout", "restart", "deployment/web")

    warnings = relobs.apply(web(container=env("KEPT", "FIX")), "--force-conflicts").err

    assert re.findall("does not have: (.*);", warnings) == ["spec.containers[app].env[OLD]"]


def test_hooks_and_unusable_annotations_are_named(ns, relobs):
    hook = merged(core("ConfigMap", "cleanup"), {"metadata": {"annotations": {"helm.sh/hook": "pre-delete"}}})
    text = (
        as_yaml(hook)
        + "---\n"
        + web(metadata="annotations: {relobs.dev/setle-seconds: '5', relobs.dev/min-available: '0'}")
    )
    for output in (relobs.preflight(text).out, relobs.apply(text).err):
        assert "Helm hook (pre-delete)" in output
        assert "relobs run -- helm" in output
        assert "did you mean relobs.dev/settle-seconds?" in output
    assert ns.records()[0]["spec"]["minAvailableReplicas"] == 0


CLAIMS = (
    "volumeClaimTemplates: [{metadata: {name: data},"
    " spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}]"
)


@pytest.mark.parametrize(
    ("before", "manifest", "message"),
    [
        (
            None,
            web(container="env: [{name: PORT, value: 8080}]"),
            'env[name="PORT"].value: expected string; put it in quotes',
        ),
        (
            None,
            web(container="resources: {limits: {cpu: 1, memory: 512MB}}"),
            "resources.limits.memory: not a quantity",
        ),
        (
            None,
            as_yaml(core("Secret", "a", data={"good": "YQ==", "greeting": "not-base64"})),
            "data.greeting: not base64; encode it, or move it to stringData",
        ),
        (
            web(CLAIMS % "1Gi", kind="StatefulSet"),
            web(CLAIMS % "2Gi", kind="StatefulSet"),
            "spec.volumeClaimTemplates[0].spec.resources.requests.storage: Forbidden",
        ),
        (web(CLAIMS % "1Gi", kind="StatefulSet"), web(kind="StatefulSet"), "spec.volumeClaimTemplates: Forbidden"),
    ],
    ids=["number", "quantity", "base64", "changed claim", "dropped claim"],
)
def test_a_refusal_names_the_field(ns, relobs, before, manifest, message):
    if before:
        relobs.apply(before)
    (refusal,) = relobs.apply(manifest, "-o", "json", code=10).json["refusals"]
    assert (refusal["gate"]["kind"], refusal["object"]["source"]) == ("Validation", "stdin:1")
    assert message in refusal["gate"]["message"]


def test_objects_of_a_namespace_that_is_still_to_be_created_are_validated_first(cluster, ns):
    fresh = f"{ns.name}-new"
    text = (
        as_yaml(core("Namespace", fresh))
        + "---\n"
        + web(metadata=f"namespace: {fresh}", container="imagePullPolicy: Often")
    )
    for command in (["preflight"], ["apply", "--owner", "team"]):
        done = invoke(*command, "--kubeconfig", cluster.kubeconfig, "-f", "-", input=text, code=10)
        assert "imagePullPolicy: Unsupported value" in done.out
    assert cluster.api.find("Namespace", fresh) is None
