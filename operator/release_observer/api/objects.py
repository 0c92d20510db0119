"""The members of a release set that are not workloads: what the set keeps of each, and its result."""

from enum import StrEnum
from typing import Annotated, NamedTuple

from pydantic import Field

from release_observer.api.base import Model, Name, Ordinal, Reason, Time, Uid, schema
from release_observer.api.configuration import ConfigurationChange
from release_observer.api.names import GROUP

MAX_OBJECTS = 2000
MAX_OBJECT_TEXT = 320

# On any object. The last two may also be on its CustomResourceDefinition.
SKIP_ANNOTATION = f"{GROUP}/skip"
READY_WHEN_ANNOTATION = f"{GROUP}/ready-when"
FAILED_WHEN_ANNOTATION = f"{GROUP}/failed-when"

_ATOMIC = schema(list_type="atomic")


class State(StrEnum):
    """The worst first."""

    FAILING = "Failing"
    WAITING = "Waiting"
    UNVERIFIED = "Unverified"
    WORKING = "Working"


class ObjectKey(NamedTuple):
    """Tells the objects of one set apart."""

    group: str
    kind: str
    name: str


class Named(Model):
    api_version: Name
    """The object's API group and version."""
    kind: Reason
    """Its kind."""
    name: Name
    """Its name. It is in the set's namespace, or in none."""

    @property
    def key(self) -> ObjectKey:
        return ObjectKey(self.api_version.rpartition("/")[0], self.kind, self.name)

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


class ObjectReference(Named):
    resource: Annotated[str, Field(pattern=r"^[a-z][-a-z0-9]*$", max_length=63)]
    """The plural of its kind, as in the API's paths."""
    cluster_scoped: bool | None = None
    """True if it is in no namespace."""
    uid: Uid | None = None
    """Its UID, so that another object of that name cannot answer for it."""
    generation: Ordinal | None = None
    """The generation that the release left it at. A later one is judged as it stands."""
    unchanged: bool | None = None
    """True if the release left it as it was."""
    earlier_status: Reason | None = None
    """A digest of the status that it had just after the write, which is no evidence about that write."""
    selected_before: bool | None = None
    """True for a Service that selected Pods before the release."""
    configuration: ConfigurationChange | None = None
    """What changed in a ConfigMap or Secret. That is its result, unless spec.reports has a later one."""
    held: bool | None = None
    """True for a deleted object that a finalizer still held. The release waits until it is gone."""


class Result(Named):
    state: State
    """Working and Unverified pass, Waiting waits, and Failing fails once it has lasted."""
    reason: Reason
    """Why, in CamelCase."""
    message: Annotated[str, Field(max_length=MAX_OBJECT_TEXT)] | None = None
    """Why, in a sentence."""
    generation: Ordinal | None = None
    """Set if it has been edited since the release wrote it: the generation that was judged."""
    waiting_time: Time | None = None
    """Since when the release has waited for it, with no workload left to wait for."""
    failing_time: Time | None = None
    """Since when it has been Failing."""
    stall_time: Time | None = None
    """When it stalls the release, unless it works by then."""
    stalled: bool | None = None
    """True once that time has come. It can still recover."""
    unread: bool | None = None
    """True if the operator may not read it, or something that it needs. A waiting command then reports on it."""
    reference: ObjectReference | None = None
    """Set if a selector found it."""


class Reports(Model):
    deadline: Time | None = None
    """Until when a command is waiting and will report. The command renews it."""
    objects: Annotated[tuple[Result, ...], Field(max_length=MAX_OBJECTS), _ATOMIC] = ()
    """The command's results for the objects that the operator may not read."""
