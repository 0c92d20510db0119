"""Read-only web pages about the releases of one or more clusters, and the report that is made from them."""
