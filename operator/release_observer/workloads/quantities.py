"""Kubernetes resource quantities, such as 250m and 1Gi."""

import re
from decimal import Decimal

# The official client has a parser too, but importing it loads the whole client, which adds 0.3 s to a command.
_FACTORS = {
    **{prefix: Decimal(1000) ** power for power, prefix in enumerate(["n", "u", "m", "", *"kMGTPE"], start=-3)},
    **{f"{prefix}i": Decimal(1024) ** power for power, prefix in enumerate("KMGTPE", start=1)},
}
_QUANTITY = re.compile(rf"([-+]?(?:\d{{1,99}}\.?\d{{0,99}}|\.\d{{1,99}})(?:[eE][-+]?\d{{1,3}})?)({'|'.join(_FACTORS)})")


def parse_quantity(text: str) -> Decimal:
    """Raises ValueError, also for sizes on which arithmetic would overflow."""
    if match := _QUANTITY.fullmatch(text):
        return Decimal(match[1]) * _FACTORS[match[2]]
    raise ValueError(f"{text!r} is not a resource quantity")
