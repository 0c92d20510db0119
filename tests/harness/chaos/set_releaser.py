"""A pipeline that releases three workloads, a Service and an Ingress as one set, while others go on changing them."""

import asyncio
import contextlib
import functools
from dataclasses import dataclass
from itertools import cycle

from release_observer.kube.resources import RECORDS, SETS
from tests.harness.chaos.command import Proxy
from tests.harness.chaos.exposer import RESOURCES, Exposer
from tests.harness.chaos.history import KINDS
from tests.harness.chaos.releaser import APPLICATION, STALL_SECONDS, Releaser
from tests.harness.chaos.sending import send

# What follows a command's first write to a workload, and whether that undoes its release.
_SEQUELS = {
    (): False,
    ("new",): False,
    ("new", "new"): False,
    ("back", "new"): False,
    ("back",): True,
    ("new", "back"): True,
    ("other",): True,
    ("other", "new"): True,
    ("other", "again"): True,
}


@dataclass(frozen=True)
class SetMeaning:
    """The writes that a set was made for, and whether it was spoilt."""

    form: str
    members: list
    # The responses to the writes of the Service and the Ingress.
    objects: list
    lost_a_record: bool = False
    sequel: tuple = ()

    @property
    def undone(self):
        """Whether its command put a template back, or someone else wrote one while the command ran."""
        return _SEQUELS[self.sequel]


class SetReleaser:
    def __init__(self, client, namespace, random, *, note=lambda text: None, **options):
        self._proxy = client = Proxy(client, namespace)
        self.members = [Releaser(client, namespace, kind, kind.lower(), random, note=note, **options) for kind in KINDS]
        # By the set's namespace and name.
        self.set_meanings = {}
        self._exposer = Exposer(client, namespace, random, note)
        self._send = functools.partial(send, client)
        self._namespace, self._random, self._note = namespace, random, note
        # Dealt at the start, since later draws depend on the operator's timing.
        self._forms = cycle(random.sample(("selector", "members", "command"), 3))
        self._sequels = cycle(random.sample(list(_SEQUELS), len(_SEQUELS)))

    @property
    def meanings(self):
        return {key: meaning for member in self.members for key, meaning in member.meanings.items()}

    async def step(self):
        random, name = self._random, f"shop-{len(self.set_meanings) + 1}"
        form = next(self._forms)
        meaning, records = await (self._run_a_command(name) if form == "command" else self._write_a_set(name, form))
        self.set_meanings[self._namespace, name] = meaning

        await asyncio.sleep(random.choice((0, 0.3, 1.2, 1.2, 4)))
        broken = [member for member in self.members if member.is_broken]
        if records:
            await self._reuse_a_name(records)
        elif broken and random.random() < 0.7:
            self._note("someone else ships a fix")
            for member in broken:
                await member.ship(changed=True, recorded=False)
        elif self._exposer.made_a_mistake and random.random() < 0.7:
            await asyncio.sleep(random.choice((0, 8, 20)))
            await self._exposer.mend()
        elif random.random() < 0.7:
            await random.choice((random.choice(self.members).step, self._exposer.meddle))()
        await asyncio.sleep(random.choice((0, 1.2, 4, 8, 8)))

    async def _write_a_set(self, name, form):
        """Also returns its records, if the name of one is yet to be reused."""
        random, by_selector = self._random, form == "selector"
        objects = await self._exposer.ship()
        shipped = [
            await member.ship(changed=random.random() < 0.5, recorded=not by_selector) for member in self.members
        ]
        records = [record for _, record in shipped]
        if by_selector:
            spec = {"selector": {"matchLabels": APPLICATION}, "stallSeconds": STALL_SECONDS, "timeoutSeconds": 60}
        else:
            spec = {"members": [{key: record["metadata"][key] for key in ("name", "uid")} for record in records]}
            spec |= {"objects": list(map(_entry, objects)), "submission": {"exitCode": int(random.random() < 0.1)}}
        spoilt = None if by_selector else random.choice((None, None, None, "before", "after"))
        if spoilt == "before":
            await self._reuse_a_name(records)
        self._note(f"set {name} ({form})")
        body = {"apiVersion": SETS.api_version, "kind": SETS.kind, "metadata": {"name": name}}
        await self._send("POST", SETS.path(self._namespace), body | {"spec": spec | {"owner": "chaos"}}, accept=(409,))
        meaning = SetMeaning(form, [meaning for meaning, _ in shipped], objects, bool(spoilt))
        return meaning, records if spoilt == "after" else None

    async def _run_a_command(self, name):
        random, rewritten = self._random, self._random.choice(self.members)
        if "back" in (sequel := next(self._sequels)) and not rewritten.release:
            await rewritten.ship(changed=True, recorded=False)
        self._note(f"the command of {name} starts, with {sequel}")
        async with self._proxy.command(name):
            objects, before = await self._exposer.ship(), rewritten.release
            for member in self.members:
                await member.ship(changed=member is rewritten or random.random() < 0.5, recorded=False)
            first = rewritten.release
            for write in sequel:
                await asyncio.sleep(random.choice((0, 0, 0.3, 1.2, 4)))
                with self._proxy.as_someone_else() if write == "other" else contextlib.nullcontext():
                    await rewritten.write({"back": before, "again": first}.get(write))
            with self._proxy.as_someone_else():
                members = [await member.present() for member in self.members]
        self._note(f"set {name} (command)")
        return SetMeaning("command", members, objects, sequel=sequel), None

    async def _reuse_a_name(self, records):
        """A member's record is deleted, and a later release's record takes its name."""
        member, record = self._random.choice(list(zip(self.members, records, strict=True)))
        name = record["metadata"]["name"]
        self._note(f"delete record {name}")
        await self._send("DELETE", RECORDS.path(self._namespace, name), accept=(404,))
        await member.ship(changed=True, recorded=True, name=name)


def _entry(body):
    named = {key: body[key] for key in ("apiVersion", "kind")} | {"resource": RESOURCES[body["kind"]].plural}
    return named | {key: body["metadata"][key] for key in ("name", "uid", "generation")}
