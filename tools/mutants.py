"""The main rules, each with the change to the source that disables it."""

from typing import NamedTuple

PROPERTY_TEST = "tests/unit/test_properties.py"


class Mutant(NamedTuple):
    rule: str
    path: str
    function: str
    # What the function returns instead or, with `old`, what replaces that part of it.
    new: str = "None"
    old: str | None = None
    # pytest's arguments for the tests that are known to catch it, and so are tried first.
    tests: str = PROPERTY_TEST


_BINDING, _MATCHING, _RULES = (f"evaluation/{name}.py" for name in ("binding", "matching", "rules"))
_AVAILABILITY_ALONE = "complete=workload.available >= workload.desired or "

MUTANTS = (
    Mutant("Binding and verdicts rest on a live read", "evaluation/confirmation.py", "needs_live_read", "False"),
    Mutant("Another UID is TargetLost", _BINDING, "target_absent", "False", "uid not in (None, snapshot.workload.uid)"),
    Mutant("Another template supersedes", _BINDING, "replacement"),
    Mutant("A, B, A supersedes", _BINDING, "replacement", "False", "snapshot.newest_number != binding.revision"),
    Mutant(
        "Generation alone never supersedes",
        _BINDING,
        "replacement",
        "workload.generation != binding.generation",
        "snapshot.newest_number != binding.revision",
    ),
    Mutant("An edit before the revision exists supersedes", _BINDING, "_follow", "if False:", "if edited:"),
    Mutant("A revision is bound only once it is renumbered", "workloads/snapshot.py", "numbered", "self.current"),
    Mutant("The template must meet the intent", _MATCHING, "intent_not_applied"),
    Mutant("A pinned generation with another template is Superseded", _MATCHING, "generation_has_another_template"),
    Mutant("A generation that passed unseen proves nothing", _MATCHING, "generation_passed"),
    Mutant("A revision that was passed is Superseded", _MATCHING, "revision_passed"),
    Mutant("A matching revision that came and went is Superseded", _MATCHING, "matching_revision_came_and_went"),
    Mutant("Images alone do not claim an old rollout", _MATCHING, "ambiguous_intent"),
    *(
        Mutant(
            f"A {kind} needs its own Pods, not any available ones",
            f"workloads/kinds/{kind.lower()}.py",
            "snapshot",
            _AVAILABILITY_ALONE,
            "complete=",
        )
        for kind in ("Deployment", "StatefulSet", "DaemonSet")
    ),
    Mutant(
        "Zero replicas is no success",
        "evaluation/rollout.py",
        "examine",
        "True",
        "workload.desired >= spec.min_available_replicas",
    ),
    Mutant(
        "The Pods must carry the intended images",
        "evaluation/rollout.py",
        "examine",
        "True",
        "artifact.holds is not False",
    ),
    Mutant(
        "A stale ProgressDeadlineExceeded does not count",
        _RULES,
        "progress_deadline_exceeded",
        "False",
        "not snapshot.workload.observed or report.time <= attempt_start",
    ),
    Mutant("The stall clock runs without the controller", _RULES, "no_progress"),
    Mutant("An open check is never a pass", _RULES, "succeeded", "False", '_checks(rollout, "Open")'),
    Mutant(
        "An attestation must name the bound revision",
        "evaluation/acceptance.py",
        "counted_attestations",
        "list(record.spec.attestations)",
    ),
    Mutant(
        "A final verdict never changes", "evaluation/evaluate.py", "evaluate", "if False:", "if record.status.final:"
    ),
    Mutant("Cached Pods must be newer than the attempt", "workloads/snapshot.py", "pods_postdate_template", "True"),
    Mutant("A witnessed completion counts", "evaluation/evaluate.py", "_as_last_seen"),
    Mutant("A new list sweeps what was deleted unseen", "kube/informer.py", "sweep"),
    Mutant("An attempt gets no second automatic record", "evaluation/automatic.py", "is_current", "False"),
    Mutant("A deleted workload's last attempts get their records", "evaluation/automatic.py", "departed_attempt"),
    Mutant(
        "Every watched attempt gets an automatic record",
        "evaluation/automatic.py",
        "missing_attempt",
        "if False:",
        "if watched:",
    ),
)
