"""The templates, and what they may call. All text is cleaned as for a terminal, and then escaped."""

import functools
import re
from collections.abc import Mapping
from datetime import datetime
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup, escape

from release_observer.api.base import format_time
from release_observer.board import badges
from release_observer.client.oncall.sections import exit_lines, pod_rows
from release_observer.client.session import words
from release_observer.client.session.records import is_stored
from release_observer.evaluation.wording import plural
from release_observer.history import wording
from release_observer.history.attention import standing_blockers
from release_observer.history.figures import release_rollout_seconds
from release_observer.sets.verdict import member_of
from release_observer.suggestions import hint_of
from release_observer.text import clean

_MAX_TEXT_CHARS = 2000
_WEB_ADDRESS = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE)


def render(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.html").render(values)


def static_file(name: str) -> str:
    return (files(__package__) / "static" / name).read_text("utf-8")


def href(path: str, query: Mapping[str, str] | None = None, /, **changes: object) -> Markup:
    """A link within the board. Context names hold slashes and colons, so every name goes into the query."""
    given = urlencode({name: value for name, value in {**(query or {}), **changes}.items() if value})
    return escape(f"{path}?{given}" if given else path)


def rough_span(later: datetime, earlier: datetime) -> str:
    """Without seconds, which would make a live page change all the time."""
    seconds = (later - earlier).total_seconds()
    return "<1m" if seconds < 60 else f"{seconds // 60:.0f}m" if seconds < 3600 else words.span(seconds)


def without_commands(message: str) -> str:
    """For a row that has the command beside it, ready to copy."""
    return "; ".join(clause for clause in message.split("; ") if "`kubectl " not in clause)


@functools.lru_cache(maxsize=20_000)
def _cleaned(text: str) -> str:
    return clean(text, _MAX_TEXT_CHARS)


def _finalize(value: object) -> object:
    if isinstance(value, float):
        return round(value, 2)
    return _cleaned(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__.rpartition(".")[0]),
        autoescape=True,
        auto_reload=False,
        finalize=_finalize,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        badges=badges,
        words=words,
        wording=wording,
        href=href,
        standing_blockers=standing_blockers,
        exit_lines=exit_lines,
        pod_rows=pod_rows,
        hint_of=hint_of,
        plural=plural,
        member_of=member_of,
        without_commands=without_commands,
        rough_span=rough_span,
        format_time=format_time,
        rollout_seconds=release_rollout_seconds,
    )
    environment.tests.update(stored=is_stored, web_address=lambda text: bool(_WEB_ADDRESS.fullmatch(text)))
    return environment
