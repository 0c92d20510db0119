"""Whether a selector or a target port finds anything and, if not, whether that is a mistake."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from release_observer.documents import Json, dig
from release_observer.readiness.fields import is_deleting, labels_of, mapping, mappings, name_of, namespace_of
from release_observer.readiness.judgement import Judgement, failing, missing, unverified
from release_observer.readiness.resources import CRON_JOBS, PODS, SERVICES, WORKLOADS
from release_observer.readiness.scene import Objects, Scene, UnreadableError

# Controllers put these on Pods, so no template has them.
_ADDED_LABELS = re.compile(r"(?:.*-)?(?:pod-template|controller-revision)-hash|.*\.kubernetes\.io/pod-(?:name|index)")
# Applications put such labels on the Pod that leads, once it does.
_ELECTED = re.compile(r"role|leader|active|primary|master|standby|replica")
_PART = re.compile(r"component|tier|role")
_AFFIX = re.compile(r"[-.](?:svc|service|headless|hl|lb|pdb|deploy|deployment)$")
_LIKENESS = 0.8


def template_of(workload: Json) -> Json:
    return mapping(workload, "spec", "template") or mapping(workload, "spec", "jobTemplate", "spec", "template")


def selects(selector: Json, template: Json) -> bool:
    labels = labels_of(template)
    return all(labels.get(key) == value for key, value in selector.items() if not _ADDED_LABELS.fullmatch(key))


def containers_of(pod: Json) -> list[Json]:
    """Of a Pod or a template."""
    return mappings(pod, "spec", "containers") + mappings(pod, "spec", "initContainers")


def ports_of(pod: Json) -> set[str]:
    """The names and numbers of the ports that it declares."""
    ports = (port for container in containers_of(pod) for port in mappings(container, "ports"))
    return {str(port[key]) for port in ports for key in ("name", "containerPort") if key in port}


def live_pods(selector: Json, namespace: str | None, scene: Scene) -> list[Json]:
    pods = scene.cluster.all(PODS, namespace).labelled(selector)
    return [pod for pod in pods if not is_deleting(pod) and dig(pod, "status", "phase") not in ("Succeeded", "Failed")]


def workloads_in(namespace: str | None, scene: Scene) -> Iterator[Json]:
    for resource in (*WORKLOADS, CRON_JOBS):
        try:
            yield from (body for body in scene.cluster.all(resource, namespace) if not is_deleting(body))
        except UnreadableError:
            # Few roles name the rarer kinds.
            if resource.group == "apps":
                raise


def selected_workloads(selector: Json, namespace: str | None, scene: Scene) -> list[Json]:
    own = {key: value for key, value in selector.items() if not _ADDED_LABELS.fullmatch(key)}
    if not own:
        # A selector of one Pod's name is for the StatefulSet that gives that name.
        parent = str(selector.get("statefulset.kubernetes.io/pod-name")).rpartition("-")[0]
        return [each for each in workloads_in(namespace, scene) if name_of(each) == parent]

    def by_template() -> Objects:
        return Objects(
            {
                "metadata": {"name": f"{each['kind']}/{name_of(each)}", "labels": labels_of(template_of(each))},
                "of": each,
            }
            for each in workloads_in(namespace, scene)
        )

    return [each["of"] for each in scene.cluster.once(("templates", namespace), by_template).labelled(own)]


def selects_nothing(body: Json, selector: Json, scene: Scene) -> Judgement:
    """For a selector that matches no Pod and no template."""
    text = f"its selector {spelled(selector)} matches no Pod and no template"
    members = [
        each for each in workloads_in(namespace_of(body), scene) if (each["kind"], name_of(each)) in scene.workloads
    ]
    for is_meant in (_has_its_name, _is_misspelled, _lacks_a_service):
        for workload in members:
            labels = labels_of(template_of(workload))
            if is_meant(body, selector, workload, scene) and not _awaits_election(selector, labels):
                shown = {key: value for key, value in labels.items() if key in selector} or labels
                whose = f"{workload['kind']}/{name_of(workload)}"
                return failing("SelectsNothing", f"{text}; the Pods of {whose} have {spelled(shown)}")
    if scene.selected_before:
        return missing(f"{text}, though it selected Pods before", "SelectsNothing")
    return unverified("SelectsNothing", text)


def reaches_no_port(service: Json, pods: list[Json]) -> Judgement | None:
    """`pods` are the Pods, or the templates, that it selects."""
    targets, declared = _targets(service), {port for each in pods for port in ports_of(each)}
    unknown = sorted(name for name in targets - declared if not name.isdecimal())
    if not unknown:
        # A container may listen on a port that it does not declare, and often does if it declares none.
        telling = all(container.get("ports") for each in pods for container in mappings(each, "spec", "containers"))
        text = f"it sends to port {_listed(targets)}, and its Pods declare only {_listed(declared)}"
        return unverified("UndeclaredPort", text) if telling and targets and not targets & declared else None
    ports = (port for each in pods for container in containers_of(each) for port in mappings(container, "ports"))
    spare = [each for each in ports if not {str(each.get("name")), str(each.get("containerPort"))} & targets]
    meant = [
        str(port["targetPort"])
        for port in mappings(service, "spec", "ports")
        for each in spare
        if port.get("targetPort") in unknown
        and (port.get("port") == each.get("containerPort") or _alike(port["targetPort"], str(each.get("name"))))
    ]
    text = f"its targetPort {(meant or unknown)[0]} is the name of no port of the Pods that it selects"
    # Charts leave the port of a feature that is off on a Service whose other ports work.
    return missing(text, "UnknownPort") if meant or len(unknown) == len(targets) else unverified("UnknownPort", text)


def _has_its_name(body: Json, selector: Json, workload: Json, scene: Scene) -> bool:
    governs = body["kind"] == "Service" and dig(workload, "spec", "serviceName") == name_of(body)
    same = _AFFIX.sub("", name_of(body)) == _AFFIX.sub("", name_of(workload))
    return governs or (same and workload["kind"] != "Job")


def _is_misspelled(body: Json, selector: Json, workload: Json, scene: Scene) -> bool:
    labels = labels_of(template_of(workload))
    wrong = [(key, str(value)) for key, value in selector.items() if labels.get(key) != value]
    if len(wrong) != 1:
        return False
    key, value = wrong[0]
    if key in labels:
        return _alike(value, str(labels[key]))
    return any(_alike(key, other) for other in labels if labels[other] == value and other not in selector)


def _lacks_a_service(body: Json, selector: Json, workload: Json, scene: Scene) -> bool:
    """Whether the workload has the Service's port, or its labels' keys, and no other Service leads to that."""
    template = template_of(workload)
    targets, declared = _targets(body), ports_of(template)
    if body["kind"] != "Service" or workload["kind"] == "Job":
        return False
    labels = labels_of(template)
    # A worker has no port and no Service, and differs in just that label from a part that is switched off.
    sibling = len(selector) > 1 and all(_PART.search(key) for key in selector if labels.get(key) != selector[key])
    if not (targets & declared if declared else selector.keys() <= labels.keys() and not sibling):
        return False
    services = scene.cluster.all(SERVICES, namespace_of(body))
    return not any(selects(other, template) for each in services if (other := mapping(each, "spec", "selector")))


def _targets(service: Json) -> set[str]:
    return {str(port.get("targetPort") or port.get("port")) for port in mappings(service, "spec", "ports")}


def _awaits_election(selector: Json, labels: Json) -> bool:
    wrong = [key for key, value in selector.items() if labels.get(key) != value]
    return len(wrong) < len(selector) and all(key not in labels and _ELECTED.search(key.lower()) for key in wrong)


def _alike(one: str, other: str) -> bool:
    """Whether one may be a slip of the pen for the other. What they share, such as a release's name, is no likeness."""
    ones, others = re.split(r"[-_./]", one.lower()), re.split(r"[-_./]", other.lower())
    first, second = "".join(each for each in ones if each not in others), "".join(e for e in others if e not in ones)
    if not first and not second:
        return True
    if first.strip("0123456789") == second.strip("0123456789"):
        return False
    return sorted(first) == sorted(second) or SequenceMatcher(None, first, second).ratio() >= _LIKENESS


def _listed(ports: set[str]) -> str:
    return ", ".join(sorted(filter(str.isdecimal, ports), key=int))


def spelled(labels: Json) -> str:
    return ",".join(f"{key}={value}" for key, value in labels.items())
