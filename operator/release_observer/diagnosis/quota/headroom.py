"""Whether a whole rollout fits its quotas. A dry run shows only whether one more Pod does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from release_observer.api.phases import BlockerKind
from release_observer.diagnosis.findings import Finding
from release_observer.diagnosis.notes import Level, Note
from release_observer.diagnosis.quota.fit import Fit, format_amount
from release_observer.diagnosis.quota.usage import Usage, claim_usage, is_in_scope, pod_usage, total
from release_observer.documents import Json
from release_observer.workloads.quantities import parse_quantity

NEARLY_FULL = Decimal("0.9")
_ZERO = Decimal(0)


@dataclass(frozen=True, kw_only=True)
class Demand:
    """What one workload's rollout asks of a quota."""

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
    """A ResourceQuota, against which rollouts are tried one after another."""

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
                kept = 0 if demand.replaces_pods else min(demand.desired, len(demand.present))
                fit = Fit(
                    limit=hard,
                    used=self.used.get(name, _ZERO),
                    each=new.get(name, _ZERO),
                    new_pods=demand.desired - kept,
                    held=_ZERO if kept else held.get(name, _ZERO),
                    old_pods=len(demand.present) if demand.replaces_pods else 0,
                    extra=claims.get(name, _ZERO),
                )
                notes += self._judge(demand, name, fit)
                self.used[name] = fit.used + fit.growth
        return notes

    def _judge(self, demand: Demand, name: str, fit: Fit) -> Iterator[Note]:
        def note(level: Level, message: str, hint: str) -> Note:
            return Note(
                level, "quota", Finding(BlockerKind.RESOURCE_QUOTA.value, self.name, f"{name}: {message}", hint)
            )

        def share(amount: Decimal) -> str:
            return f"{format_amount(name, amount)} of {format_amount(name, fit.limit)}"

        def needs(subject: str, amount: Decimal) -> str:
            return f"{subject} needs {format_amount(name, max(amount, _ZERO))} more, and {share(fit.used)} is used"

        growth, least, surge = fit.growth, fit.peak(1), fit.peak(demand.max_surge)
        if fit.exceeds(growth) and (growth > 0 or (fit.new_pods and fit.each)):
            yield note(Level.REFUSED, needs("the finished rollout", growth), "Raise the quota, or ask for less.")
        elif demand.max_surge and not demand.max_unavailable and least > 0 and fit.exceeds(least):
            hint = "No old Pod may stop before a new one is available. Raise the quota, or set maxUnavailable to 1."
            yield note(Level.REFUSED, needs("replacing even one Pod", least), hint)
        elif demand.max_surge and surge > 0 and fit.exceeds(surge):
            hint = "The rollout can finish, but more slowly, and some Pods will be refused on the way."
            yield note(Level.WARNING, needs(f"a surge of {demand.max_surge}", surge), hint)
        elif fit.used + growth >= fit.limit * NEARLY_FULL:
            message = f"nearly full, at {share(fit.used + growth)} after the rollout"
            yield note(Level.WARNING, message, "The next release or scale-up may not fit.")

    @property
    def name(self) -> str:
        return str(self.body["metadata"]["name"])


def _parsed(amounts: Json | None) -> Usage:
    return {name: parse_quantity(str(amount)) for name, amount in (amounts or {}).items()}
