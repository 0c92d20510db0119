"""The operator: Kopf, writes, automatic records, Events, health and metrics."""
