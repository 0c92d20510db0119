"""Gates that keep Pods or a ReplicaSet from being created: whose fault they are, and when they end."""

import pytest

from tests.harness.scenes import Stage, at, condition, running, stamp

QUOTA = 'pods "web-new-j6nrs" is forbidden: exceeded quota: q, requested: pods=1, used: pods=2, limited: pods=2'
DENIAL = 'admission webhook "img.example" denied the request: unsigned'
REUSED = {"new": (3, -1000), "old": (2, -500)}


def test_retries_a_flickering_condition_and_time_change_nothing():
    stage = Stage().serving(2).refuse(QUOTA)
    assert stage.look(0) == ["ResourceQuota q"]
    assert stage.first.object == "ReplicaSet/web-new"
    stage.warn("web-new", "FailedCreate", "Error creating: " + QUOTA.replace("j6nrs", "x7zzq"), 5).unchanged_at(5)
    stage.refuse(None).unchanged_at(6)
    stage.refuse(QUOTA.replace("j6nrs", "bbbbb"), 7).unchanged_at(7)
    stage.unchanged_at(5000)
    assert stage.next_change is None


def test_a_webhook_that_quotes_the_pod_and_a_request_id_changes_nothing():
    stage = Stage().refuse(f"{DENIAL} in web-new-bcdfg (request 7f3a)")
    stage.look(0)
    stage.warn("web-new", "FailedCreate", f"Error creating: {DENIAL} in web-new-zxwvt (request 99c1)").unchanged_at(2)


def test_a_later_cause_replaces_the_first_and_outlasts_its_event():
    stage = Stage().serving(2).refuse(QUOTA)
    stage.look(0)
    stage.warn("web-new", "FailedCreate", f"Error creating: {DENIAL}", 20)
    assert stage.look(20) == ["AdmissionWebhook img.example"]
    quota = stage.blockers[1]
    assert (quota.name, quota.active, quota.first_seen_time, quota.last_seen_time) == ("q", False, at(0), at(20))
    stage.warnings.clear()
    stage.unchanged_at(4000)


def test_new_figures_are_news():
    stage = Stage().refuse(QUOTA)
    stage.look(0)
    stage.warn("web-new", "FailedCreate", QUOTA.replace("used: pods=2", "used: pods=3"), 9).look(9)
    assert "3 used of 2" in stage.first.hint
    assert (stage.first.first_seen_time, stage.first.last_seen_time) == (at(0), at(9))


def test_the_blocker_ends_once_the_pod_exists_even_if_the_condition_lags():
    stage = Stage().refuse(QUOTA)
    stage.look(0)
    assert stage.pod("web-new-a", running(5), created=5).look(5) == []
    stage.wanted = 2
    assert stage.refuse(None).look(6) == []


@pytest.mark.parametrize(
    ("prepare", "expected"),
    [
        (lambda stage: stage, "Circular wait"),
        (lambda stage: stage.pod("web-new-a", running(0)), "Raise the quota, free some"),
        (lambda stage: stage.pod("gone", of="old", metadata={"deletionTimestamp": stamp(30)}), "still hold quota"),
        (lambda stage: stage.pod("gone", of="old", metadata={"deletionTimestamp": stamp(0)}), "Circular wait"),
        (lambda stage: stage.pods.clear(), "Raise the quota, free some"),
        (lambda stage: stage.refuse(QUOTA.replace("pods=", "count/configmaps=")), "Raise the quota, free some"),
        (lambda stage: stage.refuse(QUOTA.replace("requested: pods=1", "requested: pods=3")), "the whole quota"),
        (
            lambda stage: stage.spec.update(
                strategy={"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 1}}
            ),
            "Raise the quota, free some",
        ),
    ],
)
def test_a_circular_wait_is_named_only_when_nothing_can_move(prepare, expected):
    stage = Stage(wanted=2).serving(2).refuse(QUOTA)
    prepare(stage)
    stage.look(1)
    assert expected in stage.first.hint


@pytest.mark.parametrize(
    ("resource", "needed", "used", "limit", "expected"),
    [
        ("requests.memory", "1Gi", "384Mi", "1Gi", "its 3 Pods need 3Gi"),
        ("requests.cpu", "500m", "1", "1200m", "its 3 Pods need 1.5."),
        ("pods", "1", "3", "2", "its 3 Pods need 3."),
        ("requests.cpu", "1", "3", "3500m", "maxUnavailable to at least 1 "),
        ("requests.cpu", "1", "6", "4", "maxUnavailable to at least 2 "),
    ],
)
def test_the_way_out_of_a_full_quota_fits_its_figures(resource, needed, used, limit, expected):
    figures = f"requested: {resource}={needed}, used: {resource}={used}, limited: {resource}={limit}"
    stage = Stage(replicas=3).serving(3).refuse(f"exceeded quota: q, {figures}")
    stage.look(0)
    assert expected in stage.first.hint


@pytest.mark.parametrize(
    ("wrapper", "one", "other"),
    [
        (
            'pods "a" is forbidden: ',
            "maximum cpu usage per Container is 1, but limit is 2",
            "maximum memory usage per Container is 1Gi, but limit is 2Gi",
        ),
        ('Pod "a" is invalid: ', "requests: must be less than cpu limit", "requests: must be less than memory limit"),
    ],
)
def test_the_order_in_which_errors_are_listed_is_no_news(wrapper, one, other):
    stage = Stage().refuse(f"{wrapper}[{one}, {other}]")
    stage.look(0)
    stage.warn("web-new", "FailedCreate", f"{wrapper}[{other}, {one}]", 5).unchanged_at(5)


def test_a_reused_replica_set_is_not_charged_with_its_earlier_attempt():
    stage = Stage(revisions=REUSED).warn("web-new", "FailedCreate", QUOTA, -2).warn("web-old", "FailedCreate", QUOTA)
    assert stage.look(1) == []
    assert stage.refuse(DENIAL, 1).look(1) == ["AdmissionWebhook img.example"]


def test_a_condition_counts_only_once_the_replica_set_is_renumbered_and_synced():
    assert Stage(revisions={"new": (1, -1000), "old": (2, -500)}).refuse(QUOTA, -900).look(0) == []
    assert Stage(revisions=REUSED, replica_set_status={"observedGeneration": 0}).refuse(QUOTA, -900).look(0) == []


def without_replica_set(observed, refused_at=None):
    message = f'Failed to create new replica set "web-new": {DENIAL}'
    report = {"reason": "ReplicaSetCreateError", "message": message, "lastUpdateTime": stamp(refused_at or 0)}
    conditions = [] if refused_at is None else [condition("Progressing", False, **report)]
    status = {"observedGeneration": observed, "conditions": conditions}
    return Stage(revisions={"old": (1, -1000)}, generation=3, status=status, unobserved_since=0)


def test_a_refused_replica_set_is_named_and_the_controller_is_not_called_silent():
    stage = without_replica_set(observed=2, refused_at=-600)
    assert stage.look(0) == ["AdmissionWebhook img.example"]
    assert stage.first.object == "Deployment/web"
    stage.unchanged_at(60)


def test_a_refused_replica_set_is_named_from_events_when_there_is_no_deadline():
    stage = without_replica_set(observed=2).warn("web", "ReplicaSetCreateError", DENIAL, 1)
    assert stage.look(1) == ["AdmissionWebhook img.example"]
    stage.warnings.clear()
    stage.unchanged_at(4000)


def test_the_refusal_of_the_previous_template_is_not_charged():
    assert without_replica_set(observed=1, refused_at=-60).look(5) == []
    just_before = without_replica_set(observed=1, refused_at=0)
    assert just_before.look(0.5) == []
    assert just_before.next_change == at(2)


def test_a_silent_controller_is_named_after_ten_seconds():
    stage = without_replica_set(observed=2)
    assert (stage.look(9), stage.next_change) == ([], at(10))
    assert stage.look(10) == ["ControllerSilent"]
    stage.unchanged_at(99)


def failed_create(kind, text=QUOTA):
    return (
        "create Pod web-1 in StatefulSet web failed error: " if kind == "StatefulSet" else "Error creating: "
    ) + text


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
class TestSeenOnlyInEvents:
    def test_it_is_named_outlasts_its_event_and_ends_with_the_pod(self, kind):
        stage = Stage(kind).serving(1).warn("web", "FailedCreate", failed_create(kind), 1)
        assert stage.look(1) == ["ResourceQuota q"]
        assert stage.first.object == f"{kind}/web"
        stage.warnings.clear()
        stage.unchanged_at(4000)
        assert stage.pod("web-1", running(4001), created=4001).look(4001) == []

    def test_it_does_not_come_back_when_the_next_pod_is_replaced(self, kind):
        stage = Stage(kind).warn("web", "FailedCreate", failed_create(kind), 1).pod("web-1", created=9)
        assert stage.look(10) == []

    def test_an_earlier_revision_is_not_charged(self, kind):
        assert Stage(kind).serving(1).warn("web", "FailedCreate", failed_create(kind), -1).look(30) == []

    @pytest.mark.parametrize("revisions", [REUSED, {"new": (3, -1000)}, {"new": (3, -1000), "old": (2, -1000)}])
    def test_an_earlier_attempt_is_not_charged_to_a_rollback(self, kind, revisions):
        assert Stage(kind, revisions=revisions).warn("web", "FailedCreate", failed_create(kind), -60).look(30) == []

    @pytest.mark.parametrize("created", [True, False])
    def test_a_rollback_waits_for_the_controller_before_it_believes_an_event(self, kind, created):
        stage = Stage(kind, revisions=REUSED, status={"observedGeneration": 1})
        assert stage.serving(1).warn("web", "FailedCreate", failed_create(kind), 3).look(3) == []
        stage.status.clear()
        if created:
            stage.pod("web-1", running(3), created=3)
        assert stage.look(4) == ([] if created else ["ResourceQuota q"])

    @pytest.mark.parametrize("created", [True, False])
    def test_an_event_from_the_first_second_counts_only_if_still_nothing_is_created(self, kind, created):
        stage = Stage(kind).serving(1).warn("web", "FailedCreate", failed_create(kind), 0)
        assert (stage.look(0.5), stage.next_change) == ([], at(2))
        if created:
            stage.pod("web-1", running(0))
        assert stage.look(2) == ([] if created else ["ResourceQuota q"])


@pytest.mark.parametrize("reuse", [{}, {"revisions": REUSED}], ids=["new revision", "rollback"])
@pytest.mark.parametrize("late", [1, 2])
def test_a_daemon_set_that_has_created_a_pod_is_not_charged_with_a_late_event(reuse, late):
    stage = Stage("DaemonSet", **reuse).pod("web-1", created=0).warn("web", "FailedCreate", QUOTA, late)
    assert stage.look(4) == []
    assert stage.warn("web", "FailedCreate", QUOTA, 5).look(5) == ["ResourceQuota q"]


def test_a_surging_daemon_set_waits_in_a_circle_too():
    surge = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    stage = Stage("DaemonSet", spec={"updateStrategy": surge}).serving(2).warn("web", "FailedCreate", QUOTA)
    assert stage.look(1) == ["ResourceQuota q"]
    assert "set maxSurge to 0 and maxUnavailable to at least 1," in stage.first.hint
