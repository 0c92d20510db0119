"""What the conditions RolloutComplete and Current can say."""

from release_observer.api.phases import ConditionType
from release_observer.api.reasons import ConditionReason
from release_observer.api.status import Binding
from release_observer.evaluation.progress.facts import RolloutState
from release_observer.evaluation.verdict import Claim

CURRENT = Claim(True, ConditionReason.TEMPLATE_UNCHANGED, "this release is the workload's template")
REPLACED = Claim(False, ConditionReason.REPLACED, "the workload has moved on to another release")
RETRIED = Claim(False, ConditionReason.RETRIED, "the aborted release is being tried again, as a new attempt")
LOST = Claim(False, ConditionReason.TARGET_LOST, "the workload is gone")

COMPLETE = Claim(True, ConditionReason.ROLLED_OUT, "every Pod was of this release and available")
INCOMPLETE = Claim(False, ConditionReason.INCOMPLETE, "the rollout has not finished")
SETTLING = Claim(False, ConditionReason.INCOMPLETE, "the Pods have yet to show that they stay up")
ENDED_INCOMPLETE = Claim(False, ConditionReason.INCOMPLETE, "the rollout was unfinished when it ended")
UNPROVEN = Claim(None, ConditionReason.INCONCLUSIVE, "the controller is done, but the Pods do not prove the release")
NOT_WITNESSED = Claim(
    None, ConditionReason.NOT_WITNESSED, "the operator did not see whether the rollout finished before it ended"
)
ENDED_SETTLING = Claim(None, ConditionReason.NOT_WITNESSED, "it ended before it was seen to stay up")


def completed(binding: Binding) -> Claim:
    return COMPLETE._replace(reason=ConditionReason.ALREADY_ROLLED_OUT) if binding.already_rolled_out else COMPLETE


def of(rollout: RolloutState) -> dict[ConditionType, Claim]:
    if rollout.settled or rollout.verification:
        complete = completed(rollout.binding)
        if rollout.shortfall and rollout.shortfall.unreachable:
            complete = complete._replace(message="every Pod on a ready node was of this release and available")
    elif rollout.rolled_out:
        complete = SETTLING
    elif rollout.snapshot.failure:
        complete = ENDED_INCOMPLETE
    else:
        complete = UNPROVEN if rollout.snapshot.complete else INCOMPLETE
    return {ConditionType.ROLLOUT_COMPLETE: complete, ConditionType.ARTIFACT_VERIFIED: rollout.artifact}
