"""Every workload of several clusters, for `status`, `report` and the board."""
