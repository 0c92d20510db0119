"""ReleaseSets in a test's namespace."""

import pytest
import yaml

from release_observer.api.phases import FINAL_PHASES
from release_observer.kube.client import ApiError
from release_observer.kube.resources import SETS
from tests.harness.waiting import eventually

SET = SETS.kind
PART_OF = {"app.kubernetes.io/part-of": "shop"}


def create_set(ns, name, **spec):
    """Without `members` or `selector`, it selects the workloads that carry PART_OF."""
    form = {} if "members" in spec else {"selector": {"matchLabels": PART_OF}}
    spec = {"owner": "shop-on-call", **form, **spec}
    return ns.create({"apiVersion": SETS.api_version, "kind": SET, "metadata": {"name": name}, "spec": spec})


def set_of(ns, name, records, **spec):
    members = [{field: record["metadata"][field] for field in ("name", "uid")} for record in records]
    return create_set(ns, name, members=members, **spec)


def wait_set(ns, name, phase, *, holds=lambda status: True):
    """Returns the status once it has that phase and `holds`. Any other final verdict fails the test at once."""

    def probe():
        status = ns.get(SET, name)["status"]
        if status.get("phase") in FINAL_PHASES - {phase}:
            pytest.fail(f"set {name} should be {phase}, but is final:\n{yaml.safe_dump(status)}")
        try:
            assert status["phase"] == phase and holds(status), yaml.safe_dump(status)
        except KeyError:
            raise AssertionError(yaml.safe_dump(status)) from None
        return status

    return eventually(probe, f"set {name} to be {phase}")


def member_phases(status):
    return {member["target"]["name"]: member.get("phase") for member in status["members"]}


def assert_lists_are_fixed(ns):
    """A write that changes the status is spared the rule, so none may change both."""
    entry = {"apiVersion": "v1", "kind": "Service", "resource": "services", "name": "a"}
    lists = {"members": [{"name": "a", "uid": "1"}], "objects": [entry], "deleted": [entry]}
    create_set(ns, "full", **lists)
    create_set(ns, "empty", members=None)
    edits = [("full", {field: new}) for field, (old,) in lists.items() for new in (None, [old | {"name": "b"}])]
    edits += [("empty", {field: value}) for field, value in lists.items()]
    for number, (name, spec) in enumerate(edits):
        before, status = ns.get(SET, name)["spec"], {"message": str(number), "summary": {"ready": f"{number}/9"}}
        for patch in ({"spec": spec}, {"spec": spec, "status": status}, {"spec": spec, "status": None}):
            with pytest.raises(ApiError, match=f"spec.{next(iter(spec))} is immutable"):
                ns.api.patch(SET, name, patch, ns.name)
        written = ns.api.patch(SET, name, {"spec": spec, "status": status}, ns.name, subresource="status")
        assert (written["spec"], written["status"]["message"]) == (before, str(number))
