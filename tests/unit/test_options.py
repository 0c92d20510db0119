"""Where a record's options come from, and the registry of kinds."""

from dataclasses import replace

import pytest

from release_observer.drafting.builder import pinned_record
from release_observer.drafting.durations import parse_duration
from release_observer.drafting.options import RecordOptions, resolve_options
from release_observer.workloads.kinds import kind_of, kind_spelled
from release_observer.workloads.objects import Settings
from tests.harness.story import Story


def prefixed(values):
    return {f"relobs.dev/{key}": value for key, value in (values or {}).items()}


def resolve(own=None, inherited=None, labels=None, **flags):
    workload = replace(Story(annotations=prefixed(own)).snapshot(0).workload, labels=prefixed(labels))
    options = resolve_options(RecordOptions(**flags), workload, Settings({}, prefixed(inherited)))
    return pinned_record(workload, options)["spec"], options.warnings


@pytest.mark.parametrize(
    ("key", "text", "field", "value"),
    [
        ("owner", " shop ", "owner", "shop"),
        ("timeout-seconds", "10m", "timeoutSeconds", 600),
        ("stall-seconds", "90", "stallSeconds", 90),
        ("settle-seconds", "1.5h", "settleSeconds", 5400),
        ("watch-seconds", "0", "watchSeconds", 0),
        ("min-available", "0", "minAvailableReplicas", 0),
        ("max-unreachable", "2", "maxUnreachable", 2),
        ("max-unreachable", "05%", "maxUnreachable", "5%"),
        ("follow-restarts", "True", "followRestarts", True),
    ],
)
def test_each_option_is_read_from_the_workload_or_its_namespace(key, text, field, value):
    for spec, warnings in (resolve(own={key: text}), resolve(inherited={key: text})):
        assert (spec[field], warnings) == (value, ())


@pytest.mark.parametrize(
    ("flag", "own", "inherited", "seconds"),
    [(0, "2", "3", 0), (None, "2", "3", 2), (None, None, "3", 3), (None, "soon", "3", 3), (None, None, None, None)],
)
def test_a_flag_outranks_the_workload_and_that_its_namespace(flag, own, inherited, seconds):
    spec, _ = resolve(own and {"settle-seconds": own}, inherited and {"settle-seconds": inherited}, settle=flag)
    assert spec.get("settleSeconds") == seconds


def test_an_option_that_is_not_set_is_not_written():
    assert not {"watchSeconds", "maxUnreachable", "followRestarts", "source"} & resolve()[0].keys()


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"own": {"max-unreachable": "101%"}}, '"101%" is not a number of Pods or a percentage'),
        ({"own": {"min-available": "\u0662"}}, "is not a whole number"),
        ({"own": {"follow-restarts": "\x1b[2J"}}, '"\\x1b[2J" is not true or false'),
        ({"inherited": {"timeout": "5"}}, "on the namespace is ignored: there is no such key (did you mean"),
        ({"inherited": {"pause-owner": "me"}}, "must be an annotation of the workload"),
        ({"own": {"observe": "true"}}, "must be a label"),
        ({"labels": {"owner": "me"}}, "must be an annotation"),
        ({"labels": {"observe": "yes"}}, '"yes" is not true or false'),
    ],
)
def test_what_cannot_be_used_is_said(given, said):
    (warning,) = resolve(**given)[1]
    assert said in warning


@pytest.mark.parametrize("text", ["", "5", "m", "-1s", "1h 5m", "1e3s", "0s", "99999d", "9" * 5000 + "s"])
def test_what_is_no_duration(text):
    with pytest.raises(ValueError, match=r"^is not"):
        parse_duration(text)


def test_a_kind_is_known_by_its_group_and_by_kubectls_spellings():
    assert kind_of({"apiVersion": "apps/v1", "kind": "StatefulSet"}) is kind_spelled("sts.apps") is not None
    assert kind_of({"apiVersion": "batch/v1", "kind": "Job"}) is kind_spelled("Jobs.v1.batch") is not None
    assert kind_of({"apiVersion": "apps.kruise.io/v1beta1", "kind": "StatefulSet"}) is None
    assert kind_spelled("job.apps") is None
