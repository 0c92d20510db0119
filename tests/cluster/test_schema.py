"""What the API server itself enforces."""

import pytest

from release_observer.api.crd import custom_resource_definition
from release_observer.kube.client import ApiError
from tests.harness.namespace import RECORD
from tests.harness.verdicts import from_now

pytestmark = pytest.mark.usefixtures("no_operator")

IMAGES = [{"container": "app", "image": "app:green"}]
CHECKS = {"checks": [{"name": "smoke"}]}
FINAL = {
    "observedGeneration": 1,
    "phase": "Superseded",
    "reason": "TemplateChanged",
    "finishTime": "2026-01-01T00:00:00Z",
    "binding": {"uid": "u", "generation": 1, "templateDigest": "sha256:" + "0" * 64, "time": "2026-01-01T00:00:00Z"},
}


def attestation(result):
    return {"check": "smoke", "result": result, "revision": 1, "revisionUid": "u"}


def refusal(action):
    with pytest.raises(ApiError) as refused:
        action()
    assert refused.value.code == 422
    return refused.value.message


def test_defaults(ns):
    ns.use_default_proof()
    record = ns.record("r", intent={"images": IMAGES}, target={"kind": None})
    assert record["status"] == {"observedGeneration": -1}
    assert record["spec"] == {
        "target": {"kind": "Deployment", "name": "web"},
        "intent": {"images": IMAGES},
        "owner": "release-on-call",
        "origin": "Declared",
        "blocking": True,
        "acceptExisting": False,
        "timeoutSeconds": 1800,
        "minAvailableReplicas": 1,
    }


def test_records_that_cannot_be_created(ns):
    cases = [
        ({"intent": {}}, "intent needs at least one of"),
        ({"intent": {"images": [], "templateAnnotations": {}}}, "intent needs at least one of"),
        ({"intent": {"generation": 2}, "target": {"uid": "u"}}, "intent needs at least one of"),
        ({"intent": {"revision": 2}}, "spec.target.uid is required"),
        ({"intent": {"images": IMAGES, "generation": 2}}, "spec.target.uid is required"),
        ({"intent": {"images": IMAGES * 2}}, "Duplicate value"),
        ({"intent": {"templateDigest": "abc"}}, "spec.intent.templateDigest"),
        ({"owner": None}, "spec.owner: Required"),
        ({"owner": "a\x1b[2J"}, "spec.owner"),
        ({"owner": "x" * 254}, "spec.owner"),
        ({"target": {"name": "../secrets"}}, "spec.target.name"),
        ({"timeoutSeconds": 0}, "spec.timeoutSeconds"),
        ({"decision": {"action": "Hold"}}, "Hold needs an expiryTime"),
        ({"pause": {"expiryTime": "0001-01-01T00:00:00Z"}}, "between the years"),
    ]
    for spec, cause in cases:
        assert cause in refusal(lambda spec=spec: ns.record("r", **{"intent": {"images": IMAGES}, **spec})), spec


def test_identity_cannot_be_edited_added_or_removed(ns):
    ns.record("r", intent={"images": IMAGES, "templateAnnotations": {"id": "1"}}, acceptance=CHECKS)
    for spec in [
        {"intent": {"images": [{"container": "app", "image": "app:amber"}]}},
        {"intent": {"templateAnnotations": None}},
        {"target": {"uid": "u"}},
        {"origin": "Automatic"},
        {"acceptance": None},
        {"refusal": {"message": "no"}},
    ]:
        assert "create a new record" in refusal(lambda spec=spec: ns.patch_record("r", {"spec": spec})), spec
    assert "spec: Required" in refusal(lambda: ns.patch_record("r", {"spec": None}))
    hold = {"action": "Hold", "expiryTime": from_now(hours=1)}
    assert ns.patch_record("r", {"spec": {"owner": "other", "decision": hold}})["spec"]["decision"] == hold


def test_attestations_are_append_only(ns):
    failed, passed = attestation("Failed"), attestation("Passed")
    ns.record("r", intent={"images": IMAGES}, acceptance=CHECKS, attestations=[failed])
    for edited in (None, [], [passed], [passed, failed]):
        assert "append-only" in refusal(lambda edited=edited: ns.patch_record("r", {"spec": {"attestations": edited}}))
    assert len(ns.patch_record("r", {"spec": {"attestations": [failed, passed]}})["spec"]["attestations"]) == 2


def test_a_final_verdict_cannot_be_rewritten_even_through_status(ns):
    def write(status):
        return ns.api.patch(RECORD, "r", {"status": status}, ns.name, subresource="status")

    ns.record("r", intent={"images": IMAGES})
    write({**FINAL, "phase": "Stalled"})
    write(FINAL)
    for status in [
        None,
        {"phase": "Succeeded"},
        {"phase": None},
        {"reason": "Other"},
        {"binding": None},
        {"binding": {"revision": 9}},
        {"finishTime": None},
    ]:
        assert "the verdict is final" in refusal(lambda status=status: write(status)), status
    assert write({"message": "later"})["status"]["phase"] == "Superseded"


def test_columns_selectors_and_explain(ns):
    ns.record("r", intent={"images": IMAGES})
    ns.record("other", "api", intent={"images": IMAGES}, owner="other")
    expiry = from_now(hours=1)
    pause = {"owner": "dba", "startTime": from_now(), "expiryTime": expiry}
    ns.api.patch(RECORD, "r", {"status": {"phase": "Paused", "pause": pause}}, ns.name, subresource="status")

    header, row = ns.kubectl("get", "relobs", "r", "-o", "wide").stdout.splitlines()
    columns = "NAME TARGET REVISION PHASE REASON READY STABLE BLOCKER OWNER AGE IMAGE PAUSE-EXPIRY MESSAGE"
    assert header.split() == columns.split()
    assert expiry in row
    for selector in ("status.phase=Paused", "spec.target.name=web", "spec.owner=release-on-call"):
        assert [item["metadata"]["name"] for item in ns.api.items(RECORD, ns.name, fields=selector)] == ["r"]
    assert "RFC 8785" in ns.kubectl("explain", "relobs.spec.intent.templateDigest").stdout


def test_every_field_has_a_description():
    def undescribed(schema, path):
        for name, child in schema.get("properties", {}).items():
            if not child.get("description"):
                yield f"{path}.{name}"
            yield from undescribed(child.get("items", child), f"{path}.{name}")

    root = custom_resource_definition()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    assert list(undescribed(root, "")) == [".metadata"]  # The API server allows none there.
