"""What `explain` says, worked out from a cluster's model with no request."""

from release_observer.api.phases import Phase
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.client.fleet.cluster_model import ClusterModel
from release_observer.client.oncall.explanation import Explanation
from release_observer.client.oncall.set_explanation import SetExplanation
from release_observer.client.session.live_workload import workload_key
from release_observer.history.releases import release_of
from release_observer.history.stored import load_all
from release_observer.workloads.objects import WorkloadKey


def explain_record(cluster: ClusterModel, record: Record, *, in_full: bool = True) -> Explanation:
    """Without `in_full`, what takes reading the namespace's sets is left out."""
    state = cluster.workload(workload_key(record))
    snapshot = None if cluster.problem else state.snapshot
    failed = in_full and record.status.phase != Phase.SUCCEEDED
    sets = (each.load() for each in cluster.sets.holding(release_of(record, state.releases))) if failed else ()
    whole = next(filter(None, sets), None)
    return Explanation(
        record=record,
        cluster=cluster.flags,
        now=cluster.now(),
        releases=state.releases,
        live=not cluster.problem,
        snapshot=snapshot,
        warnings=cluster.warnings.about(snapshot) if snapshot else (),
        unready_nodes=cluster.cache.unready_nodes,
        configuration=cluster.configuration(state.key.namespace) if in_full else (),
        set_records=_member_records(cluster, whole) if whole else (),
    )


def explain_set(cluster: ClusterModel, release_set: ReleaseSet) -> SetExplanation:
    return SetExplanation(
        subject=release_set,
        cluster=cluster.flags,
        records=[explain_record(cluster, each, in_full=False) for each in _member_records(cluster, release_set)],
        mended=not cluster.problem and cluster.is_mended(release_set),
    )


def _member_records(cluster: ClusterModel, release_set: ReleaseSet) -> list[Record]:
    namespace = release_set.metadata.namespace
    return load_all(
        stored
        for member in release_set.status.members
        if member.target
        for stored in cluster.records.get(WorkloadKey(namespace, member.target.kind, member.target.name), {}).values()
        if stored.name == member.name and member.uid in (None, stored.uid)
    )
