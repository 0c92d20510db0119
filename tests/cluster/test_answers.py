"""Answers that a reader keeps, while the objects behind them change on the real API server."""

import asyncio
import contextlib
import random

from release_observer.engine.feeds import Feeds, Reader, Source
from release_observer.kube.client import Client
from release_observer.kube.credentials import load_credentials
from release_observer.readiness.fields import name_of
from release_observer.readiness.resources import SERVICE_ACCOUNTS
from tests.harness import objects
from tests.harness.proxy import FaultProxy
from tests.harness.waiting import until

KIND = SERVICE_ACCOUNTS.kind


class Asker:
    """Asks about a namespace's accounts in each way that a rule can."""

    def __init__(self, ns, reader):
        self.ns, self.reader = ns, reader

    def questions(self, cluster):
        def accounts():
            return cluster.all(SERVICE_ACCOUNTS, self.ns.name)

        def shared():
            return cluster.once("shared", lambda: accounts().labelled({"tier": "1"}))

        return {
            "by name": lambda: [cluster.get(SERVICE_ACCOUNTS, self.ns.name, "a")],
            "by label": lambda: accounts().labelled({"app": "web"}),
            "by two labels": lambda: accounts().labelled({"app": "web", "tier": "2"}),
            "all": lambda: sorted(accounts(), key=name_of),
            "shared": shared,
            "shared again": shared,
        }

    async def asked_again(self):
        """The questions that were not answered from memory. Every answer must be what a new look gives."""
        asked = set()

        def ask(cluster):
            questions = self.questions(cluster)
            kept = {key: cluster.lasting(key, lambda key=key: asked.add(key) or questions[key]()) for key in questions}
            assert kept == {key: question() for key, question in questions.items()}

        await self.reader.settled(ask, {}, 30)
        return asked

    async def put(self, name, labels):
        """Deletes it if `labels` is None."""
        if labels is None:
            self.ns.api.delete(KIND, name, self.ns.name)
        else:
            self.ns.apply(objects.manifest("v1", KIND, name, labels))
        await self.sees(name)

    async def sees(self, name):
        def version(body):
            return body and body["metadata"]["resourceVersion"]

        stored = version(self.ns.find(KIND, name))
        await until(lambda: (feed := self.feed()) and version(feed.objects.get(name)) == stored)

    def feed(self):
        return self.reader.feed(Source(SERVICE_ACCOUNTS, self.ns.name))


@contextlib.asynccontextmanager
async def asking(ns, kubeconfig):
    async with Client(load_credentials(str(kubeconfig), None)) as client, asyncio.timeout(60):
        asker = Asker(ns, Reader(feeds := Feeds(client)))
        await asker.sees("default")
        assert len(await asker.asked_again()) == 6
        yield asker
        await feeds.close()


def test_only_what_read_a_changed_object_is_asked_again(cluster, ns):
    async def main():
        async with asking(ns, cluster.kubeconfig) as asker:
            assert await asker.asked_again() == set()
            for name, labels, expected in [
                ("a", {}, {"by name"}),
                ("b", {"app": "db"}, set()),
                ("b", {"app": "web"}, {"by label"}),
                ("b", {"app": "web", "tier": "2"}, {"by label", "by two labels"}),
                ("b", {"tier": "1"}, {"by label", "by two labels", "shared", "shared again"}),
                ("b", None, {"shared", "shared again"}),
                ("a", None, {"by name"}),
            ]:
                await asker.put(name, labels)
                assert await asker.asked_again() == {"all", *expected}, (name, labels)

    asyncio.run(main())


def test_no_answer_is_stale_after_any_changes(cluster, ns):
    chance = random.Random(1)

    async def main():
        async with asking(ns, cluster.kubeconfig) as asker:
            for _ in range(40):
                for name in chance.choices("abc", k=chance.randint(1, 3)):
                    labels = {"app": chance.choice(["web", "db"]), "tier": chance.choice("12")}
                    gone = chance.random() < 0.3 and ns.find(KIND, name)
                    await asker.put(name, None if gone else labels)
                await asker.asked_again()

    asyncio.run(main())


def test_a_deletion_that_only_a_new_list_shows_is_not_missed(cluster, ns):
    async def main(proxy):
        async with asking(ns, proxy.kubeconfig) as asker:
            await asker.put("a", {"app": "web"})
            await asker.asked_again()
            with proxy.answering(410, lambda request: request.is_watch):
                with proxy.dropping():
                    ns.api.delete(KIND, "a", ns.name)
                await asker.sees("a")
            assert await asker.asked_again() >= {"by name", "by label"}

    with FaultProxy(cluster.kubeconfig) as proxy:
        asyncio.run(main(proxy))
