"""True, lasting verdicts on releases of Kubernetes workloads."""

__version__ = "0.3.0"
