"""Pure: a workload's records as releases, with the figures and retention that follow from them."""
