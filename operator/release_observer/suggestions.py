"""Every command that a person is told to run, and the only code that words them.

A record does not know what its readers call its cluster, so a command inside a hint or a message is stored without one.
`hint_of` and `naming_cluster` add the cluster when the text is shown.
"""

import re
import shlex
import string
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache, partial
from typing import NamedTuple, Protocol

from release_observer.api.status import Blocker


class Place(Protocol):
    """How the reader reaches a cluster: the flags as given, and the context that was `reached` if none was."""

    @property
    def context(self) -> str | None: ...
    @property
    def reached(self) -> str | None: ...
    @property
    def kubeconfig(self) -> str | None: ...
    @property
    def program(self) -> str: ...


@dataclass(frozen=True)
class Flags:
    """A `Place` for code that has no connection."""

    context: str | None = None
    kubeconfig: str | None = None
    program: str = "relobs"
    reached = None


class Step(NamedTuple):
    """A command, and what it is for."""

    purpose: str
    command: str


class Suggestion(Enum):
    """A title and a line for the shell. `{where}` is the namespace and the cluster, and `{cluster}` the cluster alone.

    What only the user can supply is left as `''`. relobs refuses that, so such a line cannot be run as it is.
    """

    EXPLAIN = "See the evidence", "relobs explain {name}{where}"
    WAIT = "Wait for the verdict", "relobs wait {name}{where}"
    HISTORY = "See the workload's releases", "relobs history {name}{where}"
    OBSERVE = "Give it a record, and wait for its verdict", "relobs observe {name}{flags} --wait{where}"
    VERIFY = "Run the check (fill in the URL)", "relobs verify {name} --check {check}{where} --url ''"
    EXTEND_PAUSE = "Extend the pause by an hour", "relobs pause {name} --extend 1h{where}"
    REPAIR = "Say that you are repairing it (fill in the reason)", "relobs decide {name} repair{where} --reason ''"
    SILENCE = (
        "Silence its alerts for an hour (fill in the reason)",
        "relobs decide {name} hold --for 1h{where} --reason ''",
    )
    DISMISS = "Say that it needs nobody now (fill in the reason)", "relobs decide {name} abandon{where} --reason ''"
    ROLL_BACK = (
        "Return to the last good release (fill in the reason)",
        "relobs rollback {name} --to {good}{where} --reason ''",
    )
    ROLL_BACK_SET = (
        "Roll back the workloads that shipped in this release (fill in the reason)",
        "relobs rollback releaseset/{name}{where} --reason ''",
    )
    DESCRIBE = "Look closer", "kubectl describe {name}{where}"
    RESUME = "Resume the rollout", "kubectl rollout resume {name}{where}"
    SCALE = "Return to the earlier number of replicas", "kubectl scale {name} --replicas={replicas}{where}"
    APPLY_WITH_KUBECTL = "Have kubectl apply it", "relobs run{flags}{where} -- kubectl apply {arguments}"
    LIST_RECORDS = "List the records", "kubectl get relobs{where}"
    LIST_SETS = "List the sets", "kubectl get relset{where}"

    # These are stored in hints and messages. 0.2.0 stored them too, so a new wording must still match the old one.
    LOGS = "Read the container's log", "kubectl logs{where} {pods} -c {container}"
    LAST_LOGS = "Read the log of its last run", "kubectl logs{where} {pods} -c {container} --previous"
    DESCRIBE_CLAIMS = "See why a claim has no volume", "kubectl describe pvc{where} {claims}"
    DESCRIBE_LIMITS = "See the namespace's LimitRanges", "kubectl describe limitrange{where}"
    LIST_CONSTRAINTS = "List Gatekeeper's constraints", "kubectl get constraints{cluster}"
    WAKE = "Wake the controller", "kubectl annotate{where} {name} --overwrite woken=$(date +%s)"
    # Its successor has the same name, and kubectl can take that for the old one and wait without end.
    DELETE_POD = "Delete the Pod", "kubectl delete pod{where} {name} --wait=false"
    FORCE_DELETE_POD = "Remove the Pod's object", "kubectl delete pod{where} {name} --force --wait=false"
    DELETE_NODE = "Remove the node", "kubectl delete node {name}{cluster}"
    RESTART = "Restart its Pods", "kubectl rollout restart {name}{where}"
    # What Argo's plugin does, for those who have not installed it.
    RESTART_ROLLOUT = (
        "Restart the Rollout's Pods",
        'kubectl patch {name}{where} --type=merge -p "spec: {{restartAt: $(date -u +%FT%TZ)}}"',
    )

    def __init__(self, purpose: str, template: str) -> None:
        self.purpose, self.template = purpose, template

    def command(self, place: Place, namespace: str, **values: str | Sequence[str]) -> str:
        """A line to paste into a shell. A value is one word, or a sequence of words."""
        named = {"--context": place.context or place.reached, "--kubeconfig": place.kubeconfig}
        cluster = "".join(f" {flag} {shlex.quote(value)}" for flag, value in named.items() if value)
        words = {key: shlex.join([value] if isinstance(value, str) else value) for key, value in values.items()}
        words["flags"] = f" {words['flags']}" if words.get("flags") else ""
        where = f" -n {shlex.quote(namespace)}" if namespace else ""
        program, _, rest = self.template.format(**words, where=where + cluster, cluster=cluster).partition(" ")
        return f"{place.program if program == 'relobs' else program} {rest}"

    def step(self, place: Place, namespace: str, **values: str | Sequence[str]) -> Step:
        return Step(self.purpose, self.command(place, namespace, **values))

    def stored(self, namespace: str = "", **values: str | Sequence[str]) -> str:
        """The command for a hint or a message. Put it last in a hint, so that it can be copied."""
        return self.command(Flags(), namespace, **values)


class Hint(NamedTuple):
    """A hint, split around its command if it has one."""

    text: str
    command: str | None = None
    after: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, self))


# Where one is the beginning of another, the longer comes first.
_READING = (
    *(Suggestion.LAST_LOGS, Suggestion.LOGS, Suggestion.DESCRIBE_CLAIMS),
    *(Suggestion.DESCRIBE_LIMITS, Suggestion.LIST_CONSTRAINTS),
)
_WRITING = (Suggestion.WAKE, Suggestion.DELETE_POD, Suggestion.FORCE_DELETE_POD, Suggestion.DELETE_NODE)
_IN_MESSAGES = (
    *(Suggestion.RESTART, Suggestion.RESTART_ROLLOUT),
    *(Suggestion.HISTORY, Suggestion.LIST_RECORDS, Suggestion.LIST_SETS),
)
# Only names, so that no text from the cluster can make a command do something else.
_NAME = r"(?>[a-z0-9](?:[a-z0-9./-]*[a-z0-9])?)"
_STORED_VALUES = {
    "where": f"(?: -n {_NAME})?+",
    "cluster": "",
    "pods": f"(?P<pods>(?:-l controller-revision-hash=)?{_NAME})",
    "claims": f"(?P<claims>{_NAME}(?: {_NAME})*)$",
}


def hint_of(blocker: Blocker, place: Place, namespace: str) -> Hint | None:
    """None if it has none, or if the blocker has ended and its hint would change something.

    A StatefulSet reuses its Pods' names, so the command of an ended blocker could delete a healthy Pod.
    """
    if not blocker.hint or (not blocker.active and any(_pattern(each).search(blocker.hint) for each in _WRITING)):
        return None
    return split_hint(blocker.hint, place, namespace)


def split_hint(hint: str, place: Place, namespace: str) -> Hint:
    for suggestion in (*_READING, *_WRITING):
        if found := _pattern(suggestion).search(hint):
            command = _shown(suggestion, found, place, namespace)
            return Hint(hint[: found.start()].strip(), command, hint[found.end() :].strip())
    return Hint(hint)


def naming_cluster(message: str, place: Place, namespace: str) -> str:
    """The message, with the cluster added to each command in it."""
    for suggestion in _IN_MESSAGES:
        message = _pattern(suggestion).sub(partial(_shown, suggestion, place=place, namespace=namespace), message)
    return message


def _shown(suggestion: Suggestion, found: re.Match[str], place: Place, namespace: str) -> str:
    return suggestion.command(place, namespace, **{key: words.split() for key, words in found.groupdict().items()})


@cache
def _pattern(suggestion: Suggestion) -> re.Pattern[str]:
    """Matches the command as it is stored, and not one that already names a cluster."""
    parts = (
        re.escape(literal) + (_STORED_VALUES.get(key, f"(?P<{key}>{_NAME})") if key else "")
        for literal, key, _, _ in string.Formatter().parse(suggestion.template)
    )
    return re.compile("".join(parts) + "(?! --context| --kubeconfig)")
