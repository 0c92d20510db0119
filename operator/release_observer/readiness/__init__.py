"""Pure: an object that is no workload, and what stands around it, give Working, Unverified, Waiting or Failing."""
