"""Prometheus metrics. docs/alerts.md is their reference, and monitoring/ holds what reads them."""

from release_observer.controller.metrics.exporter import Metrics
from release_observer.controller.metrics.source import MetricsSource

__all__ = ["Metrics", "MetricsSource"]
