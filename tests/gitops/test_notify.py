"""`relobs notify` beside the sets that the real Argo CD and Flux make at every sync."""

import pytest

from tests.harness.notifier import Notifier
from tests.harness.receivers import Receivers
from tests.harness.waiting import consistently, eventually


@pytest.mark.parametrize("app", ["argocd", "kustomization"], indirect=True)
def test_a_sync_that_changes_nothing_or_fails_again_is_not_told(operator, cluster, ns, app):
    ns.kubectl("label", "namespace", ns.name, "relobs.dev/observe=true")
    with Receivers() as receivers, Notifier(cluster, "--to", receivers.to("webhook"), "-n", ns.name):

        def outcomes():
            return [each.split()[1] for each in receivers.told()]

        for image, expected in (("blue", ["succeeded"]), ("green-nopull", ["succeeded", "failed"])):
            files = {"web": app.workload(image), "api": app.workload("blue", "api"), "gate": app.gate(stallSeconds=15)}
            assert app.release(files).passed is (image == "blue")
            app.sync()
            assert app.result().passed is (image == "blue")
            eventually(lambda expected=expected: len(outcomes()) >= len(expected), "the message")
            consistently(lambda expected=expected: outcomes() == expected, seconds=4)
        ns.heal("green-nopull")
        ns.wait_rolled_out("web")
        app.sync()
        assert app.result().passed
        eventually(lambda: len(outcomes()) > 2, "the message")
        consistently(lambda: outcomes() == ["succeeded", "failed", "succeeded"], seconds=4)
