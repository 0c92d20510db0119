"""Rules that are data: those of `kinds.yaml`, and those in an object's or its definition's annotations."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from importlib.resources import files

from release_observer.api.objects import FAILED_WHEN_ANNOTATION, READY_WHEN_ANNOTATION, State
from release_observer.documents import Json
from release_observer.readiness.conditions import paused
from release_observer.readiness.expressions import Expression, ExpressionError, parse
from release_observer.readiness.fields import annotations_of
from release_observer.readiness.generic import generation_unseen
from release_observer.readiness.judgement import STORED, Judgement, failing, unverified, waiting, working

_REASONS = {State.WORKING: "Ready", State.WAITING: "NotReady", State.FAILING: "Failed", State.UNVERIFIED: "NoSignal"}
_WITHOUT_STATUS = {
    "Working": STORED,
    "Unverified": unverified("NoStatus", "its controller does not say whether it works"),
}


@dataclass(frozen=True, slots=True)
class KindRule:
    """An entry of `kinds.yaml`, which explains the fields."""

    rules: tuple[tuple[str, tuple[Expression, ...]], ...] = ()
    ignore: frozenset[str] = frozenset()
    without_status: Judgement | None = None

    def judge(self, body: Json) -> Judgement | None:
        for outcome, expressions in self.rules:
            evidence = [each.evidence(body) for each in expressions]
            if all(evidence):
                text = ", and ".join(map(str, evidence))
                return (
                    paused(text) if outcome == "Paused" else Judgement(State(outcome), _REASONS[State(outcome)], text)
                )
        return None


NO_RULE = KindRule()


@cache
def kind_rules() -> dict[str, KindRule]:
    """By `group/Kind`, in which `*` stands for any text."""
    import yaml

    entries = yaml.load(files(__package__).joinpath("kinds.yaml").read_bytes(), yaml.CSafeLoader)
    return {kind: _kind_rule(entry) for entry in entries for kind in entry["kinds"]}


@lru_cache(maxsize=1024)
def rule_for(group: str, kind: str) -> KindRule:
    found = (rule for pattern, rule in kind_rules().items() if fnmatchcase(f"{group}/{kind}", pattern))
    return next(found, NO_RULE)


def has_rules(group: str) -> bool:
    return any(fnmatchcase(group, pattern.partition("/")[0]) for pattern in kind_rules())


def judge_by_annotations(body: Json, definition: Json | None) -> Judgement | None:
    """Each line is an expression. It has failed if any one holds, and is ready if all do."""
    annotations = annotations_of(definition or {}) | annotations_of(body)
    expressions = {}
    for key in (FAILED_WHEN_ANNOTATION, READY_WHEN_ANNOTATION):
        lines = [line.strip() for line in str(annotations.get(key) or "").splitlines() if line.strip()]
        try:
            expressions[key] = {line: parse(line).evidence(body) for line in lines}
        except ExpressionError as error:
            return failing("InvalidRule", f"its {key} cannot be used: {error}")
    failed, ready = expressions.values()
    if evidence := next(filter(None, failed.values()), None):
        return generation_unseen(body) or failing("Failed", evidence)
    if awaited := next((line for line, evidence in ready.items() if not evidence), None):
        return waiting("NotReady", f"{awaited}, which its {READY_WHEN_ANNOTATION} asks for, does not hold")
    if ready:
        return generation_unseen(body) or working("Ready", ", and ".join(map(str, ready.values())))
    return None


def _kind_rule(entry: Json) -> KindRule:
    rules = tuple(
        (outcome, tuple(map(parse, [texts] if isinstance(texts, str) else texts)))
        for rule in entry.get("rules", ())
        for outcome, texts in rule.items()
    )
    without_status = _WITHOUT_STATUS[entry["withoutStatus"]] if "withoutStatus" in entry else None
    return KindRule(rules, frozenset(entry.get("ignore", ())), without_status)
