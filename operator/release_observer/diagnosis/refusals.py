"""Names the gate behind a refusal by the API server.

A webhook or policy writes its own text, and can make it look like any other gate's. So every pattern is anchored, and
they are tried from the outside in: free text is only ever read as the reason of the gate that wraps it.
"""

import re
from collections.abc import Callable

from release_observer.api.phases import BlockerKind
from release_observer.diagnosis.findings import Finding
from release_observer.diagnosis.policies import policy_denial
from release_observer.diagnosis.quota.hints import quota_hint
from release_observer.suggestions import Suggestion
from release_observer.text import cap, clean

MAX_TEXT = 512
_MAX_INPUT = 16384

# What controllers and kubectl put before the server's own words.
_PREAMBLE = re.compile(
    r"(?:\(combined from similar events\): "
    r"|Error creating: "
    r'|Failed to create new replica set "[^"]*": '
    r"|[Cc]reate (?:Claim \S+ for )?Pod \S+ in StatefulSet \S+ failed error: \[?"
    r"|[Ff]ailed to create PVC \S+: "
    r"|Error from server(?: \(\w+\))?: "
    r'|error when (?:creating|replacing) "[^"]*": )*'
)
_DENIED = re.compile(r'admission webhook "([^"]+)" (?:denied the request(?:: | )?|(?=does not support dry run))')
_UNREACHABLE = re.compile(r'(?:Internal error occurred: )?failed calling webhook "([^"]+)"')
# The server names the object here, and for a Pod that name is random.
_FORBIDDEN = re.compile(r'[\w./-]+(?: "[^"]*")? is forbidden: \[?')
_INVALID = re.compile(r'(?:The )?([\w.-]+)(?: "[^"]*")? is invalid:(?: :)?\s*')
_MALFORMED = re.compile(
    r'[\w.]+ in version "[^"]*" cannot be handled as a |failed to create typed patch object|strict decoding error: '
)
_POLICY = re.compile(
    r"""(?:ValidatingAdmissionPolicy|policy) ['"]([^'"]+)['"](?: with binding '([^']+)')? denied request: """
)
_LIMIT_RANGE = re.compile(r"(?:(?:minimum|maximum) \S+ usage|\S+ max limit to request ratio) per \w+ is ")

_SCC_HINT = (
    "Drop the settings that the constraint rejects (often a fixed runAsUser or fsGroup), or have an administrator "
    "grant a fitting constraint to the Pod's ServiceAccount."
)
_Hint = str | Callable[[re.Match[str]], str]
# The first group, if there is one, is the blocker's name.
_GATES: tuple[tuple[re.Pattern[str], BlockerKind, _Hint], ...] = tuple(
    (re.compile(pattern), kind, hint)
    for pattern, kind, hint in list[tuple[str, BlockerKind, _Hint]](
        [
            (r"exceeded quota: ([^\s,]+), ", BlockerKind.RESOURCE_QUOTA, lambda match: quota_hint(match.string)),
            (
                r"failed quota: ([^\s:]+): ",
                BlockerKind.RESOURCE_QUOTA,
                "The quota counts resources that the containers do not state. Set those requests and limits, or give "
                "the namespace a LimitRange with defaults.",
            ),
            (
                r"status unknown for quota: ([^\s,]+)|(?:Internal error occurred: )?resource quota evaluation timed",
                BlockerKind.RESOURCE_QUOTA,
                "The quota's usage is not known yet. If this lasts, check kube-controller-manager and the API server.",
            ),
            (
                r"insufficient quota to (?:consume|match these scopes): ",
                BlockerKind.RESOURCE_QUOTA,
                "The cluster allows this only under a quota that covers it. Add one to the namespace, or stop asking "
                "for the limited resource or priority class.",
            ),
            (
                _LIMIT_RANGE.pattern,
                BlockerKind.LIMIT_RANGE,
                "Bring the requests and limits within the range, or change it. The server does not say which "
                f"LimitRange it is. See the namespace's: {Suggestion.DESCRIBE_LIMITS.stored()}",
            ),
            (
                r'violates PodSecurity "([^"]+)": ',
                BlockerKind.POD_SECURITY,
                "Change the Pod template as the message says, or have the namespace's label "
                "pod-security.kubernetes.io/enforce lowered.",
            ),
            (r'failed to retrieve the required SCC "([^"]+)"', BlockerKind.SECURITY_CONTEXT_CONSTRAINTS, _SCC_HINT),
            (
                r"unable to validate against any security context constraint|no SecurityContextConstraints found",
                BlockerKind.SECURITY_CONTEXT_CONSTRAINTS,
                _SCC_HINT,
            ),
            (
                r'error looking up service account [^\s/]+/([^\s:]+): serviceaccount "',
                BlockerKind.MISSING_REFERENCE,
                "Create the ServiceAccount in the workload's namespace, or correct serviceAccountName.",
            ),
            (
                r"[Nn]o PriorityClass with name (\S+) was found",
                BlockerKind.MISSING_REFERENCE,
                "Create the PriorityClass, or correct priorityClassName.",
            ),
            (
                r'pod rejected: RuntimeClass "([^"]+)" not found',
                BlockerKind.MISSING_REFERENCE,
                "Create the RuntimeClass, or correct runtimeClassName.",
            ),
            (
                r'namespaces "([^"]+)" not found|unable to create new content in namespace (\S+) because it is being',
                BlockerKind.MISSING_REFERENCE,
                "Create the namespace (once its deletion has finished, if it is being deleted), or correct its name.",
            ),
            (
                r"conflict: runtimeClass\.|pod rejected: Pod(?:'s)? Overhead",
                BlockerKind.VALIDATION,
                "The Pod template contradicts its RuntimeClass. Remove the setting from the template.",
            ),
            (
                r'User "([^"]*)" cannot \w+ (?:resource|path) ',
                BlockerKind.RBAC,
                "Grant that verb on that resource with a Role and a RoleBinding, or submit as an identity that has it.",
            ),
            (
                r'user "([^"]*)" \(groups=.*?\) is attempting to grant RBAC permissions',
                BlockerKind.RBAC,
                "Nobody may grant rights that they do not hold. Have an administrator apply the role.",
            ),
        ]
    )
)


def classify_refusal(text: str) -> Finding:
    """The gate that `text` comes from, or Unknown. The result is redacted and capped."""
    text = text[:_MAX_INPUT].lstrip()
    preamble = _PREAMBLE.match(text)
    found = _classify(text[preamble.end() :] if preamble else text)
    return Finding(
        kind=found.kind.value if isinstance(found.kind, BlockerKind) else found.kind,
        name=clean(found.name or "", 253) or None,
        message=clean(found.message, MAX_TEXT) or "refused without a reason",
        hint=found.hint and clean(found.hint, MAX_TEXT),
    )


def _classify(text: str) -> Finding:
    if denied := _DENIED.match(text):
        return policy_denial(denied[1], text[denied.end() :]) or Finding(
            BlockerKind.ADMISSION_WEBHOOK,
            denied[1],
            text,
            "Change the workload to meet the webhook's rule, or ask the webhook's owner for an exception.",
        )
    if unreachable := _UNREACHABLE.match(text):
        return Finding(
            BlockerKind.WEBHOOK_UNAVAILABLE,
            unreachable[1],
            text.removeprefix("Internal error occurred: "),
            "The API server gets no answer from the webhook, and its failurePolicy is Fail. Check the webhook's Pods, "
            "Service and certificate. The release itself may be fine.",
        )
    if text.startswith("Timeout: request did not complete within"):
        return Finding(
            BlockerKind.UNKNOWN,
            None,
            text,
            "The request timed out in the API server. Slow admission webhooks can do that.",
        )
    wrapper = _FORBIDDEN.match(text) or _INVALID.match(text)
    detail = text[wrapper.end() :] if wrapper else text
    if wrapper and wrapper[0].endswith("["):
        detail = detail.removesuffix("]")
    if policy := _POLICY.match(detail):
        binding = f" Its binding is {cap(policy[2], 253)}." if policy[2] else ""
        hint = f"Change the workload to meet the policy, or ask the policy's owner for an exception.{binding}"
        return Finding(BlockerKind.ADMISSION_POLICY, policy[1], detail, hint)
    if wrapper and wrapper.re is _INVALID:
        return _invalid(f"{wrapper[1]} is invalid: {detail}")
    if _MALFORMED.match(text):
        return _invalid(text)
    for pattern, kind, advice in _GATES:
        if match := pattern.match(detail):
            name = next((group for group in match.groups() if group), None)
            return Finding(
                kind, name, _TIDY.get(kind, str)(detail), advice if isinstance(advice, str) else advice(match)
            )
    return Finding(BlockerKind.UNKNOWN, None, detail)


def _invalid(message: str) -> Finding:
    hint = "Correct the field that the message names."
    if re.search(r"must be less than or equal to \S+ limit", message):
        hint += (
            " If the template sets no such limit, it is the default of a LimitRange: set one at or above the request."
        )
    elif "field is immutable" in message or "updates to statefulset spec" in message:
        hint = "That field cannot change on an existing object. Keep its value, or delete and recreate the object."
    return Finding(BlockerKind.VALIDATION, None, message, hint)


def _without_unusable_constraints(detail: str) -> str:
    """OpenShift lists every constraint that is not granted, which would push the real reason past the cap."""
    rest = re.sub(r'provider "?[\w.-]+"?: Forbidden: not usable by user or serviceaccount(?:, )?', "", detail)
    return detail if rest.endswith("[]") else rest.replace(", ]", "]")


def _in_fixed_order(detail: str) -> str:
    """The server lists a LimitRange's violations in a different order at every retry."""
    return ", ".join(sorted(re.split(f", (?={_LIMIT_RANGE.pattern})", detail)))


_TIDY: dict[BlockerKind, Callable[[str], str]] = {
    BlockerKind.SECURITY_CONTEXT_CONSTRAINTS: _without_unusable_constraints,
    BlockerKind.LIMIT_RANGE: _in_fixed_order,
}
