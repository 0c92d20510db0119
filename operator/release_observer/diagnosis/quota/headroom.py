"""Pure: whether a whole rollout fits its quotas. A dry run shows only whether one more Pod does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from release_observer.api.phases import BlockerKind
from release_observer.diagnosis.findings import Finding
from release_observer.diagnosis.notes import Level, Note
from release_observer.diagnosis.quota.usage import Usage, claim_usage, is_in_scope, pod_usage, total
from release_observer.workloads.quantities import parse_quantity

Json = dict[str, Any]

NEARLY_FULL = Decimal("0.9")
_ZERO = Decimal(0)


@dataclass(frozen=True, kw_only=True)
class Demand:
    """One workload's rollout."""

    pod: Json
    desired: int
    # The specs of the Pods that it has now.
    present: Sequence[Json] = ()
    replaces_pods: bool = True
    max_surge: int = 0
    max_unavailable: int = 1
    new_claims: Sequence[Json] = ()


@dataclass
class Quota:
    body: Json
    # Grows with each workload of the input, as they will share the room.
    used: Usage = field(init=False)

    def __post_init__(self) -> None:
        self.used = _parsed((self.body.get("status") or {}).get("used"))

    def admit(self, demand: Demand) -> list[Note]:
        new = pod_usage(demand.pod) if is_in_scope(self.body, demand.pod) else {}
        held = total(pod_usage(spec) for spec in demand.present if is_in_scope(self.body, spec))
        scoped = self.body["spec"].get("scopes") or self.body["spec"].get("scopeSelector")
        claims = {} if scoped else total(map(claim_usage, demand.new_claims))
        notes: list[Note] = []
        for name, hard in _parsed(self.body["spec"].get("hard")).items():
            if new.get(name) or claims.get(name):
                each, now = new.get(name, _ZERO), held.get(name, _ZERO)
                kept = min(demand.desired, len(demand.present)) if not demand.replaces_pods else 0
                growth = (demand.desired - kept) * each - (_ZERO if kept else now) + claims.get(name, _ZERO)
                notes += self._judge(demand, name, hard, each, now, growth)
                self.used[name] = self.used.get(name, _ZERO) + growth
        return notes

    def _judge(
        self, demand: Demand, name: str, hard: Decimal, each: Decimal, held: Decimal, growth: Decimal
    ) -> Iterator[Note]:
        used = self.used.get(name, _ZERO)

        def note(level: Level, subject: str, needed: Decimal, hint: str) -> Note:
            figures = f"{_amount(name, used)} of {_amount(name, hard)} is used"
            message = f"{name}: {subject} needs {_amount(name, needed)} more, and {figures}"
            return Note(level, "quota", Finding(BlockerKind.RESOURCE_QUOTA.value, self.name, message, hint))

        def peak(extra_pods: int) -> Decimal:
            """With that many Pods beyond the desired ones: first beside all old Pods, last beside all new ones."""
            count = len(demand.present)
            if not demand.replaces_pods or not count or not demand.desired or not each:
                return growth
            first = min(demand.desired, max(0, demand.desired + extra_pods - count)) * each
            return max(first, growth + min(extra_pods, count) * held / count)

        creates_pods = demand.desired > (0 if demand.replaces_pods else len(demand.present))
        least = peak(1 if demand.max_surge and not demand.max_unavailable else 0)
        if used + growth > hard and (growth > 0 or (creates_pods and each)):
            yield note(Level.REFUSED, "the finished rollout", max(growth, _ZERO), "Raise the quota, or ask for less.")
        elif demand.max_surge and not demand.max_unavailable and least > 0 and used + least > hard:
            hint = "No old Pod may stop before a new one is available. Raise the quota, or set maxUnavailable to 1."
            yield note(Level.REFUSED, "replacing even one Pod", least, hint)
        elif demand.max_surge and (surge := peak(demand.max_surge)) > 0 and used + surge > hard:
            hint = "The rollout can finish, but more slowly, and some Pods will be refused on the way."
            yield note(Level.WARNING, f"a surge of {demand.max_surge}", surge, hint)
        elif used + growth >= hard * NEARLY_FULL:
            message = (
                f"{name}: nearly full, at {_amount(name, used + growth)} of {_amount(name, hard)} after the rollout"
            )
            hint = "The next release or scale-up may not fit."
            yield Note(Level.WARNING, "quota", Finding(BlockerKind.RESOURCE_QUOTA.value, self.name, message, hint))

    @property
    def name(self) -> str:
        return str(self.body["metadata"]["name"])


def _parsed(amounts: Json | None) -> Usage:
    return {name: parse_quantity(str(amount)) for name, amount in (amounts or {}).items()}


def _amount(resource: str, amount: Decimal) -> str:
    if resource.endswith(("memory", "storage")) or "hugepages-" in resource:
        for power, suffix in ((40, "Ti"), (30, "Gi"), (20, "Mi"), (10, "Ki")):
            if amount >= 2**power and ((amount * 4) % 2**power == 0 or power <= 20):
                return f"{float(amount / 2**power):.7g}{suffix}"
    return str(int(amount)) if amount % 1 == 0 else f"{amount * 1000:.0f}m"
