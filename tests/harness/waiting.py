"""Waiting for conditions."""

import asyncio
import time

from release_observer.kube.client import ApiError

TIMEOUT = 90.0


def eventually(probe, what="the condition", *, timeout=TIMEOUT):
    """Call `probe` until it returns something true, and return that.

    A failed assertion inside it, a 404 and a transient API error all mean "not yet". `pytest.fail` ends the wait.
    """
    deadline, pause = time.monotonic() + timeout, 0.02
    while True:
        try:
            if outcome := probe():
                return outcome
        except AssertionError as error:
            outcome = error
        except ApiError as error:
            if not error.transient and error.code != 404:
                raise
            outcome = error
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:.0f} s for {what}; last seen: {outcome}")
        time.sleep(pause)
        pause = min(pause * 1.4, 0.25)


def consistently(probe, what="the condition", *, seconds=1.0):
    """`probe` must stay true for that long. For showing that something does not happen."""
    deadline = time.monotonic() + seconds
    while True:
        assert probe(), f"{what} stopped holding"
        if time.monotonic() > deadline:
            return
        time.sleep(0.1)


async def until(condition):
    """Inside an event loop, whose caller sets the time limit."""
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.01)
