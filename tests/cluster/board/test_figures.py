"""The figures in a browser, over several days. No API server lets a record be older than it is, so these are made."""

import asyncio
import threading
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from release_observer.board.report import report_html
from release_observer.board.server import serving
from release_observer.client.fleet.cluster_model import ClusterModel
from release_observer.client.fleet.fleet import Fleet
from release_observer.client.session.connection import Cluster
from release_observer.kube.resources import RECORDS
from tests.harness.made_records import START, made_record

# A Thursday, early: counted back from here, a day would hold most of the day before.
NOW = datetime(2030, 1, 10, 4, 11, tzinfo=UTC)
# Each is the day of January, the time and the verdict.
RELEASES = {
    ("web", "shop"): [(day, "12:00", "Succeeded") for day in range(1, 8)]
    + [(8, "23:50", "Rejected"), (9, "00:10", "Succeeded")],
    ("db", "a-team-with-a-rather-long-name"): [(9, "01:00", "Rejected"), (10, "04:00", "Progressing")],
}


class MadeCluster(ClusterModel):
    problem = records_problem = None

    def fill(self):
        self.name, self.namespace = "prod", "shop"
        for (name, owner), releases in RELEASES.items():
            for revision, (day, time, phase) in enumerate(releases, start=1):
                start = (datetime.fromisoformat(f"2030-01-{day:02}T{time}Z") - START) / timedelta(minutes=1)
                spec = {"owner": owner, "target": {"name": name}}
                record = made_record(f"{name}-{revision}", phase, revision, start=start, spec=spec)
                self._handlers[RECORDS].put(
                    record.model_dump(mode="json", by_alias=True, exclude_none=True), watched=False
                )

    def now(self):
        return NOW

    async def _read(self, client, settled):
        """It has no cluster to read."""


@pytest.fixture(scope="module")
def fleet():
    fleet = Fleet([Cluster()], MadeCluster)
    fleet.clusters[0].fill()
    return fleet


@pytest.fixture(scope="module")
def url(fleet):
    """Of the figures. The board has a thread of its own, because Playwright's loop occupies this one."""
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        started = stack.enter_async_context(serving(fleet, "127.0.0.1", 0))
        yield str(asyncio.run_coroutine_threadsafe(started, loop).result()).replace("/?", "/figures?")
    finally:
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def rows(table):
    return [" ".join(row.locator("th, td").all_text_contents()) for row in table.locator("tr").all()]


def fits(page, selector):
    """Whether all these are whole within their cards, which would cut off the rest."""
    inside = "each => each.getBoundingClientRect().right <= each.closest('.card').getBoundingClientRect().right"
    return page.locator(selector).evaluate_all(f"all => all.length > 0 && all.every({inside})")


def test_a_bar_is_a_calendar_day_and_its_values_need_no_mouse(page, url):
    page.goto(url)
    chart = page.locator("section", has=page.get_by_role("heading", name="Releases per day (UTC)"))
    expect(chart.locator("rect.bad title")).to_have_text(["Jan 08: 1 failed", "Jan 09: 1 failed"])
    chart.locator("summary").press("Enter")
    expect(chart.locator("table")).to_be_visible()
    assert rows(chart)[:4] == ["From Good Failed Other", "Jan 10 0 0 1", "Jan 09 1 1 0", "Jan 08 0 1 0"]

    page.goto(f"{url}&days=7")
    expect(page.locator("#heading")).to_contain_text("The last 7 days, from Jan 04, 2030 (UTC)")
    assert [row[:6] for row in rows(chart)[:0:-1]] == [f"Jan {day:02}" for day in range(4, 11)]
    page.goto(f"{url}&days=1")
    expect(page.locator("rect[role=img] title")).to_have_text(["Jan 10 04:00: 1 other"])


def test_the_table_adds_up_and_every_row_has_one_period_whatever_the_filter(page, url):
    page.goto(url)
    table = page.get_by_role("table", name="Figures by owner")
    # From the first record, at noon on the first, that is 8.67 days.
    assert [row.split()[1:7] for row in rows(table)[1:]] == [
        ["2", "0", "1", "1", "100%", "0.23"],
        ["9", "8", "1", "0", "11%", "1.04"],
        ["11", "8", "2", "1", "20%", "1.27"],
    ]
    expect(page.locator("main")).to_contain_text("count from the first release on record, at 2030-01-01 12:00 UTC")
    page.goto(f"{url}&owner=a-team-with-a-rather-long-name")
    assert [row.split()[6] for row in rows(table)[1:]] == ["0.23"]

    page.set_viewport_size({"width": 360, "height": 740})
    assert fits(page, ".figures tbody :is(th, td), .chart text")


def test_back_and_forward_show_the_choices_of_their_own_page(page, url):
    def shows(days, heading):
        expect(page.locator("#heading")).to_contain_text(heading)
        expect(page.get_by_label("Period")).to_have_value(days)

    page.goto(url)
    for days in ("7", "90"):
        page.get_by_label("Period").select_option(days)
        page.get_by_role("button", name="Show").click()
        shows(days, f"The last {days} days")
    page.go_back()
    shows("7", "The last 7 days")
    page.go_back()
    shows("30", "The last 30 days")
    page.go_forward()
    shows("7", "The last 7 days")


def test_a_link_on_another_site_opens_the_page(page, url):
    page.goto(url)
    link = f'<a href="{page.url}">figures</a>'
    page.route("http://chat.test/", lambda route: route.fulfill(content_type="text/html", body=link))
    page.goto("http://chat.test/")
    page.get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Delivery figures")


def test_the_report_names_its_namespace_and_is_whole_in_print(page, fleet):
    page.set_content(report_html(fleet.report("workload", since=NOW - timedelta(days=30))))
    expect(page.locator(".heading")).to_contain_text("Releases in namespace shop of prod")
    page.emulate_media(media="print")
    # A4, within its margins.
    page.set_viewport_size({"width": 700, "height": 1000})
    expect(page.get_by_role("columnheader", name="Time to recover")).to_be_visible()
    assert fits(page, ".figures :is(th, td)")
