"""The plan of a rollback, and why one stopped."""

from release_observer.cli.views.refusals import refusal_json, refusal_lines
from release_observer.cli.views.terminal import difference_lines, line, show, tell, warn
from release_observer.client.rollback.course import Rollback
from release_observer.client.rollback.plan import target_name
from release_observer.client.session import words
from release_observer.suggestions import Place


def show_plan(rollback: Rollback, *, as_result: bool) -> None:
    for each in rollback.restorations:
        workload = words.workload(each.record.spec.target)
        tell(
            "Rolling back",
            (workload, "bold"),
            f"from record {each.record.metadata.name} to {target_name(each.target)}:",
        )
        show(difference_lines(each.plan.difference), stderr=not as_result)
    for caution in rollback.cautions:
        warn(caution)


def rollback_json(rollback: Rollback) -> dict[str, object]:
    refusals = [refusal_json(refusal) for refusal in rollback.refusals]
    return {"warnings": rollback.cautions, "refusals": refusals, "notRestored": rollback.not_restored}


def show_stop(rollback: Rollback, cluster: Place, output: str) -> None:
    """Why the writes stopped before their end, if they did."""
    if rollback.error:
        tell("error:", str(rollback.error))
    lines = [text for refusal in rollback.refusals for text in refusal_lines(refusal, cluster)]
    if rollback.set_name and rollback.submission.exit_code:
        wanted = len(rollback.restorations) + len(rollback.left_out)
        lines.append(line(f"{len(rollback.records)} of {wanted} workloads were rolled back."))
    show(lines, stderr=output != "text")
