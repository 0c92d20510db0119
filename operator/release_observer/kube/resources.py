"""The API resources that the project reads and writes."""

from release_observer.workloads.kinds import KINDS
from release_observer.workloads.resources import CONTROLLER_REVISIONS as CONTROLLER_REVISIONS
from release_observer.workloads.resources import REPLICA_SETS as REPLICA_SETS
from release_observer.workloads.resources import Resource as Resource

RECORDS = Resource("relobs.dev", "v1alpha1", "releaseobservations", "ReleaseObservation")
SETS = Resource("relobs.dev", "v1alpha1", "releasesets", "ReleaseSet")
PODS = Resource("", "v1", "pods", "Pod")
EVENTS = Resource("", "v1", "events", "Event")
NAMESPACES = Resource("", "v1", "namespaces", "Namespace", namespaced=False)
NODES = Resource("", "v1", "nodes", "Node", namespaced=False)
LEASES = Resource("coordination.k8s.io", "v1", "leases", "Lease")

# By the workload's kind.
WORKLOADS = {name: kind.resource for name, kind in KINDS.items()}
REVISIONS = {name: kind.revisions.resource for name, kind in KINDS.items() if kind.revisions}
# A cluster may lack their CRDs.
OPTIONAL = frozenset(kind.resource for kind in KINDS.values() if kind.custom)
