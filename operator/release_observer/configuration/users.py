"""The workloads of a namespace, as far as configuration goes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from release_observer.configuration.contents import Source
from release_observer.configuration.uses import Use, uses_of
from release_observer.documents import Json, dig
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.templates import Template, project_template


@dataclass(frozen=True)
class User:
    """A workload or CronJob that may use a ConfigMap or Secret."""

    body: Json
    # The object that holds its template: itself, or the Deployment from which a Rollout borrows it.
    holder: Json

    @property
    def key(self) -> tuple[str, str]:
        return key_of(self.body)

    @property
    def serves(self) -> bool:
        """False for a CronJob, whose every run starts afresh."""
        return self.body["kind"] in KINDS

    @property
    def pod_template(self) -> Json:
        spec = self.holder["spec"]
        template: Json = spec.get("template") or dig(spec, "jobTemplate", "spec", "template")
        return template

    @cached_property
    def template(self) -> Template:
        return project_template(self.pod_template)

    @cached_property
    def uses(self) -> list[Use]:
        return uses_of(self.pod_template["spec"])

    def uses_of(self, source: Source) -> list[Use]:
        return [use for use in self.uses if use.source == source]

    def __str__(self) -> str:
        return "/".join(self.key)


def key_of(body: Json) -> tuple[str, str]:
    return body["kind"], body["metadata"]["name"]


def annotations_of(body: Json) -> dict[str, str]:
    return dig(body, "metadata", "annotations") or {}


def users_among(bodies: Sequence[Json]) -> list[User]:
    """One that is being deleted needs nothing, and one that lends its template is there as its borrower."""
    staying = {key_of(body): body for body in bodies if "deletionTimestamp" not in body["metadata"]}
    lenders = {key: KINDS[key[0]].lender(body) for key, body in staying.items() if key[0] in KINDS}
    lent = set(lenders.values())
    pairs = ((body, staying.get(lenders.get(key) or key)) for key, body in staying.items() if key not in lent)
    users = (User(body, holder) for body, holder in pairs if holder)
    return [user for user in users if dig(user.pod_template, "spec")]
