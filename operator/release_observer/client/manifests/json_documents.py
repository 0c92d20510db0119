"""JSON documents, one after another as `jq` writes them."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from release_observer.client.manifests.limits import TOO_DEEP, Budget, InputError
from release_observer.client.manifests.scalars import Scalar, as_json

_SPACE = re.compile(r"[ \t\r\n]*")


def json_documents(text: str, source: str, budget: Budget) -> Iterator[tuple[int, Any]]:
    """Yield (first line, value). Raises JSONDecodeError for text that may still be YAML."""
    decoder = json.JSONDecoder(parse_float=_number, parse_int=_integer, parse_constant=_number)
    line, start, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        try:
            value, end = decoder.raw_decode(text, start)
            _charge(value, budget)
        except RecursionError:
            raise InputError(f"{source}:{line}", TOO_DEEP) from None
        except json.JSONDecodeError:
            raise
        except ValueError as error:
            raise InputError(f"{source}:{line}", str(error)) from None
        yield line, value


def _charge(document: Any, budget: Budget) -> None:
    collections, depth = [document] if isinstance(document, dict | list) else [], 0
    budget.spend(1, 0, 0)
    while collections:
        depth += 1
        budget.spend(sum(map(len, collections)), 0, depth)
        children = (child for item in collections for child in (item.values() if isinstance(item, dict) else item))
        collections = [child for child in children if isinstance(child, dict | list)]


def _integer(digits: str) -> Scalar:
    return as_json(int(digits)) if len(digits) <= 20 else _number(digits)


def _number(digits: str) -> Scalar:
    if not math.isfinite(number := float(digits)):
        raise ValueError("a number is not finite")
    return as_json(number)
