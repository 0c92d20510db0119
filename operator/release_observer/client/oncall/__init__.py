"""Explaining a release, and adding decisions and check results to it."""
