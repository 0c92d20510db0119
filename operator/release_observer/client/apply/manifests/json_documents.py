"""JSON documents, one after another as `jq` writes them."""

import json
import re
from typing import Any

from release_observer.client.apply.manifests.limits import TOO_DEEP, Budget, InputError
from release_observer.client.apply.manifests.scalars import json_number

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder(parse_float=json_number, parse_int=json_number, parse_constant=json_number)


def json_documents(text: str, source: str, first_line: int, budget: Budget) -> list[tuple[int, Any]]:
    """(first line, value) of each; raises JSONDecodeError for text that is not JSON, but may be YAML."""
    documents, line, start, end = [], first_line, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
            _charge(value, budget)
        except RecursionError:
            raise InputError(f"{source}:{line}", TOO_DEEP) from None
        except json.JSONDecodeError:
            raise
        except ValueError as error:
            raise InputError(f"{source}:{line}", str(error)) from None
        documents.append((line, value))
    return documents


def _charge(document: Any, budget: Budget) -> None:
    level, depth = [document], 0
    while level:
        budget.spend(len(level), 0, depth)
        collections = (item for item in level if isinstance(item, dict | list))
        level = [child for item in collections for child in (item.values() if isinstance(item, dict) else item)]
        depth += 1
