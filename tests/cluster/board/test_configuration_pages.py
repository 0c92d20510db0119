"""A change of configuration on the board."""

from urllib.parse import urljoin

from playwright.sync_api import expect

from tests.harness.commands import core


def test_a_change_of_configuration_is_on_the_pages_of_its_workload_and_its_set(operator, ns, relobs, board, page):
    uses = {"envFrom": [{"configMapRef": {"name": "settings"}}]}
    relobs.apply(
        [core("ConfigMap", "settings", data={"LEVEL": "a"}), ns.manifest(replicas=1, container=uses)], "--wait"
    )
    (made,) = relobs.apply(
        core("ConfigMap", "settings", data={"LEVEL": "b"}), "--wait", "--commit", "3f9c2ab", "-o", "json", code=7
    ).json["sets"]
    url = board().url
    page.goto(url)

    page.goto(urljoin(url, f"/workload?namespace={ns.name}&kind=Deployment&name=web"))
    told = f"ConfigMap/settings: LEVEL (releaseset/{made['name']}, commit 3f9c2ab by "
    expect(page.locator("main")).to_contain_text(told)
    ns.behave(ns.pods("web")[0], "crash")
    expect(page.locator("main")).to_contain_text(f"no rollout has held since: {told}")

    page.goto(urljoin(url, f"/set?namespace={ns.name}&name={made['name']}"))
    expect(page.locator("main")).to_contain_text("kubectl rollout restart deployment/web")
