"""The main rules, each with the change to the source that disables it, by the tests that are known to notice."""

from typing import NamedTuple

PROPERTY_TEST = "tests/unit/test_properties.py"


class Mutant(NamedTuple):
    rule: str
    # The module below release_observer/, a colon, and a function in it.
    place: str
    # What the function returns instead or, with `old`, what replaces that part of it.
    new: str = "None"
    old: str | None = None

    @property
    def path(self) -> str:
        return self.place.partition(":")[0] + ".py"

    @property
    def function(self) -> str:
        return self.place.partition(":")[2]


def _own_pods(kind: str) -> Mutant:
    return Mutant(
        f"A {kind} needs its own Pods, not any available ones",
        f"workloads/kinds/{kind.lower()}:snapshot",
        "complete=workload.available >= workload.desired or ",
        "complete=",
    )


# By pytest's arguments.
_BY_TESTS = {
    f"{PROPERTY_TEST} -k Deployment": (
        Mutant("Binding and verdicts rest on a live read", "engine/confirmation:needs_live_read", "False"),
        Mutant("Another UID is TargetLost", "evaluation/identity/binding:target_replaced"),
        Mutant(
            "Generation alone never supersedes",
            "evaluation/identity/supersession:revision_renumbered",
            "workload.generation == _binding(candidate).generation",
            "newest_number == _binding(candidate).revision",
        ),
        Mutant("The template must meet the intent", "evaluation/identity/matching:intent_not_applied"),
        _own_pods("Deployment"),
        Mutant(
            "Zero replicas is no success",
            "evaluation/progress/facts:examine",
            "True",
            "serving >= spec.min_available_replicas",
        ),
        Mutant("A final verdict never changes", "evaluation/evaluate:evaluate", "if False:", "if record.status.final:"),
        Mutant("An attempt gets no second automatic record", "drafting/automatic:is_current", "False"),
        Mutant(
            "Every watched attempt gets an automatic record",
            "drafting/automatic:missing_attempt",
            "if False:",
            "if watched:",
        ),
        Mutant(
            "A tag's digest is no mismatch",
            "workloads/images:is_same_artifact",
            "== wanted.tag",
            "in (wanted.tag, None)",
        ),
    ),
    f"{PROPERTY_TEST} -k StatefulSet": (
        _own_pods("StatefulSet"),
        Mutant("A revision that was passed is Superseded", "evaluation/identity/matching:revision_passed"),
        Mutant("Images alone do not claim an old rollout", "evaluation/identity/matching:ambiguous_intent"),
        Mutant(
            "A returning Pod does not make an old rollout new",
            "evaluation/identity/age:_is_unfinished",
            "not snapshot.complete",
        ),
    ),
    f"{PROPERTY_TEST} -k DaemonSet": (_own_pods("DaemonSet"),),
    f"{PROPERTY_TEST} -k members": (
        Mutant(
            "Another record of a member's name does not answer for it",
            "controller/set_members:_read_member",
            "",
            ' or body["metadata"]["uid"] != member.uid',
        ),
        Mutant("A template that is newer than its set proves nothing", "sets/members:written_after"),
        Mutant(
            "A set needs every member's success",
            "sets/verdict:all_succeeded",
            "all(member.phase !=",
            "any(member.phase !=",
        ),
        Mutant("A command that puts the template back released nothing", "client/release/handling:put_back", "False"),
        Mutant(
            "Another's template between two writes supersedes",
            "client/release/witnessing:undoing",
            "False",
            "handling.interrupted",
        ),
        Mutant("The writes before the last are only steps", "client/release/recorder:_mark_steps"),
    ),
    "tests/cluster/test_set_objects.py -k objects_of_its_sync": (
        Mutant("A selector takes other objects too", "sets/members:selected_objects", "[]"),
    ),
    "tests/cluster/test_answers.py": (
        Mutant("An object is judged again when what it read has changed", "engine/answers:_is_stale", "False"),
        Mutant(
            "An object that loses a label changes the answers about it",
            "engine/feeds:put",
            "[new]",
            "[old, new] if old else [new]",
        ),
        Mutant("A new list voids the answers from before it", "engine/feeds:_complete", "pass", "answers.forget()"),
    ),
    "tests/unit/test_binding_rules.py": (
        Mutant("A revision is bound only once it is renumbered", "workloads/snapshot:numbered", "self.current"),
        Mutant("Another template supersedes", "evaluation/identity/supersession:another_template"),
        Mutant("A, B, A supersedes", "evaluation/identity/supersession:revision_renumbered"),
        Mutant("A replacement that was watched supersedes", "evaluation/identity/supersession:seen_replaced"),
        Mutant(
            "An edit before the revision exists supersedes", "evaluation/identity/supersession:edited_before_numbering"
        ),
        Mutant(
            "A pinned generation with another template is Superseded",
            "evaluation/identity/matching:generation_has_another_template",
        ),
        Mutant("A generation that passed unseen proves nothing", "evaluation/identity/matching:generation_passed"),
        Mutant(
            "A matching revision that came and went is Superseded",
            "evaluation/identity/matching:matching_revision_came_and_went",
        ),
        Mutant("Cached Pods must be newer than the attempt", "workloads/snapshot:pods_postdate_template", "True"),
        Mutant(
            "A ReplicaSet that lags its renumbering is not complete",
            "workloads/kinds/deployment:_counters_agree",
            "True",
            "workload.revision_marker == str(current.number)",
        ),
        Mutant("No baseline rests on lagging revisions", "engine/confirmation:_knows_newest_number", "True"),
        Mutant(
            "Pods that are ready after the next edit complete nothing", "engine/attempt_tracker:_cut_off", "attempt"
        ),
        Mutant("A witnessed completion counts", "evaluation/after/endings:_as_last_seen"),
    ),
    "tests/unit/test_rules.py": (
        Mutant(
            "The Pods must carry the intended images",
            "evaluation/progress/facts:examine",
            "True",
            "artifact.holds is not False",
        ),
        Mutant(
            "A stale ProgressDeadlineExceeded does not count",
            "evaluation/progress/rules:progress_deadline_exceeded",
            "False",
            "not snapshot.workload.observed or report.time <= attempt_start",
        ),
        Mutant("The stall clock runs without the controller", "evaluation/progress/rules:no_progress"),
        Mutant(
            "An open check is never a pass", "evaluation/progress/rules:succeeded", "False", '_checks(rollout, "Open")'
        ),
        Mutant(
            "An attestation must name the bound revision",
            "evaluation/progress/acceptance:counted_attestations",
            "list(record.spec.attestations)",
        ),
    ),
    "tests/unit/test_automatic_rules.py": (
        Mutant("A deleted workload's last attempts get their records", "drafting/automatic:departed_attempt"),
    ),
    "tests/unit/test_informers.py": (Mutant("A new list sweeps what was deleted unseen", "kube/informer:sweep"),),
    "tests/cluster/test_list_watch.py -k slow_list": (
        Mutant(
            "A slow list does not undo what its watch reported",
            "kube/list_watch:_put_listed",
            "",
            'metadata["uid"] not in reported and ',
        ),
    ),
    "tests/unit/test_identity.py": (
        Mutant("Another repository is a mismatch", "workloads/images:_is_same_repository", "True"),
    ),
    "tests/unit/test_weather_rules.py": (
        Mutant("An upgrade's twin revision is no new attempt", "workloads/kinds/daemonset:_is_twin", "False"),
        Mutant(
            "An evicted Pod's replacement gets its own time",
            "evaluation/progress/stall_clock:_awaited_since",
        ),
        Mutant(
            "A node that is back stands in for no other",
            "evaluation/progress/cohort:cohort_of",
            "snapshot.workload.desired",
            "max(len(nodes), snapshot.workload.desired)",
        ),
        Mutant("A terminating Pod serves no node", "workloads/kinds/daemonset:snapshot", "", " - overcounted"),
        Mutant("An unwanted node stands in for no other", "workloads/kinds/daemonset:snapshot", "", " wanted_nodes,"),
        Mutant("A late report makes no rollout new", "evaluation/identity/age:only_its_report_is_new", "False"),
        Mutant(
            "Time unwatched is no stall",
            "evaluation/progress/stall_clock:track_progress",
            "time",
            "max(time, whole_second(min(quiet_since, snapshot.time)))",
        ),
        Mutant("A rollback leaves a number vacant", "workloads/snapshot:_has_vacant_number", "True"),
        Mutant("Weather that has just begun is no stall", "diagnosis/faults:is_weather", "False"),
        Mutant(
            "Weather that lasts is a stall",
            "evaluation/progress/stall_clock:track_progress",
            "time",
            "min(time, onset)",
        ),
        Mutant(
            "A report that the Pods have overtaken is no stall",
            "evaluation/progress/stall_clock:outdates_report",
            "False",
        ),
        Mutant("Time that the template grants is no stall", "evaluation/progress/stall_clock:granted_wait"),
        Mutant("Nodes that join do not hold up a DaemonSet", "evaluation/progress/completion:track_cohort"),
        Mutant(
            "A node that is between Pods is no newcomer",
            "evaluation/progress/completion:track_cohort",
            "len(nodes)",
            "min(by_pods, by_counters)",
        ),
        Mutant("Only a node that joined is a newcomer", "evaluation/progress/cohort:is_newcomer", "cohort is not None"),
        Mutant("A newcomer's fault holds up a DaemonSet", "evaluation/progress/facts:_newcomer_may_be_broken", "False"),
        Mutant(
            "Success leaves out no more than maxUnreachable",
            "evaluation/progress/completion:is_allowed",
            "lacking is not None",
        ),
        Mutant("Scaling does not restart the settle time", "evaluation/progress/clocks:continue_settling"),
        Mutant("A fault of its own restarts the settle time", "evaluation/progress/clocks:is_upset", "False"),
    ),
    "tests/unit/test_proof.py": (
        Mutant("An unset settleSeconds asks for the proof", "evaluation/progress/facts:_needs_proof", "False"),
        Mutant("One Pod must stay ready for ten seconds", "evaluation/progress/proof:first_witness"),
        Mutant("A Pod that has failed is on probation", "evaluation/progress/proof:probation", "{}"),
        Mutant("The proof waits for the liveness probes", "evaluation/progress/proof:_probe_waits", "()"),
        Mutant("A failed liveness probe holds the proof", "diagnosis/containers:liveness_failures"),
        Mutant("An unseen silence of its node is no fault of a Pod", "workloads/pods:_containers_since"),
        Mutant("A loss of readiness is remembered", "diagnosis/readiness_losses:note_change", "losses"),
        Mutant("A moment of readiness lifts no stall", "evaluation/progress/facts:keeps_failing", "False"),
        Mutant(
            "A release that is replaced during its proof has not succeeded",
            "evaluation/after/endings:_seen_rolled_out",
            "last.rolled_out and last.snapshot.complete",
        ),
        Mutant("A proof that ends in silence is read live", "engine/confirmation:_proof_rests_on_silence", "False"),
    ),
    "tests/unit/test_binding_rules.py -k five_seconds": (
        Mutant(
            "Images alone take no rollout that has just ended", "evaluation/identity/age:ended_just_before", "False"
        ),
    ),
    "tests/unit/test_follow_restarts.py": (
        Mutant("followRestarts follows no other edit", "evaluation/identity/restarts:_only_restarted", "True"),
    ),
    "tests/cluster/test_jobs.py -k failed_job_carries": (
        Mutant("A failed Job is Failed", "evaluation/progress/rules:failed"),
        Mutant(
            "A failed Job is not complete",
            "workloads/kinds/job:snapshot",
            "ending is not None",
            "ending is not None and ending.reason == _COMPLETE",
        ),
    ),
    "tests/cluster/test_jobs.py -k running_is_no_stall": (
        Mutant(
            "A running Job is no stall",
            "evaluation/progress/stall_clock:track_progress",
            "False",
            "snapshot.workload.kind.runs_to_completion",
        ),
    ),
    "tests/unit/test_stability.py": (
        Mutant("A release that goes down has regressed", "evaluation/after/regression:regression_time"),
        Mutant("Losses of readiness add up", "evaluation/after/regression:_spent_earlier", "0.0"),
        Mutant("A window that nobody watched has not held", "evaluation/after/stability:_gap_is_covered", "True"),
        Mutant(
            "The previous release's fault is no regression",
            "evaluation/after/stability:_note_earlier_failure",
            "status",
        ),
        Mutant(
            "A record that succeeded before an upgrade is left alone",
            "evaluation/after/stability:watch_stability",
            "not _reason(status)",
            "not record.status.final",
        ),
    ),
    "tests/unit/test_set_rules.py": (
        Mutant("A failed command fails its set", "sets/verdict:submission_failed"),
        Mutant("A set with no member does not succeed", "sets/verdict:no_members"),
        Mutant("A set that lost an open member fails", "sets/verdict:without_record", "member"),
        Mutant("A set's final verdict never changes", "sets/verdict:set_status", "True", "not before.final"),
    ),
    "tests/unit/test_set_objects.py": (
        Mutant("Another object of a member's name does not answer for it", "sets/objects:look_at", "False", "not same"),
        Mutant("A set needs its objects too", "sets/verdict:open_objects", "[]"),
        Mutant(
            "An object stalls its set only once its fault has stood", "sets/objects:_result", "", " + FAILING_GRACE"
        ),
        Mutant("What a member may yet supply is awaited", "sets/objects:_supplied", "judgement"),
        Mutant("What may never come is not awaited for ever", "sets/objects:after_patience", "True", "not over"),
        Mutant("An object that the operator may not read awaits the command", "sets/objects:_as_reported", "own"),
        Mutant(
            "A set whose configuration is not loaded does not succeed",
            "sets/verdict:passes_unverified",
            "False",
            "each.reason == SetReason.CONFIGURATION_NOT_LOADED",
        ),
    ),
    "tests/unit/test_readiness.py": (
        Mutant("An object's references count", "readiness/references:check_references"),
        Mutant("An object's status must be of its generation", "readiness/generic:generation_unseen"),
        Mutant(
            "A Service that was meant to select something fails if it does not",
            "readiness/selection:selects_nothing",
            'unverified("SelectsNothing", "")',
        ),
    ),
    "tests/unit/test_configuration.py": (
        Mutant(
            "A container older than the configuration has not loaded it", "configuration/changes:came_after", "False"
        ),
        Mutant(
            "Only configuration that is read at the start needs a restart",
            "configuration/reach:_missed",
            "True",
            "use.at_start or frozen",
        ),
        Mutant("Configuration that a template requires must stay", "configuration/uses:lacks", "[]"),
        Mutant(
            "A rerun still misses the first run's configuration", "configuration/changes:missed_earlier", "frozenset()"
        ),
    ),
    "tests/cluster/cli/test_last_look.py -k undone": (
        Mutant("What is replaced while the command runs is superseded", "client/release/witnessing:witness", "{}"),
    ),
    "tests/cluster/cli/test_last_look.py -k promotion_gate": (
        Mutant(
            "The last look fails a member that is down",
            "client/waiting/last_look:look",
            "None",
            "outage(snapshot) if snapshot else None",
        ),
        Mutant(
            "The last look trusts no workload that reports a lack", "client/waiting/last_look:_is_plainly_up", "True"
        ),
    ),
    "tests/unit/test_releases.py": (
        Mutant("A failed release is not good", "history/releases:good", "bool(self.successes)"),
        Mutant("A release that was down is not the last good one", "history/releases:was_down", "False"),
        Mutant("Putting a good template back is a rollback", "history/releases:_with_rollbacks", "list(numbered)"),
        Mutant("A plain success does not answer for checks", "history/releases:_strictness", "0"),
    ),
    "tests/unit/test_retention.py": (
        Mutant("Retention keeps the last good releases", "history/retention:_needed", "set()"),
    ),
}

# Each mutant with the tests to try first.
MUTANTS = {mutant: tests for tests, mutants in _BY_TESTS.items() for mutant in mutants}
