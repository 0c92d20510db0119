"""The expressions of `kubectl wait --for`, in which annotations and `kinds.yaml` state rules."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from release_observer.documents import Json
from release_observer.readiness.fields import condition, is_behind, said

_CONDITION = re.compile(r"condition=([^=\s]+)(?:=([^=\s]+))?", re.I)
_JSONPATH = re.compile(r"""jsonpath=['"]?(?:\{(?P<braced>[^{}]+)\}|(?P<bare>[^{}='"]+))['"]?(?:=(?P<value>.+))?""")
_STEP = re.compile(
    r"""\.?(?:\[\*\]|\*)|\.?\[(?P<index>-?\d{1,9})\]|\.?\[['"](?P<quoted>[^'"]+)['"]\]|\.(?P<key>(?:\\.|[^.\[\]\\\s])+)"""
    r"""|\[\?\(@(?P<field>[^=!<>()\s]+) *(?P<sign>==|!=) *['"]?(?P<wanted>[^'"()]*)['"]?\)\]"""
)
_MAX_CHARS = 1024

_Path = tuple[re.Match[str], ...]


class ExpressionError(ValueError):
    def __init__(self, text: str) -> None:
        super().__init__(f"{text!r} is neither condition=TYPE[=STATUS] nor jsonpath={{.PATH}}[=VALUE]")


@dataclass(frozen=True, slots=True)
class Expression:
    # A condition's type, or else a path as it was written.
    subject: str
    path: _Path | None
    value: str | None

    def evidence(self, body: Json) -> str | None:
        """What makes it hold, in words; None if it does not."""
        if self.path is None:
            found = condition(body, self.subject)
            holds = str(found.get("status")).lower() == (self.value or "true").lower()
            return said(found) if holds and not is_behind(found, body) else None
        values = (_text(value) for value in _follow(body, self.path) if value not in (None, "", [], {}))
        if self.value is None:
            # It may be any field, so its value is not repeated.
            return f"{self.subject} is set" if any(values) else None
        return f"{self.subject} is {self.value}" if self.value in values else None


@lru_cache(maxsize=1024)
def parse(text: str) -> Expression:
    """Raises ExpressionError."""
    text = text.strip().removeprefix("--for=")
    if len(text) > _MAX_CHARS:
        raise ExpressionError(text[:40] + "...")
    if text == "create":
        return Expression("metadata.name", _path(".metadata.name", text), None)
    if match := _CONDITION.fullmatch(text):
        return Expression(match[1], None, match[2])
    if match := _JSONPATH.fullmatch(text):
        path = (match["braced"] or match["bare"]).strip().lstrip("$").removeprefix(".")
        return Expression(path, _path(f".{path}", text), match["value"] and match["value"].strip("'\""))
    raise ExpressionError(text)


def _path(path: str, whole: str) -> _Path:
    steps, done = [], 0
    while done < len(path):
        if not (step := _STEP.match(path, done)):
            raise ExpressionError(whole)
        if step["field"]:
            _path(step["field"], whole)
        steps.append(step)
        done = step.end()
    return tuple(steps)


def _follow(value: Any, path: _Path) -> list[Any]:
    values = [value]
    for step in path:
        values = [found for each in values for found in _step(each, step)]
    return values


def _step(value: Any, step: re.Match[str]) -> Iterator[Any]:
    if key := step["quoted"] or step["key"]:
        yield value.get(key.replace("\\", "")) if isinstance(value, dict) else None
        return
    items = value if isinstance(value, list) else list(value.values()) if isinstance(value, dict) else []
    if step["index"]:
        yield from items[int(step["index"]) :][:1]
    elif field := step["field"]:
        for item in items:
            if (step["wanted"] in map(_text, _follow(item, _path(field, field)))) == (step["sign"] == "=="):
                yield item
    else:
        yield from items


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
