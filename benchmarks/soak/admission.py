"""Real admission that rewrites Pods' images, in the way that each namespace's label asks for."""

from tests.harness.chaos.weather import DIGEST, MIRROR, REWRITE_LABEL, REWRITES, rewritten
from tests.harness.waiting import eventually

FLAGS = ("--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true")

_IMAGE = "object.spec.containers[0].image"
_EXPRESSIONS = {
    "mirror": f"'{MIRROR}' + {_IMAGE}",
    "digest-added": f"{_IMAGE} + '{DIGEST}'",
    "tag-replaced": f"({_IMAGE}.contains('-') ? {_IMAGE} : {_IMAGE}.split(':')[0]) + '{DIGEST}'",
}


def install(cluster):
    for rewrite, image in _EXPRESSIONS.items():
        head = {"apiVersion": "admissionregistration.k8s.io/v1beta1", "metadata": {"name": rewrite}}
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
        patch = f"[JSONPatch{{op: 'replace', path: '/spec/containers/0/image', value: {image}}}]"
        spec = {
            "matchConstraints": {
                "resourceRules": [rule],
                "namespaceSelector": {"matchLabels": {REWRITE_LABEL: rewrite}},
            },
            "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}}],
        }
        cluster.api.create({**head, "kind": "MutatingAdmissionPolicy", "spec": spec})
        cluster.api.create({**head, "kind": "MutatingAdmissionPolicyBinding", "spec": {"policyName": rewrite}})
    for rewrite in REWRITES:
        with cluster.namespace(labels={REWRITE_LABEL: rewrite}) as ns:
            eventually(lambda: _admitted(ns, "app:v1") == rewritten("app:v1", rewrite), rewrite)  # noqa: B023


def _admitted(ns, image):
    pod = {"metadata": {"name": "trial"}, "spec": {"containers": [{"name": "app", "image": image}]}}
    admitted = ns.api.request("POST", ns.api.path("Pod", None, ns.name), pod, params={"dryRun": "All"})
    return admitted["spec"]["containers"][0]["image"]
