"""What an apply would do that its author is unlikely to expect."""

from collections.abc import Iterator

from release_observer.client.apply.applier import ApplyResult
from release_observer.client.apply.ownership import is_ours, takeover
from release_observer.documents import dig
from release_observer.workloads.managed_fields import (
    ABSENT,
    TEMPLATE,
    FieldPath,
    entries_of,
    lineage,
    owned_paths,
    spelled,
    value_at,
)
from release_observer.workloads.stamps import split_stamps

_HOOKS = {
    "helm.sh/hook": "a Helm hook ({}), but is applied like any other object, whatever it was meant for; to have Helm"
    " run it, use `relobs run -- helm upgrade --install`, or leave it out with `helm template --no-hooks`",
    "argocd.argoproj.io/hook": "an Argo CD hook ({}), but is applied like any other object, whatever it was meant for",
}
# Whoever creates an object owns its defaults too. Annotations are named one by one.
_EXPECTED = frozenset(
    f"f:{name}"
    for name in """
    annotations apiVersion creationTimestamp defaultMode dnsPolicy failureThreshold imagePullPolicy periodSeconds
    protocol restartPolicy schedulerName scheme serviceAccount successThreshold terminationGracePeriodSeconds
    terminationMessagePath terminationMessagePolicy timeoutSeconds
    """.split()  # noqa: SIM905
)
_MOST_NAMED = 5


def surprises(result: ApplyResult) -> Iterator[str]:
    """Sentences about the object of a dry run."""
    body, live = result.item.manifest.body, result.before
    for annotation, sentence in _HOOKS.items():
        if events := dig(body, "metadata", "annotations", annotation):
            yield "it is " + sentence.format(events)
    if live is None or result.after is None or result.item.kind is None:
        return
    before, after = (each["spec"].get("replicas", 1) for each in (live, result.after))
    if dig(body, "spec", "replicas") is None and before != after:
        yield (
            f"replicas goes from {before} to {after}, because spec.replicas has left the manifest and no autoscaler"
            " has written it yet; keep it in the manifest until one has"
        )
    entries = takeover(body, live) or live["metadata"].get("managedFields")
    for entry in entries_of({"metadata": {"managedFields": entries}}) if dig(live, "spec", "template", "spec") else ():
        if not is_ours(entry) and (names := sorted(map(spelled, _leftovers(owned_paths(entry), result)))):
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            yield (
                f"its Pod template keeps what {entry.get('manager')} set and the manifest does not have:"
                f" {', '.join(names[:_MOST_NAMED])}{more}; remove that with `kubectl edit` if it is not wanted"
            )


def _leftovers(paths: set[FieldPath], result: ApplyResult) -> set[FieldPath]:
    """The outermost template fields that stay although the manifest lacks them. Restart stamps are meant to stay."""
    # A list that the manifest lacks says less than the items in it.
    lists = {path[:-1] for path in paths if not path[-1].startswith("f:")}
    _, stamps = split_stamps(value_at(result.before, TEMPLATE))
    extra = {
        path
        for path in paths - lists
        if TEMPLATE in lineage(path[:-1])
        and path[-1] not in _EXPECTED
        and value_at(result.item.manifest.body, path) is ABSENT
        and value_at(result.before, path) not in (ABSENT, None, {}, [])
        and not any(stamp in step for stamp, _ in stamps for step in path)
    }
    return {path[len(TEMPLATE) :] for path in extra if not extra & lineage(path[:-1])}
