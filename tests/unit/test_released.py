"""Whatever a release offered is still offered. tests/cluster/test_released.py has the part that needs a cluster."""

import pkgutil

import pytest

from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from tests.harness.chart import render
from tests.harness.cluster import ROOT
from tests.harness.namespace import merged
from tests.invariants import FINAL, TROUBLED, WAITING
from tests.released import interfaces
from tests.released.breaks import field_breaks, fields_of, python_breaks, schema_breaks
from tests.released.releases import RELEASES, every_release, read_crds
from tests.released.stored import KINDS


@every_release
def test_commands_take_their_flags_and_require_no_more(release):
    present = interfaces.commands()
    for name, command in release.read("commands").items():
        assert not set(command["takes"]) - set(present[name]["takes"]), f"relobs {name}"
        assert not set(present[name]["requires"]) - set(command["requires"]), f"relobs {name}"


@every_release
def test_alerts_keep_their_names_labels_and_annotations(release):
    assert not set(release.read("alerts")) - set(interfaces.alerts())


@every_release
def test_the_chart_takes_the_released_values(release):
    values = release.read("chart-values")
    assert not list(field_breaks(fields_of(values), fields_of(interfaces.chart_values())))
    assert render(values)


@every_release
def test_entry_points_stay_where_installed_scripts_look_for_them(release):
    for script, target in release.read("entry-points").items():
        assert interfaces.entry_points()[script] == target
        assert callable(pkgutil.resolve_name(target))


@every_release
def test_the_python_that_the_docs_show_takes_the_same_calls(release):
    present = interfaces.python_names()
    breaks = [each for name, old in release.read("python").items() for each in python_breaks(old, present[name], name)]
    assert not breaks, "\n".join(breaks)


@every_release
def test_the_schema_only_gains_optional_things(release):
    for kind, crd in release.crds.items():
        old, new = crd["spec"], read_crds(ROOT)[kind]["spec"]
        assert (old["group"], old["scope"]) == (new["group"], new["scope"])
        assert not list(field_breaks(fields_of(old["names"]), fields_of(new["names"])))
        assert all(new["names"][key] == value for key, value in old["names"].items() if isinstance(value, str))
        assert set(old["names"]["shortNames"]) <= set(new["names"]["shortNames"])
        for before in old["versions"]:
            (after,) = (version for version in new["versions"] if version["name"] == before["name"])
            assert after["served"] and after["subresources"] == before["subresources"]
            for key in ("selectableFields", "additionalPrinterColumns"):
                assert not [entry for entry in before.get(key, ()) if entry not in after[key]]
            breaks = list(schema_breaks(before["schema"]["openAPIV3Schema"], after["schema"]["openAPIV3Schema"]))
            assert not breaks, "\n".join(breaks)


@every_release
def test_stored_records_open_whole(release):
    models = {"ReleaseObservation": Record, "ReleaseSet": ReleaseSet}
    for body in (body for body in release.objects if body["kind"] in models):
        opened = models[body["kind"]].model_validate(merged(body, {"metadata": {"resourceVersion": "1"}})).to_json()
        assert (opened["spec"], opened["status"]) == (body["spec"], body["status"])


def test_the_first_release_has_a_record_of_every_phase_kind_and_origin():
    found = {
        (body["spec"]["target"]["kind"], body["spec"]["origin"], body["status"]["phase"])
        for body in RELEASES[0].objects
        if body["kind"] == "ReleaseObservation"
    }
    declared = (WAITING | TROUBLED | FINAL) - {"Failed"}
    # These need a check, a refusal or an intent that the workload does not meet.
    automatic = declared - {"Pending", "Verifying", "Rejected", "Refused", "NotObserved"}
    origins = {"Declared": declared, "Automatic": automatic}
    assert found == {(kind, origin, phase) for kind in KINDS for origin, phases in origins.items() for phase in phases}


_SCHEMA = {"type": "object", "properties": {"a": {"type": "string", "enum": ["x", "y"], "maxLength": 5}}}


@pytest.mark.parametrize(
    ("field", "more", "breaks"),
    [
        ({"enum": ["x", "y", "z"], "maxLength": 6}, {}, False),
        ({"enum": ["x"]}, {}, True),
        ({"maxLength": 4}, {}, True),
        ({"minLength": 1}, {}, True),
        ({"type": "integer"}, {}, True),
        ({"default": "x"}, {}, True),
        ({}, {"required": ["b"]}, True),
        ({}, {"properties": {}}, True),
        ({}, {"x-kubernetes-validations": [{"rule": "self.a == oldSelf.a", "message": "fixed"}]}, True),
        ({}, {"x-kubernetes-validations": [{"rule": "self.b == oldSelf.b", "message": "fixed"}]}, False),
    ],
)
def test_the_guard_knows_a_broken_schema(field, more, breaks):
    new = {**_SCHEMA, "properties": {"a": _SCHEMA["properties"]["a"] | field, "b": {"type": "string"}}, **more}
    assert bool(list(schema_breaks(_SCHEMA, new))) == breaks


@pytest.mark.parametrize(
    ("function", "breaks"),
    [
        (lambda a, b=1, d=1, *, c=1, e=1: None, False),
        (lambda a, b, *, c=1: None, True),
        (lambda a, d=1, b=1, *, c=1: None, True),
        (lambda renamed, b=1, *, c=1: None, True),
        (lambda a, b=1: None, True),
        (lambda a, b=1, *, c=1, e: None, True),
        (None, True),
    ],
)
def test_the_guard_knows_a_broken_signature(function, breaks):
    old = interfaces.describe(lambda a, b=1, *, c=1: None)
    assert bool(list(python_breaks(old, interfaces.describe(function), "f"))) == breaks
