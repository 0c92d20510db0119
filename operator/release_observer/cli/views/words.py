"""Moved to release_observer.client.words."""

from release_observer.client.words import *  # noqa: F403
