"""The timing of a Pod template's liveness probes."""

from typing import NamedTuple

from release_observer.documents import Json


class LivenessProbe(NamedTuple):
    """Times are in seconds."""

    container: str
    initial_delay: int
    period: int
    timeout: int
    failure_threshold: int
    # How long the container may take to stop once the probe has given up on it.
    grace: int
    # Whether a startup probe must pass first.
    deferred: bool


def liveness_probes(pod_spec: Json, containers: list[Json]) -> tuple[LivenessProbe, ...]:
    """With Kubernetes' defaults, which the template of a custom resource lacks."""
    grace = pod_spec.get("terminationGracePeriodSeconds", 30)
    return tuple(
        LivenessProbe(
            container=container["name"],
            initial_delay=probe.get("initialDelaySeconds") or 0,
            period=probe.get("periodSeconds") or 10,
            timeout=probe.get("timeoutSeconds") or 1,
            failure_threshold=probe.get("failureThreshold") or 3,
            grace=probe.get("terminationGracePeriodSeconds") or grace,
            deferred="startupProbe" in container,
        )
        for container in containers
        if (probe := container.get("livenessProbe"))
    )
