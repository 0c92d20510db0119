"""What is kept of a refusal whose words a webhook chose, or whose request could not be read."""

import pytest

from release_observer.client.release.refusals import refusal_text
from release_observer.diagnosis.refusals import classify_refusal
from release_observer.kube.client import ApiError

SENT = {
    "kind": "Deployment",
    "metadata": {"name": "web", "labels": {"app": "webhook"}},
    "spec": {"env": [{"name": "DSN", "value": 'correct horse\nBattery-Staple9 "x"'}], "image": "app:v2"},
}
DENIED = 'admission webhook "check.example" denied the request: '
KYVERNO = 'admission webhook "validate.kyverno.svc-fail" denied the request: '
BLOCKED = "resource Deployment/a/web was blocked due to the following policies \n\nno-plain-text:\n  rule: "


@pytest.mark.parametrize("sent", [SENT, None], ids=["read", "unread"])
@pytest.mark.parametrize(
    ("message", "kind", "name"),
    [
        (DENIED + 'DSN is correct horse\nBattery-Staple9 "x"', "AdmissionWebhook", "check.example"),
        (DENIED + r'DSN is "correct horse\nBattery-Staple9 \"x\""', "AdmissionWebhook", "check.example"),
        (DENIED + "DSN starts with 'CORRECT HO' and has battery-sta...", "AdmissionWebhook", "check.example"),
        (KYVERNO + BLOCKED + "'found correct horse'", "AdmissionPolicy", "no-plain-text"),
        (
            'Deployment.apps "web" is invalid: spec.env: Invalid value: {"a":"correct: horse"}: too long',
            "Validation",
            None,
        ),
        ('Deployment "web" is invalid: [a: Not found: "correct", b: Duplicate value: "horse"]', "Validation", None),
        ("failed to create typed patch object (a/web): .a: expected list, got &{correct\nhorse}", "Validation", None),
    ],
)
def test_the_gate_stays_and_the_value_goes(message, kind, name, sent):
    text = refusal_text(ApiError(400, message), sent)
    gate = classify_refusal(text)
    assert (gate.kind, gate.name) == (kind, name)
    assert not [word for word in ("correct", "horse", "battery") if word in text.lower()]


def test_a_webhooks_own_words_and_names_stay():
    message = DENIED + 'container "DSN" of "web" must not use app:v2; set "runAsNonRoot"'
    assert refusal_text(ApiError(400, message), SENT) == message


@pytest.mark.parametrize("code", [0, 409, 429, 500, 503])
def test_a_fault_of_the_server_is_no_refusal(code):
    assert refusal_text(ApiError(code, "etcdserver: leader changed"), SENT) is None
