"""The list-and-watch against the real API server, through a faulty network."""

import asyncio
import contextlib

import pytest

from release_observer.engine.feeds import Feeds, Reader, Source
from release_observer.kube import list_watch
from release_observer.kube.client import ApiError, Client
from release_observer.kube.credentials import load_credentials
from release_observer.kube.informer import Informer
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.resources import Resource
from release_observer.kube.tasks import race
from tests.harness.proxy import FaultProxy
from tests.harness.waiting import until

CONFIG_MAPS = Resource("", "v1", "configmaps", "ConfigMap")


class Scene:
    """ConfigMaps a to f, listed two to a page."""

    def __init__(self, ns, proxy):
        self.ns, self.proxy, self.changes, self.problems = ns, proxy, [], []
        self.informer = Informer(lambda body: (body["metadata"]["name"], body["data"]["value"]), self.changes.append)
        for name in "abcdef":
            self.create(name)

    def create(self, name):
        metadata = {"name": name, "namespace": self.ns.name, "labels": {"mine": "yes"}}
        self.ns.api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"value": "old"}})

    def edit(self, name):
        self.ns.api.patch("ConfigMap", name, {"data": {"value": "new"}}, self.ns.name)

    def delete(self, name):
        self.ns.api.delete("ConfigMap", name, self.ns.name)

    def lists(self):
        return [request for request in self.proxy.requests if not (request.is_watch or is_later_page(request))]

    def play(self, story, **options):
        async def main():
            async with Client(load_credentials(str(self.proxy.kubeconfig), None)) as client, asyncio.timeout(60):
                selected = {"params": {"labelSelector": "mine=yes"}, "on_problem": self.problems.append}
                watch = ListWatch(client, CONFIG_MAPS, self.ns.name, self.informer, **selected, **options)
                await race(watch.run(), story(watch))

        asyncio.run(main())


def is_later_page(request):
    return "continue" in request.query


@pytest.fixture
def scene(cluster, ns, monkeypatch):
    monkeypatch.setattr(list_watch, "PAGE_SIZE", 2)
    with FaultProxy(cluster.kubeconfig) as proxy:
        yield Scene(ns, proxy)


def test_changes_during_a_slow_list_arrive_at_once_and_later_pages_do_not_undo_them(scene):
    async def story(watch):
        await until(lambda: len(scene.informer) == 2)
        scene.edit("a"), scene.edit("e"), scene.delete("f"), scene.create("g")
        await until(lambda: ("g", "old") in scene.informer)
        assert watch.trouble == "it is being listed"
        slow.close()
        await watch.listed.wait()

    with contextlib.ExitStack() as slow:
        slow.enter_context(scene.proxy.hanging(is_later_page))
        scene.play(story)
    assert dict(scene.informer) == {"a": "new", "b": "old", "c": "old", "d": "old", "e": "new", "g": "old"}
    assert [change.new[0] for change in scene.changes if change.watched] == ["a", "g"]


@pytest.mark.parametrize("code", [410, 500])
def test_a_refused_page_does_not_end_the_watch(scene, code):
    async def story(watch):
        await until(lambda: any(request.fault for request in scene.proxy.requests))
        refusing.close()
        await watch.listed.wait()

    with contextlib.ExitStack() as refusing:
        refusing.enter_context(scene.proxy.answering(code, is_later_page))
        scene.play(story)
    assert [change.new[0] for change in scene.changes] == list("abcdef")
    assert (len(scene.lists()) == 1) == (code == 500)


def test_a_broken_watch_resumes_without_a_list_and_reports_the_outage(scene):
    async def story(watch):
        await watch.listed.wait()
        with scene.proxy.dropping():
            await until(lambda: watch.trouble)
            scene.delete("a")
        await until(lambda: watch.trouble is None)

    scene.play(story)
    assert (scene.changes[-1].old, scene.changes[-1].new, scene.changes[-1].watched) == (("a", "old"), None, True)
    assert len(scene.lists()) == 1
    assert scene.problems[0].transient and scene.problems[-1] is None


def test_an_expired_watch_lists_again_and_sweeps_out_what_was_deleted(scene):
    async def story(watch):
        await watch.listed.wait()
        with scene.proxy.dropping():
            await until(lambda: watch.trouble)
            scene.delete("a")
            expired.enter_context(scene.proxy.answering(410, lambda request: request.is_watch))
        await until(lambda: len(scene.lists()) > 1 or scene.proxy.requests[-1].fault == "answer")
        expired.close()
        await until(lambda: len(scene.informer) == 5)

    with contextlib.ExitStack() as expired:
        scene.play(story)
    assert (scene.changes[-1].old, scene.changes[-1].watched) == (("a", "old"), False)


def test_a_refusal_ends_it_unless_it_is_persistent(scene):
    with scene.proxy.answering(403):
        with pytest.raises(ApiError, match="injected 403"):
            scene.play(lambda watch: watch.listed.wait())
        scene.play(lambda watch: until(lambda: watch.problem), persistent=True)


@pytest.mark.parametrize("everywhere", ["allowed", "forbidden"])
def test_many_feeds_share_one_watch_where_they_may(cluster, scene, everywhere):
    shared = CONFIG_MAPS.path()

    def watched():
        return {request.path for request in scene.proxy.requests if request.is_watch}

    async def main(other):
        async with Client(load_credentials(str(scene.proxy.kubeconfig), None)) as client, asyncio.timeout(60):
            reader = Reader(feeds := Feeds(client, most_watches=0))

            def names(ns):
                feed = reader.feed(Source(CONFIG_MAPS, ns.name))
                return feed and {name for each in feed.objects if len(name := each["metadata"]["name"]) == 1}

            await until(lambda: (names(scene.ns), names(other)) == (set("abcdef"), set()))
            scene.delete("a")
            other.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "x"}})
            await until(lambda: (names(scene.ns), names(other)) == (set("bcdef"), {"x"}))
            own = {CONFIG_MAPS.path(ns.name) for ns in (scene.ns, other)}
            assert watched() == ({shared} if everywhere == "allowed" else own)
            with scene.proxy.answering(410, lambda request: request.is_watch):
                with scene.proxy.dropping():
                    scene.delete("b")
                await until(lambda: any(each.is_watch and each.fault == "answer" for each in scene.proxy.requests))
            await until(lambda: names(scene.ns) == set("cdef"))
            await feeds.close()

    refusal = scene.proxy.answering(403, lambda request: everywhere == "forbidden" and request.path == shared)
    with cluster.namespace() as other, refusal:
        asyncio.run(main(other))
