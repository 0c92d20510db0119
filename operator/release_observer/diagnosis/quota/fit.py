"""Whether a rollout fits one resource of one quota, and how amounts of that resource are printed."""

import math
import re
from decimal import Decimal
from typing import NamedTuple


class Fit(NamedTuple):
    """One rollout's use of one resource. `preflight` fills it from the quota, and the diagnosis from a refusal."""

    limit: Decimal
    used: Decimal
    # What each new Pod needs, and how many are still to be created.
    each: Decimal
    new_pods: int
    # What the Pods that they replace hold in all, and how many those are.
    held: Decimal
    old_pods: int
    # What else the rollout adds, such as volume claims.
    extra: Decimal = Decimal(0)

    @property
    def growth(self) -> Decimal:
        """What the finished rollout adds to the usage."""
        return self.new_pods * self.each - self.held + self.extra

    def exceeds(self, amount: Decimal) -> bool:
        return self.used + amount > self.limit

    def peak(self, surge: int) -> Decimal:
        """The most that it adds with that many surplus Pods: first beside all old Pods, last beside all new ones."""
        if not (self.old_pods and self.new_pods and self.each):
            return self.growth
        first = min(self.new_pods, max(0, self.new_pods + surge - self.old_pods)) * self.each
        return max(first, self.growth + min(surge, self.old_pods) * self.held / self.old_pods)

    @property
    def exits_needed(self) -> int | None:
        """The fewest old Pods whose exit makes room for one new Pod, or None if no number of them does."""
        if self.held <= 0:
            return None
        exits = math.ceil((self.used + self.each - self.limit) * self.old_pods / self.held)
        return exits if exits <= self.old_pods else None


def format_amount(resource: str, amount: Decimal) -> str:
    """Bytes in binary units, and a fraction of anything else in thousandths."""
    if re.search(r"(?:memory|storage)$|hugepages-", resource) and amount < 2**63:
        for power, suffix in ((40, "Ti"), (30, "Gi"), (20, "Mi"), (10, "Ki")):
            if amount >= 2**power and ((amount * 4) % 2**power == 0 or power <= 20):
                return f"{float(amount / 2**power):.7g}{suffix}"
    return f"{amount * 1000:.0f}m" if 0 < amount < 1 else f"{amount.normalize():f}"
