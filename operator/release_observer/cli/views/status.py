"""The workloads that need someone, as text and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.text import Text

from release_observer.api.base import format_time
from release_observer.cli.views.states import state_style
from release_observer.cli.views.terminal import Part, columns, fitted, folded, line
from release_observer.client.fleet.fleet import Fleet
from release_observer.client.fleet.set_state import Row, SetState
from release_observer.client.fleet.sought import Sought
from release_observer.client.fleet.workload_state import WorkloadState
from release_observer.client.session import words
from release_observer.client.session.records import is_stored
from release_observer.history.attention import Concern, Need
from release_observer.history.wording import short_image
from release_observer.workloads.kinds import KINDS

# The line below a row has the names whole.
_LEAST = [("CAUSE", 16), ("OWNER", 14), ("NAMESPACE", 12), ("CLUSTER", 10), ("WORKLOAD", 20)]
_LEAST += [("CAUSE", 11), ("OWNER", 9), ("NAMESPACE", 9), ("CLUSTER", 7), ("WORKLOAD", 13)]


def status_json(fleet: Fleet, states: Sequence[Row]) -> dict[str, Any]:
    return {
        "clusters": [
            {"name": each.name, "known": not each.problem, "problem": each.problem, "notes": each.notes}
            for each in fleet.clusters
        ],
        "workloads": [_workload_json(state) for state in states if isinstance(state, WorkloadState)],
        "sets": [_row_json(state) for state in states if isinstance(state, SetState)],
    }


def status_lines(
    fleet: Fleet, states: Sequence[Row], *, owner: str | None = None, sought: Sought | None = None, wide: bool = False
) -> Iterator[Text]:
    several = len(fleet.clusters) > 1
    known = [cluster for cluster in fleet.clusters if not cluster.problem]
    for cluster in fleet.clusters:
        name = f"cluster {cluster.name}".strip()
        if cluster.problem:
            yield from folded(line(("Unknown:", "bold red"), f"{name}: {cluster.problem}"))
        for note in () if cluster.problem else cluster.notes:
            yield from folded(line(("note:", "yellow"), f"{name}:" if several else "", note))
    if states:
        namespaces = {cluster.namespace for cluster in known}
        hidden = {"CLUSTER": not several, "NAMESPACE": len(namespaces) == 1 and None not in namespaces}
        rows = [
            {name: cell for name, cell in _row(state, wide=wide).items() if not hidden.get(name)} for state in states
        ]
        yield from _wide_table(rows) if wide else _narrow_table(rows, states)
    elif known:
        count = sum(cluster.workload_count for cluster in known)
        place = f"namespace {known[0].namespace}" if known[0].namespace else "all namespaces"
        place += " of " + ", ".join(cluster.name for cluster in known) if several else ""
        nothing = f"No workload runs {sought}" if sought else f"No workload needs {owner or 'anyone'}"
        yield from folded(line(f"{nothing}. Checked {count} in {place}."))


def _row_json(state: Row) -> dict[str, Any]:
    concern = state.concern
    return {
        "cluster": state.cluster.name,
        **state.key._asdict(),
        "state": state.label,
        "owner": state.owner,
        "cause": concern and concern.cause,
        "message": concern and concern.message,
        "since": concern and format_time(concern.since),
        "next": state.next_command,
    }


def _workload_json(state: WorkloadState) -> dict[str, Any]:
    concern, record = state.concern, state.subject
    assert record is not None
    return _row_json(state) | {
        "needsSomeone": concern is not None,
        "down": concern is not None and concern.down,
        "message": concern.message if concern else record.status.message,
        "pauseExpiry": concern and concern.pause_expiry and format_time(concern.pause_expiry),
        "holdExpiry": concern and concern.hold_expiry and format_time(concern.hold_expiry),
        "record": record.metadata.name if is_stored(record) else None,
        "phase": record.status.phase,
        "reason": record.status.reason,
        "images": [{"container": container, "image": image} for container, image in state.images],
        "runningImages": [{"container": container, "image": image} for container, image in state.running_images],
    }


def _row(state: Row, *, wide: bool) -> dict[str, Part]:
    key, concern = state.key, state.concern
    kind = next(iter(KINDS[key.kind].short_names), key.kind.lower()) if key.kind in KINDS else "relset"
    image = state.images[0][1] if state.images else "-"
    style = "bold red" if concern and concern.down else state_style(state.label)
    row: dict[str, Part] = {
        "STATE": (state.label, style),
        "CLUSTER": state.cluster.name,
        "NAMESPACE": key.namespace,
        "WORKLOAD": f"{kind}/{key.name}",
        "CAUSE": concern.cause if concern else "-",
        "OWNER": state.owner or "-",
        "FOR": words.span((state.cluster.now() - concern.since).total_seconds()) if concern else "-",
    }
    if wide:
        return row | {"IMAGE": image, "NEXT": state.next_command}
    # What needs nobody gets a table of its own.
    return (
        row
        if concern
        else {name: cell for name, cell in row.items() if name not in ("CAUSE", "FOR")} | {"IMAGE": short_image(image)}
    )


def _wide_table(rows: Sequence[dict[str, Part]]) -> list[Text]:
    return columns([[(heading, "bold") for heading in rows[0]], *(list(row.values()) for row in rows)])


def _narrow_table(rows: Sequence[dict[str, Part]], states: Sequence[Row]) -> Iterator[Text]:
    """Those that need someone come first in `states`."""
    needy = [(state, state.concern) for state in states if state.concern]
    if needy:
        heading, *lines = _fit(rows[: len(needy)])
        yield heading
        for text, (state, concern) in zip(lines, needy, strict=True):
            yield text
            if remark := _remark(state, concern):
                yield line((remark, "dim"), indent=2)
            yield line((state.next_command, "dim"), indent=2)
    if rest := rows[len(needy) :]:
        yield from [line()] if needy else []
        yield from _fit(rest)


def _fit(rows: Sequence[dict[str, Part]]) -> list[Text]:
    least = [(heading, width) for heading, width in [("IMAGE", 20), *_LEAST, ("IMAGE", 10)] if heading in rows[0]]
    return fitted(list(rows[0]), [list(row.values()) for row in rows], least)


def _remark(state: Row, concern: Concern) -> str:
    if isinstance(state, SetState):
        return concern.message
    whole = state.release_set
    remarks = (
        "down" if concern.down and concern.need != Need.DOWN else "",
        f"pause until {words.moment(concern.pause_expiry)}" if concern.pause_expiry else "",
        f"on hold until {words.moment(concern.hold_expiry)}" if concern.hold_expiry else "",
        f"released with relset/{whole.name}" if whole and whole.in_trouble and len(whole.subjects) > 1 else "",
    )
    return ", ".join(filter(None, remarks))
