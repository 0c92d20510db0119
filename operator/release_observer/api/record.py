"""A stored ReleaseObservation."""

from typing import Annotated, Any

from pydantic import Field

from release_observer.api.base import Model, Time
from release_observer.api.names import API_VERSION, KIND, WARNINGS_ANNOTATION
from release_observer.api.spec import Spec
from release_observer.api.status import Status


class Metadata(Model):
    name: str
    namespace: str
    uid: str
    resource_version: str
    generation: int
    creation_timestamp: Time
    deletion_timestamp: Time | None = None
    labels: Annotated[dict[str, str], Field(default_factory=dict)]
    annotations: Annotated[dict[str, str], Field(default_factory=dict)]


class Record(Model):
    metadata: Metadata
    spec: Spec
    status: Annotated[Status, Field(default_factory=Status)]

    @property
    def warnings(self) -> list[str]:
        """The labels and annotations that could not be used when the record was made. The text is untrusted."""
        return self.metadata.annotations.get(WARNINGS_ANNOTATION, "").splitlines()


def manifest(spec: Spec, **metadata: Any) -> dict[str, Any]:
    """The body that creates a record."""
    return {"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": spec.to_json()}
