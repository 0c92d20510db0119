"""Objects that are not workloads, as text, Markdown and JSON."""

from collections.abc import Sequence

from release_observer.api.objects import State
from release_observer.cli.views.markdown import code
from release_observer.cli.views.terminal import Part, columns, show, show_json, write
from release_observer.documents import Json
from release_observer.readiness.judgement import Judgement

STYLES = {State.WORKING: "green", State.UNVERIFIED: "yellow", State.WAITING: "cyan", State.FAILING: "bold red"}


def show_objects(judged: Sequence[tuple[Json, Judgement]], output: str) -> None:
    entries: list[Json] = [
        {"apiVersion": body["apiVersion"], "kind": body["kind"], "name": body["metadata"]["name"]}
        | {"state": judgement.state, "reason": judgement.reason, "message": judgement.message}
        for body, judgement in judged
    ]
    if output == "json":
        show_json({"objects": entries})
    elif output == "markdown":
        for each in entries:
            write(f"- **{each['state']}** {code(each['kind'] + '/' + each['name'])}: {code(each['message'])}\n")
    else:
        rows: list[list[Part]] = [
            [f"{each['kind']}/{each['name']}", (each["state"], STYLES[each["state"]]), each["reason"], each["message"]]
            for each in entries
        ]
        show(columns(rows))
