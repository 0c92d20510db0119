"""What commands do about the objects of a release that are not workloads."""
