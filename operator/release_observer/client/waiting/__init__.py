"""Waiting for a release's verdict, and turning it into an exit code."""
