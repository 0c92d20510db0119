"""Reads the policy's name out of a denial by Kyverno or Gatekeeper."""

import re

import yaml

from release_observer.api.phases import BlockerKind
from release_observer.diagnosis.findings import Finding
from release_observer.suggestions import Suggestion

_KYVERNO_HEADER = re.compile(
    r"\s*(?:resource \S+ was blocked due to the following policies|policy \S+ for resource \w+:) *\n"
)
_KYVERNO_CEL = re.compile(
    r"\s*(?:(?:mutation policy|Policy) (\S+) (?:failed|error)|Resource: \S*, Kind: \S+, Errors: \[Policy (\S+)): "
)
_GATEKEEPER = re.compile(r"\s*\[(?:denied by )?([^\]\s]+)\](?: |$)")


def policy_denial(webhook: str, reason: str) -> Finding | None:
    """The engine is known by its webhook's name, which the API server supplies, and never by the text."""
    if re.search(r"(?:^|\.)kyverno\.svc(?:$|[-.])", webhook):
        return _kyverno(reason)
    if webhook.endswith(".gatekeeper.sh") and (violation := _GATEKEEPER.match(reason)):
        # Gatekeeper lists violations in no fixed order.
        lines = sorted({line.strip() for line in reason.splitlines() if _GATEKEEPER.match(line)})
        first = _GATEKEEPER.match(lines[0] if lines else "") or violation
        return Finding(
            BlockerKind.ADMISSION_POLICY,
            first[1],
            f"Gatekeeper: {'; '.join(lines) or reason}",
            "Change the workload to meet the constraint, or ask its owner for an exemption. "
            f"List the constraints: {Suggestion.LIST_CONSTRAINTS.stored()}",
        )
    return None


def _kyverno(reason: str) -> Finding | None:
    hint = "Change the workload to meet the policy, or ask its owner for a PolicyException."
    if single := _KYVERNO_CEL.match(reason):
        return Finding(BlockerKind.ADMISSION_POLICY, single[1] or single[2], f"Kyverno: {reason.strip()}", hint)
    header = _KYVERNO_HEADER.match(reason)
    if not header:
        return None
    body = reason[header.end() :].strip()
    policy = re.match(r"""["']?([\w./-]+)["']?:\s""", body)
    return policy and Finding(BlockerKind.ADMISSION_POLICY, policy[1], f"Kyverno: {_kyverno_rules(body)}", hint)


def _kyverno_rules(body: str) -> str:
    """Kyverno prints YAML that maps policy to rule to message. An Event may have cut it short."""
    try:
        # Only scanned: building the document would expand aliases and recurse.
        scalars = [token for token in yaml.scan(body[:4096]) if isinstance(token, yaml.ScalarToken)]
    except yaml.YAMLError:
        return body
    policy, rule, rules = "", None, []
    for scalar in scalars:
        if scalar.start_mark.column == 0:
            policy, rule = scalar.value, None
        elif rule is None:
            rule = scalar.value
        else:
            rules.append(f"{policy}/{rule}: {scalar.value}")
            rule = None
    return "; ".join(rules) or body
