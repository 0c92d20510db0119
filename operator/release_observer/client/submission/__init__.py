"""Sending manifests to the API server."""
