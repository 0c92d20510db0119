"""A pipeline that releases three workloads as one set, while other people go on changing them."""

import asyncio
import functools
from dataclasses import dataclass

from release_observer.kube.resources import RECORDS, SETS
from tests.harness.chaos.history import KINDS
from tests.harness.chaos.releaser import APPLICATION, STALL_SECONDS, Releaser
from tests.harness.chaos.sending import send


@dataclass(frozen=True)
class SetMeaning:
    """The writes that a set was made for, and whether its author spoilt it."""

    members: list
    lost_a_record: bool


class SetReleaser:
    def __init__(self, client, namespace, random, *, note=lambda text: None, **options):
        self.members = [Releaser(client, namespace, kind, kind.lower(), random, note=note, **options) for kind in KINDS]
        # By the set's namespace and name.
        self.set_meanings = {}
        self._send = functools.partial(send, client)
        self._namespace, self._random, self._note = namespace, random, note

    @property
    def meanings(self):
        return {key: meaning for member in self.members for key, meaning in member.meanings.items()}

    async def step(self):
        random, name = self._random, f"shop-{len(self.set_meanings) + 1}"
        by_selector = random.random() < 0.5
        shipped = [
            await member.ship(changed=random.random() < 0.5, recorded=not by_selector) for member in self.members
        ]
        records = [record for _, record in shipped]
        if by_selector:
            spec = {"selector": {"matchLabels": APPLICATION}, "stallSeconds": STALL_SECONDS, "timeoutSeconds": 60}
        else:
            spec = {"members": [{key: record["metadata"][key] for key in ("name", "uid")} for record in records]}
            spec["submission"] = {"exitCode": int(random.random() < 0.1)}
        spoilt = None if by_selector else random.choice((None, None, None, "before", "after"))
        if spoilt == "before":
            await self._reuse_a_name(records)
        self._note(f"set {name} ({'selector' if by_selector else 'members'})")
        body = {"apiVersion": SETS.api_version, "kind": SETS.kind, "metadata": {"name": name}}
        await self._send("POST", SETS.path(self._namespace), body | {"spec": spec | {"owner": "chaos"}}, accept=(409,))
        self.set_meanings[self._namespace, name] = SetMeaning([meaning for meaning, _ in shipped], bool(spoilt))

        await asyncio.sleep(random.choice((0, 0.3, 1.2, 1.2, 4)))
        broken = [member for member in self.members if member.is_broken]
        if spoilt == "after":
            await self._reuse_a_name(records)
        elif broken and random.random() < 0.7:
            self._note("someone else ships a fix")
            for member in broken:
                await member.ship(changed=True, recorded=False)
        elif random.random() < 0.5:
            await random.choice(self.members).step()
        await asyncio.sleep(random.choice((0, 1.2, 4, 8, 8)))

    async def _reuse_a_name(self, records):
        """A member's record is deleted, and a later release's record takes its name."""
        member, record = self._random.choice(list(zip(self.members, records, strict=True)))
        name = record["metadata"]["name"]
        self._note(f"delete record {name}")
        await self._send("DELETE", RECORDS.path(self._namespace, name), accept=(404,))
        await member.ship(changed=True, recorded=True, name=name)
