"""A connection to one cluster, and reading and writing its records and sets."""
