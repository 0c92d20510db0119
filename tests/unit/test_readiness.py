"""The rules for objects that are not workloads. Every object here was written for these tests."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from release_observer.readiness.declared import kind_rules
from release_observer.readiness.expressions import ExpressionError, parse
from release_observer.readiness.judge import RULES, judge
from release_observer.readiness.saved import judge_saved
from release_observer.readiness.scene import Cluster, Objects, Scene
from tests.harness.commands import invoke


def thing(kind="example.com/v1/Widget", name="it", text="", **metadata):
    version, _, kind = kind.rpartition("/")
    body = yaml.safe_load(f"{{{text}}}")
    return body | {"apiVersion": version, "kind": kind, "metadata": {"name": name, "generation": 2, **metadata}}


def conditions(*texts):
    """Each is TYPE=STATUS[/REASON][@GENERATION]."""
    found = []
    for text in texts:
        text, _, generation = text.partition("@")
        kind, _, rest = text.partition("=")
        status, _, reason = rest.partition("/")
        found.append({"type": kind, "status": status, "reason": reason, "observedGeneration": int(generation or 0)})
    return f"conditions: {json.dumps(found)}"


def status(*texts, more=""):
    return f"status: {{{conditions(*texts)}, {more}}}"


def outcome(judgement):
    return judgement.state + ("?" if judgement.provisional else "")


class Listed(Cluster):
    def __init__(self, *bodies):
        super().__init__()
        self.bodies = bodies

    def all(self, resource, namespace):
        return Objects(each for each in self.bodies if each["kind"] == resource.kind)

    def peers(self, body):
        return [each for each in self.bodies if each["kind"] == body["kind"]]


# A question mark stands for a result that a release waits on only briefly.
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "Waiting?"),
        ("status: {observedGeneration: 2, id: ''}", "Waiting?"),
        ("status: {url: 'https://a.example'}", "Unverified?"),
        (status("Ready=True"), "Working"),
        (status("Ready=True@1"), "Waiting"),
        (status("Ready=True", more="observedGeneration: '1'"), "Waiting"),
        (status("Ready=True@1", more="observedGeneration: 2"), "Waiting"),
        (status("Ready=True", more="observedGeneration: 7c9f8d"), "Working"),
        (status("Ready=False/InvalidSpec@1"), "Waiting"),
        (status("Ready=False/InvalidSpec"), "Failing"),
        (status("Ready=False/Provisioning"), "Waiting"),
        (status("Ready=False"), "Waiting"),
        (status("Ready=Unknown/RevisionMissing"), "Waiting"),
        (status("Ready=True", "Synced=False/ReconcileError"), "Failing"),
        (status("Ready=True", "Degraded=True"), "Failing"),
        (status("Ready=True", "Degraded=False", "HasErrors=False", "Upgradeable=False"), "Working"),
        (status("Ready=True", "BackupSucceeded=False/BackupFailed"), "Waiting?"),
        (status("Ready=True", "MonitoringEnabled=False", "Warning=True/DeprecatedField"), "Working"),
        (status("Available=True", "Progressing=True/NewReplicaSetAvailable"), "Working"),
        (status("Available=True", "Progressing=False/ProgressDeadlineExceeded"), "Failing"),
        (status("NotReady=True/Creating"), "Waiting"),
        (status("NotReady=True/TimeoutException"), "Failing"),
        (status("DashboardSynchronized=True"), "Working"),
        (status("Launched=True"), "Waiting?"),
        ("status: {phase: Running}", "Working"),
        ("status: {phase: ProvisioningSucceeded}", "Working"),
        ("status: {state: CREATE_FAILED}", "Failing"),
        ("status: {state: not-ready}", "Waiting"),
        ("status: {phase: Created}", "Working?"),
        ("status: {phase: Mauve}", "Waiting?"),
        ("status: {phase: Running, desiredState: Stopped, lastPhase: Failed}", "Working"),
        ("status: {ready: false}", "Waiting"),
        ("status: {ready: true, errorMessage: no quota}", "Failing"),
        ("status: {ready: true, failed: true}", "Failing"),
        ("status: {completed: false}", "Waiting"),
        ("status: {phase: ReadyToStart}", "Waiting"),
        ("status: {conditions: {Ready: {status: 'False', reason: InvalidSpec}}}", "Failing"),
        ("status: {expectedNodes: 2}", "Waiting?"),
        (status("Available=True", more="unavailableReplicas: 1"), "Waiting"),
        ("status: {health: {status: Healthy}}", "Working"),
        ("status: {phase: Ready, shards: [{state: Ready}, {state: Failed}]}", "Waiting?"),
        ("status: {phase: Ready, history: [{state: Failed}]}", "Working"),
        ("spec: {replicas: 3}, status: {readyReplicas: 2}", "Waiting"),
        ("spec: {replicas: 3}, status: {readyReplicas: 3, updatedReplicas: 1}", "Waiting"),
        ("spec: {replicas: 3}, status: {readyReplicas: 3}", "Working"),
        ("spec: {suspend: true}, " + status("Ready=True@1"), "Waiting?"),
    ],
)
def test_the_generic_rule(text, expected):
    assert outcome(judge_saved([thing(text=text)])[0]) == expected


PARENT = "spec: {parentRefs: [{name: edge}]}, status: {parents: [%s]}"


def parent(name, *texts):
    return f"{{parentRef: {{name: {name}}}, {conditions(*texts)}}}"


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("example.com/v1/Backup", "status: {phase: Running}", "Waiting"),
        ("cert-manager.io/v1/Certificate", status("Ready=True", "Issuing=True/Renewing"), "Working"),
        ("cert-manager.io/v1/Certificate", status("Ready=False/MissingData", "Issuing=True"), "Waiting"),
        ("cert-manager.io/v1/Certificate", status("Ready=False/DoesNotExist", "Issuing=False/Failed"), "Failing"),
        ("external-secrets.io/v1/ExternalSecret", status("Ready=False/SecretSyncedError"), "Failing"),
        ("bitnami.com/v1alpha1/SealedSecret", status("Synced=False"), "Failing"),
        ("bitnami.com/v1alpha1/SealedSecret", status("Synced=True"), "Working"),
        ("monitoring.coreos.com/v1/Prometheus", status("Available=Degraded", "Reconciled=True"), "Waiting"),
        ("monitoring.coreos.com/v1/ServiceMonitor", "", "Unverified"),
        ("postgresql.cnpg.io/v1/Cluster", "status: {phase: Cluster in healthy state}", "Working"),
        ("postgresql.cnpg.io/v1/Cluster", "status: {phase: Failing over}", "Waiting"),
        ("postgresql.cnpg.io/v1/Cluster", "status: {phase: Unable to create required cluster objects}", "Failing"),
        ("postgresql.cnpg.io/v1/Cluster", status("Ready=True", more="phase: Cluster upgrade delayed"), "Waiting?"),
        ("postgresql.cnpg.io/v1/Cluster", "status: {phase: Setting up primary}", "Waiting"),
        ("postgresql.cnpg.io/v1/Cluster", "status: {phase: Primary instance is being restarted in-place}", "Waiting"),
        (
            "postgresql.cnpg.io/v1/Cluster",
            status("Ready=True", "ContinuousArchiving=True/ContinuousArchivingSuccess"),
            "Working",
        ),
        (
            "postgresql.cnpg.io/v1/Cluster",
            status("Ready=True", "ContinuousArchiving=False/ContinuousArchivingFailing"),
            "Failing",
        ),
        ("postgresql.cnpg.io/v1/Backup", "status: {phase: started}", "Waiting"),
        ("kafka.strimzi.io/v1/Kafka", status("Ready=True", more="kafkaMetadataState: KRaftDualWriting"), "Working"),
        ("keda.sh/v1alpha1/ScaledObject", status("Ready=True", "Active=False", "Fallback=Unknown"), "Working"),
        ("keda.sh/v1alpha1/ScaledObject", status("Ready=True", "Fallback=True"), "Failing"),
        ("serving.knative.dev/v1/Service", status("Ready=False/ExitCode1"), "Failing"),
        (
            "pkg.crossplane.io/v1/Provider",
            status("Installed=True", "Healthy=False/UnhealthyPackageRevision"),
            "Waiting",
        ),
        ("pkg.crossplane.io/v1/Provider", status("Installed=False/UnpackingPackage", "Healthy=True"), "Waiting"),
        ("ops.crossplane.io/v1alpha1/CronOperation", status("Synced=True", "Scheduling=True"), "Working"),
        ("apiextensions.crossplane.io/v2/CompositeResourceDefinition", status("Established=True"), "Working"),
        ("s3.aws.upbound.io/v1beta1/Bucket", status("Synced=True"), "Waiting"),
        ("s3.aws.upbound.io/v1beta1/Bucket", status("Ready=True", "UpToDate=False/UpdateFailed"), "Failing"),
        ("aws.upbound.io/v1beta1/ProviderConfig", "", "Working"),
        ("kibana.k8s.elastic.co/v1/Kibana", "status: {health: red}", "Waiting"),
        ("elasticsearch.k8s.elastic.co/v1/Elasticsearch", "status: {health: yellow, phase: Ready}", "Unverified"),
        ("elasticsearch.k8s.elastic.co/v1/Elasticsearch", "status: {health: green, phase: MigratingData}", "Waiting"),
        (
            "elasticsearch.k8s.elastic.co/v1/Elasticsearch",
            status("RunningDesiredVersion=False", more="health: green, phase: Ready"),
            "Waiting",
        ),
        (
            "elasticsearch.k8s.elastic.co/v1/Elasticsearch",
            status("RunningDesiredVersion=True", "ReconciliationComplete=True", more="health: green, phase: Ready"),
            "Working",
        ),
        ("kibana.k8s.elastic.co/v1/Kibana", "status: {health: red, elasticsearchAssociationStatus: Failed}", "Failing"),
        (
            "helm.toolkit.fluxcd.io/v2/HelmRelease",
            status("Ready=False/RollbackSucceeded", "Released=False/UpgradeFailed", "Remediated=True"),
            "Failing",
        ),
        ("networking.istio.io/v1/VirtualService", "", "Unverified"),
        ("networking.istio.io/v1/VirtualService", "status: {validationMessages: [{level: ERROR}]}", "Failing"),
        ("kustomize.toolkit.fluxcd.io/v1/Kustomization", status("Ready=False/DependencyNotReady"), "Waiting"),
        ("argoproj.io/v1alpha1/Application", "status: {health: {status: Healthy}, sync: {status: Synced}}", "Working"),
        ("argoproj.io/v1alpha1/Application", "status: {health: {status: Degraded}, sync: {status: Synced}}", "Failing"),
        ("gateway.networking.k8s.io/v1/Gateway", status("Accepted=True", "Programmed=True"), "Working"),
        ("gateway.networking.k8s.io/v1/Gateway", status("Accepted=True", "Programmed=False/Pending"), "Waiting"),
        (
            "gateway.networking.k8s.io/v1/Gateway",
            status("Accepted=True", "Programmed=True", more=f"listeners: [{{{conditions('Conflicted=True')}}}]"),
            "Failing",
        ),
        ("gateway.networking.k8s.io/v1/HTTPRoute", PARENT % "", "Waiting?"),
        ("gateway.networking.k8s.io/v1/HTTPRoute", PARENT % parent("edge", "Accepted=True@1"), "Waiting"),
        ("gateway.networking.k8s.io/v1/HTTPRoute", PARENT % parent("edge", "Accepted=False/NoMatch"), "Failing"),
        (
            "gateway.networking.k8s.io/v1/HTTPRoute",
            PARENT % f"{parent('old', 'Accepted=False')}, {parent('edge', 'Accepted=True@2')}",
            "Working",
        ),
        ("rbac.authorization.k8s.io/v1/Role", "", "Working"),
        ("v1/Pod", "status: {phase: Failed}", "Failing"),
        ("v1/Pod", "status: {phase: Succeeded}", "Working"),
        ("v1/PersistentVolumeClaim", "status: {phase: Lost}", "Failing"),
        ("v1/ResourceQuota", "spec: {hard: {cpu: '1'}}, status: {hard: {cpu: 1000m}}", "Working"),
        ("v1/ResourceQuota", "spec: {hard: {cpu: '2'}}, status: {hard: {cpu: '1'}}", "Waiting"),
        ("apps/v1/Deployment", "spec: {replicas: 1}, status: {observedGeneration: 2}", "Waiting"),
        ("apiregistration.k8s.io/v1/APIService", status("Available=False/FailedDiscoveryCheck"), "Waiting"),
        ("apiextensions.k8s.io/v1/CustomResourceDefinition", status("NamesAccepted=False"), "Failing"),
    ],
)
def test_kinds_with_a_rule_of_their_own(kind, text, expected):
    assert outcome(judge_saved([thing(kind, text=text)])[0]) == expected


@pytest.mark.parametrize(
    ("expression", "holds"),
    [
        ("condition=ready", True),
        ("--for=condition=Ready=false", False),
        ("condition=Old", False),
        ("jsonpath={.status.phase}=Up", True),
        ("jsonpath='{.status.phase}'=Down", False),
        ("jsonpath=.status.count=3", True),
        ("jsonpath={.status.on}=true", False),
        ("jsonpath={.status.absent}", False),
        ('jsonpath={.status.conditions[?(@.type=="Ready")].status}=True', True),
        ("jsonpath={.status.conditions[1].type}=Old", True),
        (r"jsonpath={.metadata.labels.a\.b/c}=d", True),
    ],
)
def test_expressions_mean_what_they_do_to_kubectl(expression, holds):
    body = thing(text=status("Ready=True", "Old=True@1", more="phase: Up, count: 3"), labels={"a.b/c": "d"})
    assert bool(parse(expression).evidence(body)) == holds


@pytest.mark.parametrize("expression", ["Ready", "condition=", "jsonpath={.a[}", "jsonpath={..a}", "delete"])
def test_a_malformed_expression_is_named(expression):
    with pytest.raises(ExpressionError):
        parse(expression)
    (judgement,) = judge_saved([thing(annotations={"relobs.dev/ready-when": expression})])
    assert (judgement.state, judgement.reason) == ("Failing", "InvalidRule")


def test_annotations_outrank_the_rules_and_an_objects_own_outrank_its_definitions():
    rules = {"relobs.dev/ready-when": "jsonpath={.status.phase}=Mauve", "relobs.dev/failed-when": "condition=Sour"}
    kind = "apiextensions.k8s.io/v1/CustomResourceDefinition"
    text = "spec: {group: example.com, names: {kind: Widget}}, " + status("Established=True")
    bodies = [
        thing(kind, text=text, annotations=rules),
        thing(text="status: {phase: Mauve}"),
        thing(text="status: {phase: Ready}"),
        thing(text=status("Sour=True", more="phase: Mauve")),
        thing(text="status: {phase: Teal}", annotations={"relobs.dev/ready-when": "jsonpath={.status.phase}=Teal"}),
    ]
    assert [each.state for each in judge_saved(bodies)] == ["Working", "Working", "Waiting", "Failing", "Working"]


def deployment(name, labels, port=8080):
    spec = {"containers": [{"name": "app", "ports": [{"name": "http", "containerPort": port}]}]}
    return thing("apps/v1/Deployment", name) | {"spec": {"template": {"metadata": {"labels": labels}, "spec": spec}}}


def service(name, selector, target=9000):
    return thing("v1/Service", name) | {"spec": {"selector": selector, "ports": [{"port": 80, "targetPort": target}]}}


@pytest.mark.parametrize(
    ("body", "before", "expected"),
    [
        (service("web", {"app": "other"}), False, ("Failing", "SelectsNothing")),
        (service("front", {"app": "shop-wbe"}), False, ("Failing", "SelectsNothing")),
        (service("front", {"ap": "shop-web"}), False, ("Failing", "SelectsNothing")),
        (service("front", {"app": "other"}, 8080), False, ("Failing", "SelectsNothing")),
        (service("front", {"app": "other"}), True, ("Failing", "SelectsNothing")),
        (service("front", {"app": "shop-web"}, "htpp"), False, ("Failing", "UnknownPort")),
        (service("web", {"app": "shop-web"}, 8081), False, ("Unverified", "UndeclaredPort")),
        (service("metrics", {"app": "shop-exporter"}), False, ("Unverified", "SelectsNothing")),
        (service("web", {"app": "shop-web", "role": "leader"}), False, ("Unverified", "SelectsNothing")),
        (service("web", {"app": "shop-web"}, "http"), False, ("Unverified", "NoPods")),
        (service("web", None), False, ("Working", "Stored")),
    ],
)
def test_a_service_that_selects_nothing_fails_only_if_it_was_meant_to_select_something(body, before, expected):
    cluster = Listed(deployment("web", {"app": "shop-web"}), body)
    assert judge(body, Scene(cluster, {("Deployment", "web")}, selected_before=before))[:2] == expected


def test_a_service_of_a_part_that_is_switched_off_is_not_taken_for_a_workers():
    worker = deployment("worker", {"app": "shop", "component": "worker"})
    del worker["spec"]["template"]["spec"]["containers"][0]["ports"]
    off, wrong = service("a", {"app": "shop", "component": "cache"}), service("b", {"app": "other"})
    scene = Scene(Listed(worker, off, wrong), {("Deployment", "worker")})
    assert [judge(each, scene).state for each in (off, wrong)] == ["Unverified", "Failing"]


def ports(*targets, kind="ClusterIP"):
    listed = ", ".join(f"{{port: {port}, targetPort: {name}}}" for port, name in targets)
    return f"spec: {{type: {kind}, selector: {{app: web}}, ports: [{listed}]}}"


def scales(target):
    return f"spec: {{scaleTargetRef: {{{target}}}}}"


def binds(role, account):
    return f"roleRef: {{kind: Role, name: {role}}}, subjects: [{{kind: ServiceAccount, name: {account}}}]"


def routes(name, port):
    return f"spec: {{rules: [{{backendRefs: [{{name: {name}, port: {port}}}]}}]}}"


def monitors(app, port):
    return f"spec: {{selector: {{matchLabels: {{app: {app}}}}}, endpoints: [{{port: {port}}}]}}"


AUTOSCALER, BINDING = "autoscaling/v2/HorizontalPodAutoscaler", "rbac.authorization.k8s.io/v1/RoleBinding"
MONITOR, ROUTE = "monitoring.coreos.com/v1/ServiceMonitor", "gateway.networking.k8s.io/v1/HTTPRoute"
POLICY, WEBHOOK = "networking.k8s.io/v1/NetworkPolicy", "admissionregistration.k8s.io/v1/MutatingWebhookConfiguration"


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("v1/Service", ports((80, "http"), (81, "gprc")), "Failing/UnknownPort"),
        ("v1/Service", ports((80, "http"), (9000, "rpc-port")), "Failing/UnknownPort"),
        ("v1/Service", ports((80, "http"), (443, "https")), "Unverified/UnknownPort"),
        ("v1/Service", ports((80, "http"), (443, "https"), kind="LoadBalancer"), "Waiting?/UnknownPort"),
        ("v1/Service", ports((80, "http"), (81, 81)), "Unverified/NoPods"),
        (AUTOSCALER, scales("apiVersion: apps/v1, kind: deployment, name: web"), "Unverified/NoMetrics"),
        (AUTOSCALER, scales("apiVersion: v1, kind: Deployment, name: web"), "Failing/MissingReference"),
        (AUTOSCALER, scales("apiVersion: apps/v1, kind: Deploymnet, name: web"), "Failing/MissingReference"),
        (AUTOSCALER, scales("apiVersion: example.com/v1, kind: Widget, name: web"), "Waiting/NoStatus"),
        (ROUTE, routes("web", 80), "Waiting?/NoStatus"),
        (ROUTE, routes("web", 81), "Failing/MissingReference"),
        (ROUTE, "spec: {parentRefs: [{name: edge}]}", "Failing/MissingReference"),
        (WEBHOOK, "webhooks: [{clientConfig: {service: {name: web}}}]", "Failing/MissingReference"),
        (WEBHOOK, "webhooks: [{clientConfig: {service: {name: web, port: 80}}}]", "Failing/NoEndpoints"),
        (BINDING, binds("web", "web"), "Working/Stored"),
        (BINDING, binds("wbe", "web"), "Unverified/MissingReference"),
        (BINDING, binds("web", "wbe"), "Unverified/MissingReference"),
        (POLICY, "spec: {podSelector: {}}", "Working/Stored"),
        (POLICY, "spec: {podSelector: {matchLabels: {app: wbe}}}", "Unverified/SelectsNothing"),
        (MONITOR, monitors("web", "http"), "Unverified/NoStatus"),
        (MONITOR, monitors("wbe", "http"), "Unverified/SelectsNothing"),
        (MONITOR, monitors("web", "metrics"), "Unverified/UnknownPort"),
    ],
)
def test_references(kind, text, expected):
    web = deployment("web", {"app": "web"})
    web["spec"]["template"]["spec"]["containers"][0]["ports"].append({"name": "grpc", "containerPort": 9000})
    front = thing("v1/Service", "web", "spec: {ports: [{name: http, port: 80}]}", labels={"app": "web"})
    others = thing("v1/ServiceAccount", "web"), thing("rbac.authorization.k8s.io/v1/Role", "web")
    judgement = judge(thing(kind, text=text), Scene(Listed(web, front, *others), {("Deployment", "web")}))
    assert f"{outcome(judgement)}/{judgement.reason}" == expected


def test_an_address_or_a_first_status_is_awaited_only_where_others_have_got_one():
    ingress = thing("networking.k8s.io/v1/Ingress")
    served = ingress | {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}
    elsewhere = served | {"spec": {"ingressClassName": "other"}}
    assert outcome(judge(ingress, Scene(Listed(elsewhere)))) == "Waiting?"
    assert outcome(judge(ingress, Scene(Listed(served)))) == "Waiting"
    assert outcome(judge(thing(), Scene(Listed(thing(name="other"))))) == "Waiting?"
    assert outcome(judge(thing(), Scene(Listed(thing(name="other", text=status("Ready=True")))))) == "Waiting"


_KEYS = st.sampled_from(["conditions", "type", "status", "phase", "selector", "ports", "rules", "parents", "hard"])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["Ready", "True", "", "\x1b[2J"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=3),
)
_KINDS = [f"{group}/v1/{kind}".lstrip("/") for group, kind in RULES] + [k.replace("/", "/v1/") for k in kind_rules()]


@settings(max_examples=300, deadline=None)
@given(st.sampled_from(_KINDS), _VALUES, _VALUES)
def test_no_object_stops_the_judge_or_reaches_the_terminal_raw(kind, spec, state):
    body = thing(kind) | {"spec": spec, "status": state}
    assert judge(body, Scene(Listed(body))).message.isprintable()


def test_explain_judges_a_file_in_its_order_with_no_cluster(tmp_path):
    path = tmp_path / "saved.yaml"
    path.write_text(yaml.safe_dump_all([thing(name="b", text=status("Ready=False/Failed")), thing("v1/Secret", "a")]))
    result = invoke("explain", "-f", path, "-o", "json", "--kubeconfig", tmp_path / "none")
    first, second = result.json["objects"]
    assert first == {
        "apiVersion": "example.com/v1",
        "kind": "Widget",
        "name": "b",
        "state": "Failing",
        "reason": "Failed",
        "message": "Ready is False (Failed)",
    }
    assert (second["name"], second["state"]) == ("a", "Working")
    invoke("explain", code=2)
