"""Kubernetes resource quantities, such as 250m and 1Gi."""

import runpy
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path

# Importing the official client's parser would load the whole client, which adds 0.3 s to every command.
_CLIENT = Path(getattr(find_spec("kubernetes"), "origin", "")).parent
_parse = runpy.run_path(str(_CLIENT / "utils" / "quantity.py"))["parse_quantity"]
_LARGEST_EXPONENT = 999


def parse_quantity(text: str) -> Decimal:
    """Raises ValueError, also for NaN and for sizes on which arithmetic would overflow."""
    amount: Decimal = _parse(text)
    if not amount.is_finite() or abs(amount.adjusted()) > _LARGEST_EXPONENT:
        raise ValueError(f"{text!r} is not a resource quantity")
    return amount
