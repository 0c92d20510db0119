"""What a set keeps of a changed ConfigMap or Secret: the names of keys, and never a value or a digest of one."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from release_observer.api.base import Count, Model, Name, Reason, Time, schema
from release_observer.api.names import GROUP

# On a set that holds such a change, so that the others need not be listed.
CONFIGURATION_LABEL = f"{GROUP}/configuration"
RESTART_LATER_ANNOTATION = f"{GROUP}/restart-later"

MAX_KEYS = 64
MAX_USERS = 64
MAX_MESSAGE = 320

_ATOMIC = schema(list_type="atomic")


class Reach(StrEnum):
    """How far a change has come with one workload. The worst is first."""

    MISSING = "Missing"
    NOT_LOADED = "NotLoaded"
    UNKNOWN = "Unknown"
    IN_VOLUME = "InVolume"
    RESTART_LATER = "RestartLater"
    RESTARTED = "Restarted"
    LOADED = "Loaded"


class ConfigurationUser(Model):
    kind: Reason
    """The workload's kind."""
    name: Name
    """The workload's name."""
    result: Reason
    """Missing, NotLoaded, Unknown, InVolume, RestartLater, Restarted or Loaded. More may be added."""


class ConfigurationChange(Model):
    time: Time
    """When the object was written or deleted."""
    keys: Annotated[tuple[Name, ...], Field(max_length=MAX_KEYS), _ATOMIC] = ()
    """The keys that were added, changed or removed. Empty if the object could not be read."""
    omitted_keys: Count | None = None
    """How many more keys changed than are listed."""
    users: Annotated[tuple[ConfigurationUser, ...], Field(max_length=MAX_USERS), _ATOMIC] = ()
    """The workloads that use a changed key, the worst result first."""
    carried_over: bool | None = None
    """True if an earlier release made the change, and this one found that it had still not reached the Pods."""
    state: Literal["Working", "Unverified", "NotLoaded", "Failing"]
    """The object's result when the command ended."""
    reason: Reason
    """Why, in CamelCase."""
    message: Annotated[str, Field(max_length=MAX_MESSAGE)]
    """Why, in a sentence."""
