"""The records that commands create."""

import asyncio
import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from pydantic import ValidationError

from release_observer.api.configuration import CONFIGURATION_LABEL
from release_observer.api.names import CREATED_BY_LABEL, SET_LABEL, UNASSIGNED_OWNER
from release_observer.api.objects import MAX_OBJECTS
from release_observer.api.record import Record
from release_observer.api.release_set import MAX_MEMBERS, ReleaseSet, SetSpec, SubmissionResult, Witnessed
from release_observer.api.spec import MAX_IMAGES, ContainerImage, Intent, Refusal, Target
from release_observer.client.objects.contents import Contents
from release_observer.client.release.source import source_of
from release_observer.client.session.connection import Connection
from release_observer.client.session.records import is_stored
from release_observer.client.session.sets import create_set, reference_to
from release_observer.documents import Json, dig
from release_observer.drafting.builder import build_record, pinned_record
from release_observer.drafting.options import RecordOptions, fill_options, resolve_options
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError
from release_observer.kube.resources import NAMESPACES
from release_observer.suggestions import Suggestion
from release_observer.text import cap, clean, redact
from release_observer.workloads.kinds import KINDS, join, project_workload
from release_observer.workloads.objects import Settings, Workload, WorkloadKey, own_keys
from release_observer.workloads.templates import containers_of, template_digest

_MAX_REFUSAL_CHARS = 4096
_MAX_LABEL_CHARS = 63


@dataclass
class RecordMaker:
    """Makes the records of one command, and its sets."""

    connection: Connection
    options: RecordOptions
    command: str
    set_name: str | None = None
    _namespaces: dict[str, Settings | None] = field(default_factory=dict)
    _warned: set[str] = field(default_factory=set)
    _naming: asyncio.Lock = field(default_factory=asyncio.Lock)
    _named: bool = False

    @classmethod
    def of(
        cls,
        connection: Connection,
        flags: RecordOptions,
        command: str,
        *,
        set_name: str | None = None,
        tool: str | None = None,
    ) -> Self:
        """`flags.source` has what --commit and --source-url gave. `tool` is what writes, if not relobs itself."""
        tool = tool or f"relobs {command}"
        source = source_of(flags.source, os.environ, tool=tool, ships_checkout=command != "rollback")
        labels = {CREATED_BY_LABEL: command}
        if set_name and len(set_name) <= _MAX_LABEL_CHARS:
            labels[SET_LABEL] = set_name
        return cls(connection, replace(flags, source=source, labels=labels), command, set_name)

    async def check(self, workload: Json) -> None:
        """Fail now if the release could not be recorded once it is under way."""
        await self.connection.records.dry_run(pinned_record(project_workload(workload["kind"], workload), self.options))

    async def options_for(self, workload: Json) -> RecordOptions:
        """The flags, with their gaps filled from the workload's and its namespace's annotations."""
        return await self._options_for(project_workload(workload["kind"], workload))

    async def record(
        self,
        workload: Workload,
        *,
        revision: int | None = None,
        labels: Iterable[str] = (),
        annotations: Mapping[str, str] | None = None,
    ) -> Record:
        """Record the workload's present attempt."""
        await self._name_actor()
        options = await self._options_for(workload)
        draft = pinned_record(workload, options, revision=revision)
        for part, more in (("labels", dict.fromkeys(labels, "true")), ("annotations", annotations)):
            draft["metadata"][part] = {**draft["metadata"].get(part, {}), **(more or {})}
        # First, so that a closed pipe cannot leave a release without its record.
        record = await self.connection.records.create(draft)
        for warning in options.warnings:
            if warning not in self._warned or "on the namespace" not in warning:
                self.connection.listener.notice(f"{workload.key.kind}/{workload.key.name}: {warning}")
        self._warned.update(options.warnings)
        return record

    async def record_write(self, written: Json, *, source: Json, annotations: Mapping[str, str]) -> Record:
        """As `record`, for a response of the API server. `source` is the object that holds its template."""
        workload = join(project_workload(written["kind"], written), project_workload(source["kind"], source))
        try:
            return await self.record(workload, annotations=annotations)
        except ExplainedError as error:
            raise self.missing_record(workload.key, error) from error

    def missing_record(self, key: WorkloadKey, cause: object) -> ExplainedError:
        """The error for a write that got no record, which says how to make up for that."""
        name, owner = f"{key.kind}/{key.name}", ("--owner", self.options.owner) if self.options.owner else ()
        remedy = Suggestion.OBSERVE.command(self.connection.cluster, key.namespace, name=name, flags=owner)
        return ExplainedError(f"{name} was changed, but has no record: {cause}; make one with `{remedy}`")

    async def record_refusal(self, submitted: Json, text: str) -> Record | None:
        """None if the record cannot be stored. The refusal is the news then, so this only warns.

        No server has validated `submitted`. `text` must come from `refusal_text`.
        """
        await self._name_actor()
        images = _images(submitted)
        # The schema demands an intent, even of a manifest that names no image.
        intent = Intent(images=images, template_digest=None if images else template_digest({}))
        refusal = Refusal(message=cap(redact(text), _MAX_REFUSAL_CHARS))
        try:
            target = Target(kind=submitted["kind"], name=submitted["metadata"]["name"])
            options = replace(self.options, owner=self.options.owner or await self._owner_of_refused(submitted))
            draft = build_record(submitted["metadata"]["namespace"], target, intent, options, refusal=refusal)
            return await self.connection.records.create(draft)
        except (ValidationError, ExplainedError) as error:
            cause = "that is no valid name" if isinstance(error, ValidationError) else error
            self.connection.listener.notice(f"the refusal of {_name(submitted)} is not recorded: {cause}")
            return None

    async def make_sets(
        self,
        records: Sequence[Record],
        submission: SubmissionResult,
        annotations: Mapping[str, str] | None = None,
        witnessed: Mapping[str, Witnessed] | None = None,
        contents: Contents | None = None,
    ) -> list[ReleaseSet]:
        """One for each namespace of the release. `witnessed` is by the records' UIDs."""
        if self.set_name is None:
            return []
        await self._name_actor()
        by_namespace: dict[str, list[Record]] = {}
        for record in records:
            by_namespace.setdefault(record.metadata.namespace, []).append(record)
        connection, options, sets = self.connection, self.options, []
        for namespace, fields in (
            (contents or Contents()).specs(list(by_namespace), connection.namespace, connection.now()).items()
        ):
            members = by_namespace.get(namespace, [])
            owner = options.owner or (records[0].spec.owner if records else await self._owner_of(namespace))
            terms = SetSpec(
                owner=owner,
                submission=submission,
                source=options.source,
                stall_seconds=options.stall,
                settle_seconds=options.settle,
                ttl_seconds_after_finished=options.ttl,
            )
            references = tuple(reference_to(each, (witnessed or {}).get(each.metadata.uid)) for each in members)
            spec = terms.model_copy(update={"members": references, **fields})
            fits = len(members) <= MAX_MEMBERS and len(spec.objects) + len(spec.deleted) <= MAX_OBJECTS
            if not fits:
                connection.listener.notice(f"no ReleaseSet is made in {namespace}: one takes {MAX_MEMBERS} members")
            storable = fits and (
                all(map(is_stored, members)) if members else await connection.records.stores(namespace)
            )
            labels = {CREATED_BY_LABEL: self.command}
            if any(each.configuration for each in (*spec.objects, *spec.deleted)):
                labels[CONFIGURATION_LABEL] = "true"
            metadata = {
                "name": self.set_name,
                "namespace": namespace,
                "labels": labels,
                "annotations": dict(annotations or {}),
            }
            sets.append(await create_set(connection, spec, storable=storable, **metadata))
        return sets

    async def _owner_of(self, namespace: str) -> str:
        return fill_options(self.options, {"namespace": await self._namespace(namespace)}).owner or UNASSIGNED_OWNER

    async def _options_for(self, workload: Workload) -> RecordOptions:
        return resolve_options(self.options, workload, await self._namespace(workload.key.namespace))

    async def _name_actor(self) -> None:
        """Outside CI it is the cluster's user, who is asked for only once there is something to record."""
        async with self._naming:
            if (source := self.options.source) and not (source.actor or self._named):
                actor = clean(await self.connection.user() or "", 253) or None
                self.options = replace(self.options, source=source.model_copy(update={"actor": actor}))
            self._named = True

    async def _owner_of_refused(self, submitted: Json) -> str | None:
        """The stored workload is asked too, because a patch does not repeat its annotations."""
        namespace, name = submitted["metadata"]["namespace"], submitted["metadata"]["name"]
        stored = None
        with contextlib.suppress(ExplainedError):
            stored = await self.connection.client.find(KINDS[submitted["kind"]].resource.path(namespace, name))
        sources = {
            "manifest": _annotated(submitted),
            "workload": _annotated(stored),
            "namespace": await self._namespace(namespace),
        }
        return fill_options(self.options, sources).owner

    async def _namespace(self, name: str) -> Settings | None:
        if name not in self._namespaces:
            self._namespaces[name] = await self._read_namespace(name)
        return self._namespaces[name]

    async def _read_namespace(self, name: str) -> Settings | None:
        try:
            metadata = (await self.connection.client.request("GET", NAMESPACES.path(None, name)))["metadata"]
        except ApiError as error:
            # A workload may be written by now, and must get its record whatever became of this read.
            if error.code not in (403, 404):
                self.connection.listener.notice(f"the annotations of namespace {name} are not used: {error}")
            return None
        return Settings(own_keys(metadata.get("labels")), own_keys(metadata.get("annotations")))


def _annotated(body: Json | None) -> Settings:
    annotations = dig(body, "metadata", "annotations")
    pairs = annotations.items() if isinstance(annotations, dict) else ()
    return Settings({}, own_keys({key: text for key, text in pairs if isinstance(key, str) and isinstance(text, str)}))


def _name(body: Json) -> str:
    return f"{body['kind']}/{body['metadata']['name']}"


def _images(submitted: Json) -> tuple[ContainerImage, ...]:
    """Those that a record can hold, and that hold no credentials."""
    images: dict[str, ContainerImage] = {}
    spec = dig(submitted, "spec", "template", "spec")
    lists = {key: value for key, value in spec.items() if isinstance(value, list)} if isinstance(spec, dict) else {}
    for container in containers_of(lists):
        with contextlib.suppress(ValidationError):
            image = ContainerImage(container=dig(container, "name"), image=dig(container, "image"))
            if redact(image.image) == image.image:
                images.setdefault(image.container, image)
    return tuple(images.values())[:MAX_IMAGES]
