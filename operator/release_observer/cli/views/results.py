"""The result of every command that creates, changes or waits for records."""

from collections.abc import Mapping, Sequence
from typing import Any

from release_observer.api.phases import EXIT_ERROR
from release_observer.api.release_set import ReleaseSet
from release_observer.cli.views.github import report_to_github
from release_observer.cli.views.summary import summary_lines
from release_observer.cli.views.terminal import show, show_json, tell, write
from release_observer.client.session import words
from release_observer.client.session.connection import Cluster
from release_observer.client.session.records import is_answered, is_stored
from release_observer.client.waiting.outcomes import Outcome, SetOutcome
from release_observer.client.waiting.summary import ReleaseSummary
from release_observer.documents import Json

_OBJECT_FIELDS = ("apiVersion", "kind", "name", "state", "reason", "message")


def report(
    outcomes: Sequence[Outcome],
    cluster: Cluster,
    output: str,
    *,
    exit_code: int | None = None,
    sets: Sequence[ReleaseSet] = (),
    more: Mapping[str, object] | None = None,
) -> int:
    """For a command that has not waited for a release: print its result, and return the exit code."""
    summary = ReleaseSummary(outcomes=outcomes, sets=[SetOutcome(each) for each in sets], stopped_with=exit_code)
    return report_summary(summary, cluster, output, more)


def report_summary(
    summary: ReleaseSummary, cluster: Cluster, output: str, more: Mapping[str, object] | None = None
) -> int:
    """Print the result and return the exit code. `more` is added to the JSON."""
    everything: list[Outcome | SetOutcome] = [*summary.outcomes, *summary.sets]
    for error in dict.fromkeys(each.note for each in everything if each.exit_code == EXIT_ERROR):
        tell("error:", error or "")
    if summary.judged:
        report_to_github(summary)
    if output == "json":
        records, sets = [*map(outcome_json, summary.outcomes)], [*map(set_json, summary.sets)]
        stored = [told for each, told in zip(summary.sets, sets, strict=True) if is_stored(each.release_set)]
        result: dict[str, Any] = {"exitCode": summary.exit_code, "records": records, "sets": stored}
        for field in ("objects", "deleted"):
            # A set that is not stored has them too.
            result[field] = [{**item, "namespace": each["namespace"]} for each in sets for item in each[field]]
        logs = {
            each.member.name: summary.logs[each.member.uid]
            for each in summary.members
            if each.member.uid in summary.logs
        }
        judged, result = result["objects"], {**result, **({"logs": logs} if logs else {}), **(more or {})}
        show_json(result | {"objects": _with_results(result["objects"], judged)})
        return summary.exit_code
    if output == "name":
        write("".join(f"{each.record.metadata.name}\n" for each in summary.outcomes if is_stored(each.record)))
    show(summary_lines(summary, cluster), stderr=output == "name")
    return summary.exit_code


def _with_results(objects: Sequence[Json], judged: Sequence[Json]) -> list[Json]:
    """`apply` lists its input as `objects`. Each that was judged gets its result, and keeps its own fields."""
    results = {(each["apiVersion"], each["kind"], each["name"], each["namespace"]): each for each in judged}
    results |= {(*key[:3], None): each for key, each in results.items()}
    return [
        results.get((each["apiVersion"], each["kind"], each["name"], each["namespace"]), {}) | each for each in objects
    ]


def outcome_json(outcome: Outcome) -> dict[str, Any]:
    record = outcome.record
    status = record.status.to_json() if is_answered(record) else {}
    return {
        "name": record.metadata.name,
        "namespace": record.metadata.namespace,
        "context": outcome.cluster and outcome.cluster.context,
        "uid": record.metadata.uid,
        "target": record.spec.target.to_json(),
        "owner": record.spec.owner,
        "phase": status.get("phase"),
        "reason": status.get("reason"),
        "message": status.get("message"),
        "final": record.status.final,
        "revision": record.status.binding.revision if record.status.binding else None,
        "blockers": status.get("blockers", []),
        "stored": is_stored(record),
        "stable": words.stable_reason(record),
        "change": status.get("change"),
        "source": record.spec.source and record.spec.source.to_json(),
        "exitCode": outcome.exit_code,
        "note": outcome.note,
    }


def set_json(outcome: SetOutcome) -> dict[str, Any]:
    release_set = outcome.release_set
    status = release_set.status.to_json() if is_answered(release_set) else {}
    members = status.get("members") or [each.to_json() for each in release_set.spec.members]
    return {
        "name": release_set.metadata.name,
        "namespace": release_set.metadata.namespace,
        "context": outcome.cluster and outcome.cluster.context,
        "uid": release_set.metadata.uid,
        "owner": release_set.spec.owner,
        "phase": status.get("phase"),
        "reason": status.get("reason"),
        "message": status.get("message"),
        "final": release_set.status.final,
        "members": [{key: value for key, value in member.items() if key != "tracking"} for member in members],
        "objects": [{key: each.get(key) for key in _OBJECT_FIELDS} for each in status.get("objects", ())],
        "deleted": [
            {"apiVersion": each.api_version, "kind": each.kind, "name": each.name} for each in release_set.spec.deleted
        ],
        "stable": words.stable_reason(release_set),
        "source": release_set.spec.source and release_set.spec.source.to_json(),
        "exitCode": outcome.exit_code,
        "note": outcome.note,
    }
