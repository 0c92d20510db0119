"""What a case of the comparison is. Each starts from a healthy Deployment, `web`, whose image has the tag `blue`."""

import functools
from dataclasses import dataclass
from typing import Any

SHORT_DEADLINE = {"progressDeadlineSeconds": 5}
CRASH = "CrashLoop|exit code [0-9]|exited with code"
TABLES = ("One Deployment", "A whole application", "Scripts", "Other objects", "Configuration")


@dataclass(frozen=True)
class Case:
    table: str
    title: str
    play: Any
    # What a tool's output must match to have named the cause.
    cause: str | None
    # It stops something that the other cases need.
    alone: bool


CASES = []


def case(table, title, *, cause=None, alone=False):
    return lambda play: CASES.append(Case(table, title, play, cause, alone))


rollout, release, script, other_object, configuration = (functools.partial(case, table) for table in TABLES)
