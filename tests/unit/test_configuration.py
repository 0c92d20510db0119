"""The decisions about a changed ConfigMap or Secret."""

from datetime import UTC, datetime, timedelta

import pytest

from release_observer.api.configuration import ConfigurationChange
from release_observer.configuration.changes import Change, Write, runs_of
from release_observer.configuration.contents import ABSENT, Source, content_of
from release_observer.configuration.reach import reach_of
from release_observer.configuration.restarters import restarter_of
from release_observer.configuration.result import result_of
from release_observer.configuration.users import User, users_among

SOURCE, OTHER = Source("ConfigMap", "settings"), Source("ConfigMap", "other")
NOW = datetime(2030, 1, 1, 12, tzinfo=UTC)
WHOLE = {"configMapRef": {"name": "settings"}}


def content(annotations=None, immutable=False, binary=None, **data):
    body = {"metadata": {"annotations": annotations}, "data": data, "binaryData": binary, "immutable": immutable}
    return content_of(body)


OLD, NEW = content(A="1", B="1"), content(A="2", B="1")


def variable(key, **more):
    return {"env": [{"name": "X", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": key, **more}}}]}


def spec(container=None, volume=None, *, init=None, **mount):
    """A Pod's spec. With `init`, the container is an init container with those fields."""
    container = {"name": "app", **(container or {})}
    if volume is not None and mount.pop("mounted", True):
        container["volumeMounts"] = [{"name": "files", "mountPath": "/etc/app", **mount}]
    source = volume if "projected" in (volume or {}) else {"configMap": {"name": "settings", **(volume or {})}}
    containers = {"containers": [container]} if init is None else {"initContainers": [container | init]}
    return {**containers, "volumes": [] if volume is None else [{"name": "files", **source}]}


def user(pod_spec, annotations=None, template_annotations=None):
    template = {"metadata": {"annotations": template_annotations}, "spec": pod_spec}
    body = {
        "kind": "Deployment",
        "metadata": {"name": "web", "annotations": annotations},
        "spec": {"template": template},
    }
    return User(body, body)


def pod(pod_spec, started=-60, *, restarts=0, state="running", skew=0):
    def at(seconds):
        return (NOW + timedelta(seconds=seconds)).isoformat()

    is_init = "initContainers" in pod_spec
    if is_init and "restartPolicy" not in pod_spec["initContainers"][0]:
        state = "terminated"
    entry = {
        "name": "app",
        "restartCount": restarts,
        "state": {state: {"startedAt": at(started + skew), "exitCode": 0}},
    }
    status = {"initContainerStatuses" if is_init else "containerStatuses": [entry], "startTime": at(-60 + skew)}
    return {"metadata": {"uid": "pod", "creationTimestamp": at(-60)}, "spec": pod_spec, "status": status}


def write(before, *pods, at=0):
    running = frozenset(run for each in pods for run, _ in runs_of(each))
    return Write(NOW + timedelta(seconds=at), before, running, {})


def reach(pod_spec, before=OLD, after=NEW, *, pods=None, writes=None, earlier=(), annotations=None):
    change = Change(SOURCE, after, [write(before)] if writes is None else writes, earlier)
    contents = {SOURCE: after, OTHER: content(A="9")}
    finding = reach_of(change, user(pod_spec, annotations), pods or [pod(pod_spec)], contents)
    return finding and finding.reach


ITEMS = {"items": [{"key": "A", "path": "conf/a.ini"}, {"key": "B", "path": "b.ini"}]}
USES = {
    "its key": (spec(variable("A")), "NotLoaded"),
    "another key": (spec(variable("B")), None),
    "envFrom": (spec({"envFrom": [WHOLE]}), "NotLoaded"),
    "envFrom under env": (spec({"envFrom": [WHOLE], "env": [{"name": "A", "value": "0"}]}), None),
    "envFrom passed on by env": (spec({"envFrom": [WHOLE], "env": [{"name": "A", "value": "$(A):0"}]}), "NotLoaded"),
    "envFrom with a prefix": (spec({"envFrom": [WHOLE | {"prefix": "P"}], "env": [{"name": "A"}]}), "NotLoaded"),
    "envFrom under a later one": (spec({"envFrom": [WHOLE, {"configMapRef": {"name": "other"}}]}), None),
    "envFrom over an earlier one": (spec({"envFrom": [{"configMapRef": {"name": "other"}}, WHOLE]}), "NotLoaded"),
    "a volume": (spec(volume={}), "InVolume"),
    "a volume that is not mounted": (spec(volume={}, mounted=False), None),
    "a volume of other items": (spec(volume={"items": ITEMS["items"][1:]}), None),
    "a projected volume": (spec(volume={"projected": {"sources": [{"configMap": {"name": "settings"}}]}}), "InVolume"),
    "a Secret of that name": (spec(volume={"projected": {"sources": [{"secret": {"name": "settings"}}]}}), None),
    "subPath": (spec(volume={}, subPath="A"), "NotLoaded"),
    "subPath of another key": (spec(volume={}, subPath="B"), None),
    "subPath of an item's directory": (spec(volume=ITEMS, subPath="conf"), "NotLoaded"),
    "subPath of another item": (spec(volume=ITEMS, subPath="b.ini"), None),
    "subPathExpr": (spec(volume={}, subPathExpr="$(FILE)"), "NotLoaded"),
    "an init container's volume": (spec(volume={}, init={}), "NotLoaded"),
    "a sidecar's volume": (spec(volume={}, init={"restartPolicy": "Always"}), "InVolume"),
}


@pytest.mark.parametrize("use", USES)
def test_each_kind_of_use(use):
    pod_spec, expected = USES[use]
    assert reach(pod_spec) == expected
    assert reach(pod_spec, pods=[pod(pod_spec, started=1)]) == (expected and "Loaded")


@pytest.mark.parametrize(
    ("pod_spec", "before", "after", "expected"),
    [
        (spec(variable("A")), OLD, content(B="1"), "Missing"),
        (spec(variable("A", optional=True)), OLD, content(B="1"), "NotLoaded"),
        (spec(variable("A", optional=True)), ABSENT, NEW, "NotLoaded"),
        (spec(variable("A")), OLD, content(binary={"A": "MQ=="}), "Missing"),
        (spec(variable("C")), OLD, NEW, None),
        (spec(volume=ITEMS, subPath="b.ini"), OLD, content(B="1"), "Missing"),
        (spec({"envFrom": [WHOLE]}), OLD, content(B="1"), "NotLoaded"),
        (spec({"envFrom": [WHOLE]}), content(), ABSENT, "Missing"),
        (spec({"envFrom": [WHOLE]}), content(binary={"A": "MQ=="}), content(binary={"A": "Mg=="}), None),
        (spec({"envFrom": [WHOLE]}), OLD, content({"version": "2"}, A="1", B="1"), None),
        (spec(volume={}), content(immutable=True, A="1"), NEW, "NotLoaded"),
        (spec(volume={}), None, NEW, "Unknown"),
    ],
)
def test_each_kind_of_change(pod_spec, before, after, expected):
    assert reach(pod_spec, before, after) == expected


def test_which_containers_are_older_than_the_write():
    uses = spec(variable("A"))
    just_before, restarted = pod(uses, started=0), pod(uses, started=0, restarts=1)
    assert reach(uses, pods=[just_before], writes=[write(OLD, just_before)]) == "NotLoaded"
    assert reach(uses, pods=[restarted], writes=[write(OLD, just_before)]) == "Loaded"
    assert reach(uses, pods=[pod(uses, state="waiting")]) == "Loaded"
    assert reach(uses, pods=[pod(uses, started=5, skew=-600)]) == "Loaded"
    assert reach(uses, annotations={"relobs.dev/restart-later": "true"}) == "RestartLater"
    assert reach(uses, content(immutable=True, A="1"), pods=[pod(uses, started=5)]) == "Unknown"


@pytest.mark.parametrize(
    ("optional", "started", "expected"), [(False, 0, "Loaded"), (True, 0, "NotLoaded"), (False, -30, "NotLoaded")]
)
def test_a_container_that_requires_a_new_object_has_waited_for_it(optional, started, expected):
    uses = spec(variable("A", optional=optional))
    running = pod(uses, started)
    change = Change(SOURCE, NEW, [write(ABSENT, running, at=1)], began=NOW)
    assert reach_of(change, user(uses), [running], {}).reach == expected


def test_a_change_that_the_command_takes_back_is_missed_only_by_what_started_meanwhile():
    uses, writes = spec(variable("A")), [write(OLD), write(NEW, at=60)]
    assert reach(uses, after=OLD, writes=writes) == "Loaded"
    assert reach(uses, after=OLD, writes=writes, pods=[pod(uses, started=30)]) == "NotLoaded"


def test_a_rerun_is_judged_by_what_the_first_release_stored():
    uses = spec(variable("A"))
    change = Change(SOURCE, NEW, [write(OLD)])
    first = result_of(change, [reach_of(change, user(uses), [pod(uses)], {})], "shop")
    assert (first.state, first.keys) == ("NotLoaded", ("A",))
    assert "`kubectl rollout restart deployment/web -n shop`" in first.message
    earlier = [ConfigurationChange.model_validate(first.to_json())]

    assert reach(uses, writes=[], earlier=earlier) == "NotLoaded"
    assert reach(uses, NEW, content(A="2", B="2"), earlier=earlier) == "NotLoaded"
    assert reach(uses, writes=[], earlier=earlier, pods=[pod(uses, started=1)]) == "Loaded"

    same_second = pod(uses, started=0)
    assert reach(uses, writes=[write(NEW, at=0.5)], earlier=earlier, pods=[same_second]) == "Loaded"
    assert reach(uses, writes=[write(NEW, same_second, at=0.5)], earlier=earlier, pods=[same_second]) == "NotLoaded"


def test_a_result_stays_within_its_schema_and_holds_no_value():
    uses = spec({"envFrom": [WHOLE]})
    change = Change(SOURCE, content(**{f"{'K' * 250}{number}": "zq7" for number in range(200)}), [write(content())])
    result = result_of(change, [reach_of(change, user(uses), [pod(uses)], {})] * 200, "shop")
    assert (len(result.keys), result.omitted_keys, len(result.users)) == (64, 136, 64)
    assert "kubectl rollout restart" in result.message
    assert "zq7" not in result.model_dump_json() + repr(change)


AUTO, SEARCH = {"reloader.stakater.com/auto": "true"}, {"reloader.stakater.com/search": "true"}
WAVE = {"wave.pusher.com/update-on-config-change": "true"}
STAMP = {"reloader.stakater.com/last-reloaded-from": "{}"}


@pytest.mark.parametrize(
    ("workload", "marks", "expected"),
    [
        (user(spec(variable("B")), AUTO), {}, "Reloader"),
        (user(spec(variable("B")), None, AUTO), {}, "Reloader"),
        (user(spec(), AUTO), {}, None),
        (user(spec(variable("A")), AUTO), {"reloader.stakater.com/ignore": "true"}, None),
        (
            user(spec(variable("A")), AUTO | {"configmaps.exclude.reloader.stakater.com/reload": "a, settings"}),
            {},
            None,
        ),
        (user(spec(variable("A")), {"secret.reloader.stakater.com/auto": "true"}), {}, None),
        (user(spec(variable("A")), SEARCH), {}, None),
        (user(spec(variable("A")), SEARCH), {"reloader.stakater.com/match": "true"}, "Reloader"),
        (user(spec(), {"configmap.reloader.stakater.com/reload": "[, set.*"}), {}, "Reloader"),
        (user(spec(variable("A")), None, STAMP), {}, "Reloader"),
        (user(spec(variable("A")), {"reloader.stakater.com/auto": "false"}, STAMP), {}, None),
        (user(spec(variable("A")), WAVE), {}, "Wave"),
        (user(spec(variable("B")), WAVE), {}, None),
        (user(spec(variable("A"))), {}, None),
    ],
)
def test_who_restarts_a_workload(workload, marks, expected):
    assert restarter_of(workload, Change(SOURCE, content(marks, A="2", B="1"), [write(OLD)])) == expected


def test_a_rollout_stands_for_the_deployment_whose_template_it_borrows():
    lender = user(spec(variable("A"))).body
    reference = {"workloadRef": {"kind": "Deployment", "name": "web"}}
    rollout = {"kind": "Rollout", "metadata": {"name": "web"}, "spec": reference}
    leaving = lender | {"metadata": {"name": "old", "deletionTimestamp": "now"}}
    assert users_among([lender, rollout, leaving]) == [User(rollout, lender)]
