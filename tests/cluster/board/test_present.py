"""The board says what is true now, in the words of `status` and `explain`, and only as far as it knows."""

import json
import re
import signal
import socket
from urllib.parse import urlencode, urlsplit

import yaml
from playwright.sync_api import expect

from tests.harness.cluster import simulated_cluster
from tests.harness.commands import Commands, core
from tests.harness.deploy_tools import deploy, migration
from tests.harness.sets import create_set, set_of, wait_set
from tests.harness.waiting import eventually


def visit(page, path, **query):
    """Another page of the board that is open."""
    page.goto(urlsplit(page.url)._replace(path=path, query=urlencode(query)).geturl())


def states(relobs, *flags):
    return {each["name"]: each["state"] for each in relobs("status", "-o", "json", *flags).json["workloads"]}


def test_the_present_leads_in_one_word_and_every_workload_is_found(operator, ns, relobs, board, page):
    names = ("down", "idle", "looping", "by-hand", "frozen")
    records = {name: ns.record(f"{name}-1", ns.deployment(name, replicas=1), watchSeconds=0) for name in names}
    for name in names:
        ns.wait_phase(f"{name}-1", "Succeeded")
        set_of(ns, f"{name}-set", [records[name]])
        wait_set(ns, f"{name}-set", "Succeeded")
    # A set with a selector judges its members itself, and does not follow their records.
    ns.patch("down", {"metadata": {"labels": {"part": "down"}}})
    create_set(ns, "down-gate", selector={"matchLabels": {"part": "down"}}, watchSeconds=0, settleSeconds=0)
    wait_set(ns, "down-gate", "Succeeded")
    ns.behave(ns.pods("down")[0], "crash")
    ns.scale("idle", 0)
    ns.release("looping-2", "looping", "green-crash")
    ns.set_image("by-hand", "nopull")
    ns.pause("frozen")
    ns.release("frozen-2", "frozen", "green", pause={"owner": "freeze"})
    words = {"down": "Down", "idle": "Idle", "looping": "Blocked", "by-hand": "Blocked", "frozen": "Paused"}
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(board().url)
    eventually(lambda: states(relobs, "--all") == words, "status to have every word")

    for name, word in words.items():
        if word != "Idle":
            visit(page, "/", q=f"deploy/{name}")
            expect(page.locator(".calls > li .state")).to_have_text(word)
        visit(page, "/workload", namespace=ns.name, kind="Deployment", name=name)
        expect(page.locator("h1 .badge")).to_have_text(word)
        expect(page.locator(".verdict strong")).to_have_text(f"{word}:")
        expect(page.locator(".timeline .badge").first).to_have_text(word)
        expect(page.get_by_role("heading", name="Serving now")).to_be_in_viewport()
        assert relobs("explain", f"deployment/{name}").out.startswith(word)
    for name in ("down", "idle"):
        for path, subject in (("/set", f"{name}-set"), ("/release", f"{name}-1")):
            visit(page, path, namespace=ns.name, name=subject)
            expect(page.locator("h1 .badge")).to_have_text(words[name])
            expect(page.locator(".verdict")).to_contain_text(re.compile("succeeded", re.I))
            expect(page.locator("main .badge.good")).to_have_count(0)
            expect(page.locator("main")).not_to_contain_text("has 1/1 available")
    visit(page, "/set", namespace=ns.name, name="down-gate")
    expect(page.locator("h1 .badge")).to_have_text("Down")
    assert relobs("explain", "releaseset/down-gate").out.startswith("Down")
    visit(page, "/release", namespace=ns.name, name="down-1")
    expect(page.locator("[data-key=blockers]")).to_contain_text(re.compile("CrashLoop app.*Pod/down-", re.S))
    visit(page, "/release", namespace=ns.name, name="looping-2")
    expect(page.locator(".steps")).to_contain_text("relobs rollback looping-2 --to looping-1")
    for command in page.locator(".command code").all_text_contents():
        assert "--context" in command
    visit(page, "/workload", namespace=ns.name, kind="Deployment", name="by-hand")
    expect(page.locator(".timeline > li").first).to_contain_text(re.compile("no record.*app:nopull", re.S))

    # Neither a pause by another team nor plain kubectl takes a workload from its owner.
    visit(page, "/", owner="release-on-call")
    expect(page.locator(".calls h3 a")).to_have_count(4)
    assert states(relobs, "--owner", "release-on-call").keys() == words.keys() - {"idle"}
    assert list(states(relobs, "--owner", "freeze")) == ["frozen"]
    cause = page.locator(".calls li", has_text="by-hand").locator(".cause")
    expect(cause).to_contain_text("not found")
    assert cause.evaluate("text => text.scrollHeight <= text.clientHeight")

    visit(page, "/workloads", q="frozen app:blue")
    expect(page.locator("tbody td")).to_contain_text(re.compile("app:green.*still running.*app:blue", re.S))
    assert "frozen" in states(relobs, "--image", ns.image("blue"))
    visit(page, "/workloads", q="looping-2")
    expect(page.locator("tbody th a")).to_have_text(["looping"])
    visit(page, "/", q="idle")
    expect(page.locator(".tiles")).to_contain_text(re.compile(r"0of 1 workload\b"))

    ns.api.delete("ReleaseObservation", "idle-1", ns.name)
    visit(page, "/set", namespace=ns.name, name="idle-set")
    expect(page.locator("tbody th")).to_contain_text("its record is gone")
    page.get_by_role("link", name="idle", exact=True).click()
    expect(page.locator("h1")).to_contain_text("idle Idle")


def test_updates_go_on_around_the_reader_and_a_stopped_board_has_nothing_green(operator, ns, board, page):
    ns.record("old", ns.deployment("old", "nopull", 1), stallSeconds=1)
    ns.record("well", ns.deployment("well", replicas=1))
    ns.wait_phase("old", "Stalled")
    running = board()
    page.goto(running.url)
    page.get_by_label("Search").fill("half-typed")
    row = page.locator(".calls > li", has_text="deployment/old")
    row.locator(".command code").click()
    row.get_by_role("button").focus()

    ns.deployment("outage", "crash", 1, metadata={"annotations": {"relobs.dev/owner": "newcomer"}})
    expect(page.locator(".calls > li").first).to_contain_text(re.compile("Down.*outage", re.S))
    assert page.evaluate("getSelection().toString()").startswith("relobs explain deployment/old")
    expect(row.get_by_role("button")).to_be_focused()
    expect(page.get_by_label("Owner")).to_contain_text("newcomer")
    expect(page.get_by_label("Search")).to_have_value("half-typed")

    page.set_viewport_size({"width": 360, "height": 500})
    visit(page, "/release", namespace=ns.name, name="well")
    verdict = page.locator("h1 .badge")
    expect(verdict).to_have_text("Succeeded")
    green = verdict.evaluate("badge => getComputedStyle(badge).color")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    running.process.send_signal(signal.SIGTERM)
    running.finish(0)
    expect(page.locator("#lost")).to_be_in_viewport()
    expect(page).to_have_title(re.compile(r"^\(stopped\)"))
    colours = "all => all.filter(each => each.checkVisibility()).map(each => getComputedStyle(each).color)"
    assert green not in page.locator("body *").evaluate_all(colours)


def test_a_failed_migration_is_its_sets_row_until_the_next_good_release(operator, ns, relobs, board, page, tmp_path):
    def release(version, job_image, code):
        settings = core("ConfigMap", "settings", data={"LEVEL": version})
        web = ns.manifest(
            image=f"v{version}", replicas=1, container={"envFrom": [{"configMapRef": {"name": "settings"}}]}
        )
        job = migration(ns, job_image) | {"metadata": {"name": f"migrate-{version}"}}
        command = deploy("kubectl", tmp_path / version, [settings, web, job])
        relobs("run", "--name", f"shop-{version}", "--owner", "shop", "--", *command, code=code)

    release("1", "blue", 0)
    release("2", "crash", 14)
    page.goto(board().url)
    row = page.locator(".calls > li")
    expect(row.locator(".state")).to_have_text("Failed")
    for text in ("2 workloads and 1 object", "migrate-2", "ConfigMap/settings: LEVEL", "rollback releaseset/shop-2"):
        expect(row).to_contain_text(text)
    expect(page.locator("[data-key=latest] tbody th a")).to_have_text(["shop-2", "shop-1"])
    assert "released with relset/shop-2" in relobs("status").out
    row.get_by_role("link", name="shop-2").click()
    expect(page.locator("h1")).to_contain_text("shop-2 Failed")
    expect(page.locator("[data-key=objects]")).to_contain_text("settings")
    expect(page.locator("[data-key=configuration]")).to_contain_text("Deployment/web: Loaded")
    page.get_by_role("link", name="migrate-2", exact=True).click()
    expect(page.locator(".steps")).to_contain_text("relobs rollback releaseset/shop-2")

    visit(page, "/")
    ns.record("backfill", ns.create(migration(ns, "crash") | {"metadata": {"name": "backfill"}}))
    ns.wait_phase("backfill", "Failed")
    release("3", "blue", 0)
    expect(row.locator("h3 a")).to_have_text(["backfill"])
    assert states(relobs) == {"backfill": "Failed"}
    ns.delete("backfill")
    row.get_by_role("link", name="backfill").click()
    expect(page.locator(".steps")).to_contain_text("relobs decide backfill abandon")


def test_a_set_that_failed_over_an_object_or_configuration_has_a_row_until_that_is_mended(
    operator, ns, relobs, board, page
):
    uses = {"envFrom": [{"configMapRef": {"name": "settings"}}]}

    def sets():
        found = relobs("status", "-o", "json").json["sets"]
        return {each["name"].partition("-")[0]: (each["state"], each["cause"]) for each in found}

    # With these, `status` reads the Pods only of the workloads in doubt.
    for index in range(6):
        ns.deployment(f"idle-{index}", replicas=0)
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "missing"}
    scaler = core("HorizontalPodAutoscaler", "api", apiVersion="autoscaling/v2")
    relobs.apply(scaler | {"spec": {"scaleTargetRef": target, "maxReplicas": 2}}, "--name", "scaling")
    ns.create(core("ConfigMap", "settings", data={"LEVEL": "a"}))
    ns.deployment(replicas=1, container=uses, wait=True)
    relobs.apply(
        core("ConfigMap", "settings", data={"LEVEL": "b"}), "--name", "tuning", "--wait", "--force-conflicts", code=7
    )
    page.goto(board().url)
    failed = {"scaling": ("Stalled", "ObjectFailing"), "tuning": ("Inconclusive", "ConfigurationNotLoaded")}
    eventually(lambda: sets() == failed, "both rows")

    rows = page.locator(".calls > li")
    expect(rows.locator(".state")).to_have_text(["Stalled", "Inconclusive"])
    expect(rows.first).to_contain_text(re.compile("1 object.*HorizontalPodAutoscaler/api.*missing", re.S))
    expect(rows.last).to_contain_text("Configuration: ConfigMap/settings: LEVEL")
    restart = rows.last.locator(".command code").inner_text()
    assert restart.startswith(f"kubectl rollout restart deployment/web -n {ns.name} --context ")
    assert restart in relobs("status").out
    ns.cluster.kubectl(*restart.split()[1:])
    expect(rows.locator("h3 a")).to_contain_text(["scaling"])
    expect(rows).to_have_count(1)
    expect(page.locator("[data-key=latest] tr", has_text="tuning").locator(".badge")).to_have_text("Mended")
    eventually(lambda: list(sets()) == ["scaling"], "the row to go")


def test_two_clusters_that_differ_beside_one_that_does_not_answer(ns, board, page, tmp_path):
    digests = {"staging": "a" * 64, "prod": "b" * 64}
    with simulated_cluster(nodes=1) as second, second.namespace(ns.name) as prod, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        config = {"clusters": [], "users": [], "contexts": []}
        for name, place in (("staging", ns), ("prod", prod), ("dead", ns)):
            own = yaml.safe_load(place.cluster.kubeconfig.read_text())
            if name == "dead":
                own["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{closed.getsockname()[1]}"
            else:
                place.deployment("cart", f"{ns.image('1.2')}@sha256:{digests[name]}", 1)
                place.deployment("same", replicas=1)
            for key in ("clusters", "users"):
                config[key].append(own[key][0] | {"name": name})
            config["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
        prod.deployment("ledger", "crash", 1)
        (tmp_path / "three").write_text(json.dumps(config))
        contexts = [f"--context={name}" for name in ("staging", "prod", "dead")]
        page.goto(board(*contexts, user=Commands(ns, tmp_path / "three")).url)

        row = page.locator(".calls > li")
        expect(row).to_contain_text(re.compile("Down.*ledger.*prod.*--context prod", re.S))
        suggested = row.locator(".command code").inner_text().split()[1:]
        assert ns.cluster.relobs(*suggested).stdout.startswith("Down")
        row.get_by_role("link", name="ledger").click()
        expect(page.locator("[data-key=blockers] .command")).to_contain_text("--context prod")

        visit(page, "/workloads", show="differing")
        expect(page.locator("tbody code")).to_have_text(["app:1.2@aaaaaaa", "app:1.2@bbbbbbb"])
        visit(page, "/workloads", cluster="prod")
        for name in ("cart", "Attention"):
            expect(page.get_by_role("link", name=name, exact=True)).to_have_attribute(
                "href", re.compile("cluster=prod")
            )

        content = page.locator("#content")
        visit(page, "/workloads", q="nothing")
        expect(content).to_contain_text(re.compile("No workload matches in staging or prod.*may be one in dead", re.S))
        visit(page, "/", cluster="staging")
        expect(content).to_contain_text("No release needs anyone")
        visit(page, "/", cluster="dead")
        expect(content).to_contain_text("Nothing is known")
        visit(page, "/workload", cluster="dead", namespace=ns.name, kind="Deployment", name="cart")
        expect(content).to_contain_text("Whether dead has Deployment/cart is not known")
        visit(page, "/workload", cluster="staging", namespace=ns.name, kind="Deployment", name="ledger")
        expect(content).to_contain_text("staging has no Deployment/ledger")
