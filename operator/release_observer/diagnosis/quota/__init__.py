"""All quota arithmetic: what Pods count for, and whether a rollout fits."""
