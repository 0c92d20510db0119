"""`relobs notify`, with the arguments and the rights that the chart gives it."""

from tests.harness.chart import only, render
from tests.harness.commands import Commands
from tests.harness.deploy_tools import deploy
from tests.harness.notifier import Notifier
from tests.harness.receivers import SLACK_PATH, TOKEN, Receivers
from tests.harness.waiting import eventually

COMMIT = "3f" * 20


def test_each_release_is_told_once_through_restarts_and_a_target_that_is_down(operator, cluster, ns, tmp_path):
    ns.record("before", ns.deployment("old", replicas=1), settleSeconds=0)
    ns.wait_phase("before", "Succeeded")
    ns.kubectl("label", "namespace", ns.name, "relobs.dev/observe=true")
    ns.kubectl("annotate", "namespace", ns.name, "relobs.dev/settle-seconds=0")
    with Receivers() as receivers:
        targets = [
            receivers.to("webhook"),
            receivers.to("slack", "outcome=failed"),
            receivers.to("github", "owner=shop"),
        ]
        values = {"watchNamespaces": [ns.name], "notify": {"enabled": True, "targets": targets, "clusterName": "prod"}}
        objects = [body for body in render(values, namespace=ns.name) if "notify" in body["metadata"]["name"]]
        for body in objects:
            ns.api.create(body)
        pod = only(objects, "Deployment")["spec"]["template"]["spec"]
        ns.api.delete("Deployment", pod["serviceAccountName"], ns.name)
        _, _, *arguments = pod["containers"][0]["args"]

        def told(*expected):
            def probe():
                assert [each for each in receivers.told() if "-notify-" not in each] == list(expected)
                return True

            eventually(probe, "the messages")

        account = cluster.kubeconfig_for(ns.name, pod["serviceAccountName"])
        with Notifier(cluster, *arguments, kubeconfig=account) as notifier:
            command = deploy("kubectl", tmp_path, [ns.manifest(replicas=1), ns.manifest(name="api", replicas=1)])
            for name in ("shop-1", "unchanged"):
                Commands(ns)("run", "--owner", "shop", "--name", name, "--commit", COMMIT, "--", *command)
            told("shop-1 succeeded")

            assert notifier.process.stop() == 0
            ns.release("bad", "web", "green-nopull", stallSeconds=1)
            ns.wait_phase("bad", "Stalled")
            receivers.interfere = lambda delivery: (503, {}) if delivery.service == "webhook" else None
            notifier.start()
            (chat,) = eventually(lambda: receivers.of("slack"), "the chat message")
            assert "`Deployment/web` in `prod/" in chat.body["text"]
            assert "ImagePull app" in chat.body["text"]
            eventually(lambda: notifier.metric("backlog", target="webhook") == 1, "the backlog to show")

            notifier.process.kill()
            receivers.interfere = lambda delivery: None
            notifier.start()
            told("shop-1 succeeded", "bad failed")
            ns.heal("green-nopull")
            told("shop-1 succeeded", "bad failed", "bad succeeded")
            log = notifier.process.log()
        assert not receivers.refused
    assert not any(secret in log for secret in (SLACK_PATH, TOKEN, "traceback"))


def test_without_the_right_to_keep_its_ledger_it_names_that_right_and_ends(ns):
    Commands(ns).as_account("reader", ("relobs.dev", "releaseobservations releasesets", "list watch"))
    with Receivers() as receivers:
        done = ns.cluster.relobs(
            "notify", "--to", receivers.url, "--kubeconfig", ns.cluster.kubeconfig_for(ns.name, "reader"), check=False
        )
    assert done.returncode == 1
    assert "grant get, create and patch on configmaps" in done.stderr
