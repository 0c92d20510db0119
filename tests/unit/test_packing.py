"""The objects that feeds hold, packed and indexed by label."""

import pytest

from release_observer.engine.packing import PackedBodies
from release_observer.readiness.scene import Objects


def pod(name, **labels):
    return {"metadata": {"name": name, "labels": labels}}


@pytest.mark.parametrize("holder", [dict, PackedBodies])
def test_labels_find_objects_that_came_before_and_after_they_were_first_asked_for(holder):
    objects = Objects([pod("a", app="web", tier="1"), pod("b", app="db")], holder)

    def names(**labels):
        return "".join(each["metadata"]["name"] for each in objects.labelled(labels))

    assert names(app="web") == "a"
    objects.put(pod("c", app="web", tier="2"))
    objects.put(pod("b", app="web", tier="1"))
    assert (names(app="db"), names(app="web"), names(app="web", tier=1), names()) == ("", "abc", "ab", "abc")
    objects.remove("a")
    assert (names(tier="1"), names(zone="x"), objects.get("a")) == ("b", "", None)


def test_a_packed_object_comes_back_as_it_was():
    odd = {"text": "caf\u00e9 \U0001f680 \x00", "numbers": [2**63 - 1, 0.1, None], "long": "x" * 100_000}
    bodies = PackedBodies()
    bodies.update(first=pod("a"), odd=odd)
    assert dict(bodies) == {"first": pod("a"), "odd": odd}
