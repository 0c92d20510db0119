"""The records that commands create."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic import ValidationError

from release_observer.api.names import CREATED_BY_LABEL, SET_LABEL, UNASSIGNED_OWNER, UNCHANGED_ANNOTATION
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet, SubmissionResult
from release_observer.api.spec import MAX_IMAGES, ContainerImage, Intent, Refusal, Target
from release_observer.client.release.source import source_of
from release_observer.client.session.connection import Connection
from release_observer.client.session.sets import SetDraft, create_sets
from release_observer.documents import Json, dig
from release_observer.drafting.builder import build_record, pinned_record
from release_observer.drafting.options import RecordOptions, fill_options, resolve_options
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError
from release_observer.kube.resources import NAMESPACES
from release_observer.text import cap, redact
from release_observer.workloads.kind import Kind
from release_observer.workloads.kinds import KINDS, join, project_workload
from release_observer.workloads.objects import Settings, own_keys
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
    _custom: dict[str, list[Json]] = field(default_factory=dict)
    _warned: set[str] = field(default_factory=set)

    @classmethod
    async def start(
        cls,
        connection: Connection,
        flags: RecordOptions,
        command: str,
        *,
        set_name: str | None = None,
        tool: str | None = None,
    ) -> Self:
        """`flags.source` has what --commit and --source-url gave. `tool` is what writes, if not relobs itself."""
        user, tool = await connection.user(), tool or f"relobs {command}"
        source = source_of(flags.source, os.environ, user=user, tool=tool, ships_checkout=command != "rollback")
        labels = {CREATED_BY_LABEL: command}
        if set_name and len(set_name) <= _MAX_LABEL_CHARS:
            labels[SET_LABEL] = set_name
        return cls(connection, replace(flags, source=source, labels=labels), command, set_name)

    async def check(self, workload: Json) -> None:
        """Fail now if the release could not be recorded once it is under way."""
        await self.connection.records.dry_run(pinned_record(project_workload(workload["kind"], workload), self.options))

    async def options_for(self, workload: Json) -> RecordOptions:
        """The flags, with their gaps filled from the workload's and its namespace's annotations."""
        namespace = await self._namespace(workload["metadata"]["namespace"])
        projected = project_workload(workload["kind"], workload)
        return resolve_options(self.options, projected, namespace)

    async def record(
        self,
        workload: Json,
        *,
        source: Json | None = None,
        revision: int | None = None,
        unchanged: bool = False,
        annotations: Mapping[str, str] | None = None,
    ) -> Record:
        """Record the release that `workload`, a response of the API server, describes.

        `source` is the Deployment whose template a Rollout borrows. If it is not given, it is read.
        """
        options = await self.options_for(workload)
        projected = project_workload(workload["kind"], workload)
        if key := projected.template_source:
            source = source or await self.connection.client.find(KINDS[key.kind].resource.path(key.namespace, key.name))
            projected = join(projected, project_workload(key.kind, source) if source else None)
        draft = pinned_record(projected, options, revision=revision)
        if more := {**(annotations or {}), **({UNCHANGED_ANNOTATION: "true"} if unchanged else {})}:
            draft["metadata"]["annotations"] = draft["metadata"].get("annotations", {}) | more
        # First, so that a closed pipe cannot leave a release without its record.
        record = await self.connection.records.create(draft)
        for warning in options.warnings:
            if warning not in self._warned or "on the namespace" not in warning:
                self.connection.listener.notice(f"{_name(workload)}: {warning}")
        self._warned.update(options.warnings)
        return record

    async def record_write(self, written: Json, **details: Any) -> Record:
        """As `record`, with an error that says how to make up for the missing record."""
        try:
            return await self.record(written, **details)
        except ExplainedError as error:
            target, owner = _name(written), self.options.owner or UNASSIGNED_OWNER
            remedy = self.connection.cluster.command(
                written["metadata"]["namespace"], "observe", target, "--owner", owner
            )
            raise ExplainedError(
                f"{target} was changed, but has no record: {error}; make one with `{remedy}`"
            ) from error

    async def borrowers_of(self, workload: Json) -> list[Json]:
        """The Rollouts that take their template from this workload, and so make its releases. Read once a namespace."""
        namespace = workload["metadata"]["namespace"]
        if namespace not in self._custom:
            lists = [await self._list(kind, namespace) for kind in KINDS.values() if kind.template_reference]
            self._custom[namespace] = [body for bodies in lists for body in bodies]
        return [body for body in self._custom[namespace] if borrows_from(body, workload)]

    async def record_refusal(self, submitted: Json, text: str) -> Record | None:
        """None if the record cannot be stored. The refusal is the news then, so this only warns.

        No server has validated `submitted`. `text` must come from `refusal_text`.
        """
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
        self, records: Sequence[Record], submission: SubmissionResult, annotations: Mapping[str, str] | None = None
    ) -> list[ReleaseSet]:
        """One for each namespace of the records, where one can be stored."""
        if self.set_name is None or not records:
            return []
        draft = SetDraft(
            name=self.set_name,
            owner=self.options.owner or records[0].spec.owner,
            created_by=self.command,
            submission=submission,
            source=self.options.source,
            ttl_seconds=self.options.ttl,
            annotations=annotations,
        )
        return await create_sets(self.connection, records, draft)

    async def _list(self, kind: Kind, namespace: str) -> list[Json]:
        try:
            bodies = await self.connection.client.items(kind.resource.path(namespace))
        except ApiError as error:
            if error.code not in (403, 404):
                raise
            return []
        return [body | {"kind": kind.name} for body in bodies]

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


def borrows_from(rollout: Json, workload: Json) -> bool:
    """Whether the Rollout's workloadRef names the workload. Either may be a manifest."""
    named = dig(rollout, "spec", "workloadRef", "kind"), dig(rollout, "spec", "workloadRef", "name")
    is_beside = rollout["metadata"]["namespace"] == workload["metadata"]["namespace"]
    return is_beside and named == (workload["kind"], workload["metadata"]["name"])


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
