"""`relobs observe`."""

from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from threading import Event

import pytest

from tests.harness.commands import KINDS


@pytest.mark.parametrize("kind", KINDS)
def test_observe_pins_what_is_there(operator, cluster, ns, relobs, kind):
    assert f"no {kind}/web" in relobs("observe", f"{kind}/web", "--owner", "team", code=1).err
    live = ns.workload(kind, replicas=1, wait=True)
    relobs("observe", f"{kind}/web", "--owner", "team", "--name", "blue", "--wait")
    assert ns.get_record("blue")["spec"]["intent"]["revision"] == 1
    assert ns.get_record("blue")["spec"]["target"]["uid"] == live["metadata"]["uid"]

    with cluster.controllers_held():
        written = ns.set_image("web", "green")
        relobs("observe", f"{kind}/web", "--owner", "team", "--name", "green")
    intent = ns.get_record("green")["spec"]["intent"]
    assert (intent.get("revision"), intent["generation"]) == (None, written["metadata"]["generation"])
    assert relobs("wait", "green", "-o", "json").record["revision"] == 2


@pytest.mark.parametrize("kind", KINDS)
def test_observe_never_records_another_release_than_the_one_meant(operator, ns, relobs, kind):
    def observe(*flags, code):
        return relobs("observe", f"{kind}/web", "--owner", "team", "--wait", *flags, code=code)

    ns.workload(kind, replicas=1, spec={"template": {"metadata": {"annotations": {"release": "1"}}}}, wait=True)
    ns.wait_rolled_out(ns.annotate_template("web", {"release": "2"}))
    blue = ("--image", f"app={ns.image('blue')}")

    assert "has moved on" in observe(*blue, "--annotation", "release=1", code=4).err
    assert "another tag" in observe("--image", f"app={ns.image('green')}", code=1).err
    assert not ns.records()
    assert observe(*blue, "--annotation", "release=2", "-o", "json", code=0).record["revision"] == 2


def test_scaling_neither_hides_the_release_nor_spoils_its_verdict(operator, ns, relobs):
    ns.deployment(replicas=1, wait=True)
    stop = Event()

    def autoscale():
        for replicas in cycle((2, 1)):
            ns.scale("web", replicas)
            if stop.wait(0.2):
                return

    with ThreadPoolExecutor() as threads:
        scaling = threads.submit(autoscale)
        try:
            names = [relobs("observe", "deploy/web", "--owner", "team", "-o", "name").out.strip() for _ in range(4)]
        finally:
            stop.set()
        scaling.result()
    assert [record["revision"] for record in relobs("wait", *names, "-o", "json").json["records"]] == [1] * 4


def test_options_come_from_annotations_and_a_bad_one_is_named(operator, ns, relobs):
    annotations = {
        "relobs.dev/max-unreachable": "10%",
        "relobs.dev/watch-seconds": "1h",
        "relobs.dev/setle-seconds": "5",
    }
    ns.deployment(replicas=0, metadata={"annotations": annotations})

    done = relobs("observe", "deploy/web", "--owner", "team", "--name", "web", "--watch-for", "1.5h")

    stored = ns.get_record("web")
    assert (stored["spec"]["maxUnreachable"], stored["spec"]["watchSeconds"]) == ("10%", 5400)
    assert stored["metadata"]["labels"]["relobs.dev/created-by"] == "observe"
    assert "did you mean relobs.dev/settle-seconds?" in done.err
    assert "did you mean relobs.dev/settle-seconds?" in relobs("explain", "web").out


def test_a_selector_or_a_helm_release_becomes_a_set(operator, ns, relobs):
    def of_helm(release, **labels):
        labels["app.kubernetes.io/managed-by"] = "Helm"
        return {"labels": labels, "annotations": {"meta.helm.sh/release-name": release}}

    def observe(*flags, code=0):
        return relobs("observe", *flags, "--owner", "team", "--wait", "-o", "json", code=code)

    ns.deployment("web", replicas=1, metadata=of_helm("shop", tier="front"))
    ns.statefulset("db", "green", replicas=1, metadata=of_helm("shop"))
    ns.deployment("blog", "nopull", replicas=1, metadata=of_helm("blog", tier="front"))

    assert "no workload" in observe("-l", "tier=none", code=7).err
    assert "nor does any other" in observe("--helm-release", "shop", "--image", "app=other:1", code=1).err
    assert not ns.records()

    shop = observe("--helm-release", "shop", "--image", f"app={ns.image('green')}", "--name", "shop-1").json
    assert sorted(record["target"]["name"] for record in shop["records"]) == ["db", "web"]
    assert [(each["name"], len(each["members"])) for each in shop["sets"]] == [("shop-1", 2)]
    relobs("wait", "releaseset", "shop-1", "--current", "--timeout=60s")

    front = observe("-l", "tier=front", "--name", "front", "--fail-fast=0", code=16).json
    assert sorted(record["target"]["name"] for record in front["records"]) == ["blog", "web"]
    assert "Blocked Deployment/blog:" in relobs("wait", "relset/front", "--fail-fast=0", "--timeout=60s", code=16).out
    text = relobs("explain", "releaseset/front").out
    assert text.index("Deployment/blog  ") < text.index("Deployment/web  ")
    assert "ImagePull app" in text

    ns.set_image("web", "amber")
    assert "no longer current" in relobs("wait", "releaseset/shop-1", "--current", code=4).out
