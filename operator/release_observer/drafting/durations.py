"""Durations as people write them in flags and annotations."""

import math
import re
from decimal import Decimal

from release_observer.api.base import MAX_INT32

_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_PART = re.compile(r"([0-9]{1,10}(?:\.[0-9]{1,10})?|\.[0-9]{1,10})(ms|[dhms])")


def parse_duration(text: str, minimum: int = 1) -> int:
    """Whole seconds, rounded up. The ValueError's text follows the value, as in "'x' is not a duration"."""
    text = "0s" if text == "0" else text
    if not text or _PART.sub("", text):
        raise ValueError("is not a duration such as 90s, 8m, 1h30m or 7d")
    seconds = math.ceil(sum(Decimal(count) * Decimal(str(_UNIT_SECONDS[unit])) for count, unit in _PART.findall(text)))
    if not minimum <= seconds <= MAX_INT32:
        raise ValueError(f"is not between {minimum}s and {MAX_INT32 // 86400}d")
    return seconds
