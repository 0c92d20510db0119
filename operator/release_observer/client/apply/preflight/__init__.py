"""The dry runs and reads of `preflight`."""
