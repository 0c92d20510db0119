"""Where records are created and followed: in the cluster, or inside the command when nothing is installed."""

from typing import Protocol

from release_observer.api.record import Record
from release_observer.client.records import create_record, dry_run_record
from release_observer.kube.client import Client, Json


class RecordBackend(Protocol):
    @property
    def stored(self) -> bool:
        """Whether the records outlive the command."""

    async def dry_run(self, draft: Json) -> None:
        """Fail now if the record could not be created after the release is under way."""

    async def create(self, draft: Json) -> Record: ...


class ClusterBackend:
    """Records that the API server stores and the operator judges."""

    stored = True

    def __init__(self, client: Client) -> None:
        self._client = client

    async def dry_run(self, draft: Json) -> None:
        await dry_run_record(self._client, draft)

    async def create(self, draft: Json) -> Record:
        return await create_record(self._client, draft)
