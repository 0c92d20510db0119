"""`relobs board` in headless Chromium, against the real control plane."""

import http.client
import json
import re
import signal
from urllib.parse import urlsplit

import yaml
from playwright.sync_api import expect

from tests.harness.commands import Commands, as_yaml
from tests.harness.proxy import FaultProxy
from tests.harness.sets import set_of, wait_set
from tests.harness.waiting import eventually

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=2</script> & "quoted"'


def test_a_release_sticks_and_recovers_without_a_reload(operator, ns, board, page):
    page.goto(board().url)
    page.evaluate("window.loadedOnce = true")
    expect(page.locator("#content")).to_contain_text(f"There is none in namespace {ns.name}")
    assert "token" not in page.url

    ns.record("blue", ns.deployment(replicas=1))
    expect(page.locator("#content")).to_contain_text("No release needs anyone")
    ns.wait_phase("blue", "Succeeded")
    ns.release("green", "web", "green-nopull", stallSeconds=1)

    call = page.locator(".calls > li")
    expect(call).to_contain_text(re.compile("Stalled.*web.*ImagePull app.*release-on-call", re.S))
    expect(page).to_have_title(re.compile(r"^\(1\)"))
    call.get_by_role("button", name="Copy").click()
    expect(call.get_by_role("button")).to_have_text(re.compile("Cop(ied|y)"))
    assert page.evaluate("navigator.clipboard.readText()").startswith(f"relobs explain deployment/web -n {ns.name}")

    page.get_by_role("link", name="Workloads").focus()
    ns.heal("green-nopull")
    expect(page.locator("#content")).to_contain_text("No release needs anyone")
    expect(page.get_by_role("link", name="Workloads")).to_be_focused()
    assert page.evaluate("window.loadedOnce")


def test_every_page_can_be_reached_fits_a_phone_and_keeps_markup_as_text(operator, ns, board, page):
    manifests = as_yaml([ns.manifest(replicas=1), ns.manifest(name="api", replicas=1)])
    ns.relobs("apply", "-f", "-", "--owner", "shop", "--wait", "--source-url", "https://ci.example/7", input=manifests)
    source = {"url": "javascript:document.title=3", "repository": "https://git.example/shop", "actor": MARKUP}
    image = "123456789012.dkr.ecr.eu-west-1.amazonaws.com/platform/checkout-api:2030.01.31-nopull"
    ns.release("bad", "web", image, stallSeconds=1, owner=MARKUP, source=source)
    ns.pause("api")
    ns.release("held", "api", "green", pause={"reason": MARKUP, "maxSeconds": 7200})
    ns.wait_phase("bad", "Stalled")
    ns.wait_phase("held", "Paused")
    page.set_viewport_size({"width": 360, "height": 740})
    requested = []
    page.on("request", lambda request: requested.append(urlsplit(request.url).hostname))

    def shows(heading, *texts):
        expect(page.get_by_role("heading", level=1)).to_contain_text(heading)
        for text in texts:
            expect(page.locator("main")).to_contain_text(text)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.locator("main img, main script, [href^=javascript]").count() == 0

    page.goto(board().url)
    shows("Who must act", f"Owner{MARKUP}", f"paused ({MARKUP})", "Runs out in1h5")
    page.locator(".calls").get_by_role("link", name="web", exact=True).press("Enter")
    shows(
        "web, revision 2", f"{ns.image('blue')} → {image}", "not found", "relobs rollback bad --to web-", source["url"]
    )
    expect(page.get_by_role("link", name=source["repository"])).to_have_attribute("href", source["repository"])
    page.get_by_role("link", name="Deployment/web").click()
    shows("web Stalled", "Revision 2 Stalled current", "Revision 1 Succeeded last good")
    page.get_by_role("link", name="Revision 1").click()
    shows("web, revision 1", "Released with", "web this one")
    page.get_by_role("heading", name="Released with").get_by_role("link").click()
    shows("Replaced", "It had succeeded", "Workloads", "https://ci.example/7")
    page.get_by_role("link", name="Figures").click()
    shows("Delivery figures", "2 good, 1 failed", MARKUP)
    expect(page.locator("rect.bad[role=img]").first).to_be_visible()

    page.get_by_role("link", name="Workloads").click()
    shows("Workloads", "checkout-api:2030.01.31-nopull", "Paused")
    page.keyboard.press("/")
    page.keyboard.type("checkout")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("q=checkout"))
    expect(page.locator("tbody tr")).to_have_count(1)
    page.goto(page.url.replace("/workloads?", "/release?name=<b>gone&"))
    shows("Not found", "no record <b>gone")
    assert set(requested) == {"127.0.0.1"}


def test_a_lost_cluster_is_unknown_beside_a_live_one_and_so_is_a_lost_board(cluster, ns, board, page, tmp_path):
    ns.deployment(replicas=1, wait=True)
    with FaultProxy(cluster.kubeconfig) as proxy:
        config = {"clusters": [], "users": [], "contexts": []}
        for name, path in (("near", cluster.kubeconfig), ("arn:far/away", proxy.kubeconfig)):
            own = yaml.safe_load(path.read_text())
            for key in ("clusters", "users"):
                config[key].append(own[key][0] | {"name": name})
            config["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
        (tmp_path / "both").write_text(json.dumps(config))
        running = board("--context", "near", "--context", "arn:far/away", user=Commands(ns, tmp_path / "both"))
        page.goto(running.url.replace("/?", "/workloads?"))
        verdicts = page.locator("tbody .badge")
        expect(verdicts).to_have_text(["Succeeded", "Succeeded"])

        with proxy.dropping():
            expect(verdicts).to_have_text(["Succeeded", "Unknown"])
            expect(page.locator("#notices")).to_contain_text("The state of arn:far/away is unknown")
            page.get_by_role("link", name="Attention").click()
            expect(page.locator("#content")).to_contain_text("Part of the picture is missing")
        expect(page.locator("#content")).to_contain_text("No release needs anyone")
        page.get_by_role("link", name="Workloads").click()
        page.locator("td a").last.click()
        expect(page.locator("main")).to_contain_text(re.compile("arn:far/away.*No release is on record", re.S))

        running.process.send_signal(signal.SIGTERM)
        running.finish(0)
    expect(page.locator("#lost")).to_contain_text("The board does not answer")


def test_a_missing_right_explains_itself(ns, board, page):
    ns.deployment(replicas=0)
    page.goto(board(user=Commands(ns).as_account("guest", ("apps", "deployments", "get list watch"))).url)
    expect(page.locator("#notices")).to_contain_text("you may not list and watch")
    expect(page.locator("#content")).to_contain_text("Nothing is known")


def test_it_answers_only_a_get_with_the_token_under_a_loopback_name(ns, board):
    ns.deployment("private", replicas=0)
    url = urlsplit(board().url)

    def ask(target, method="GET", **headers):
        connection = http.client.HTTPConnection(url.hostname, url.port, timeout=60)
        connection.request(method, target, headers=headers)
        with connection.getresponse() as response:
            assert (b"private" in response.read()) == (response.status == 200)
            assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        connection.close()
        return response

    cookie = ask(f"/workloads?{url.query}").headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=Lax" in cookie
    assert ask("/workloads?page=%C2%B2&owner=", Cookie=cookie.partition(";")[0]).status == 200
    assert [ask(target).status for target in ("/workloads", "/workloads?token=%C3%A9", "/static/board.js")] == [403] * 3
    for host in ("board.example", "127.0.0.1.board.example", "a:b"):
        assert ask(f"/workloads?{url.query}", Host=host).status == 421
    assert ask(f"/workloads?{url.query}", "POST").status == 405
    assert ask(f"/workload?{url.query}&kind=Secret&name=a").status == 404
    assert "cannot listen" in ns.relobs("board", "--listen", url.netloc, check=False).stderr


def test_a_set_that_failed_by_itself_has_a_row_until_it_is_replaced_and_a_reader_owns_nothing(
    operator, ns, board, page
):
    def status(*flags):
        return json.loads(ns.relobs("status", "-o", "json", *flags).stdout)

    workload = ns.deployment(replicas=1)
    record = ns.record("blue", workload, settleSeconds=0, source={"commit": "a" * 40})
    ns.wait_phase("blue", "Succeeded")
    spec = record["spec"] | {
        "owner": "neighbour",
        "source": {"commit": "b" * 40},
        "acceptance": {"checks": [{"name": "x"}]},
    }
    metadata = {"name": "look", "labels": {"relobs.dev/read-only": "true"}}
    ns.create({"apiVersion": record["apiVersion"], "kind": record["kind"], "metadata": metadata, "spec": spec})
    ns.wait_phase("look", "Verifying")
    set_of(ns, "shop-1", [record], submission={"exitCode": 3})
    wait_set(ns, "shop-1", "Failed")

    (row,) = eventually(lambda: status()["sets"], "the set's row")
    assert (row["name"], row["state"], row["cause"], row["owner"]) == (
        "shop-1",
        "Failed",
        "CommandFailed",
        "shop-on-call",
    )
    assert f"relobs explain releaseset/shop-1 -n {ns.name}" in ns.relobs("status").stdout
    (web,) = status("--all")["workloads"]
    assert (web["owner"], web["record"], web["state"]) == ("release-on-call", "blue", "Succeeded")
    page.goto(board().url)
    expect(page.locator(".calls > li")).to_contain_text(re.compile("Failed.*shop-1.*the command exited with 3", re.S))
    expect(page.locator("main")).to_contain_text("aaaaaaa")
    assert not re.search("neighbour|bbbbbbb", page.content())
    page.locator(".calls").get_by_role("link", name="shop-1").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("shop-1")
    page.go_back()

    set_of(ns, "shop-2", [record])
    expect(page.locator("#content")).to_contain_text("No release needs anyone")
    eventually(lambda: not status()["sets"], "the row to go")

    # Where a workload's row has the cause, the set needs none.
    stuck = ns.release("green", "web", "green-nopull", stallSeconds=1)
    set_of(ns, "shop-3", [stuck], submission={"exitCode": 1})
    ns.wait_phase("green", "Stalled")
    eventually(lambda: ns.get("ReleaseSet", "shop-3")["status"]["phase"] in ("Stalled", "Failed"), "the set's verdict")
    found = status("--all")
    assert ([each["state"] for each in found["workloads"]], found["sets"]) == (["Stalled"], [])
