"""Models of the EndpointSlice controller and of an ingress controller."""

from tests.harness.chaos.history import is_active, is_ready


def sync_service(api, service):
    name, selector = service["metadata"]["name"], service["spec"]["selector"].items()
    endpoints = [
        {"targetRef": {"name": pod["metadata"]["name"]}, "conditions": {"ready": is_ready(pod)}}
        for pod in api.items("Pod")
        if selector <= pod["metadata"]["labels"].items() and is_active(pod)
    ]
    if not api.items("EndpointSlice"):
        api.create("EndpointSlice", {"metadata": {"name": name, "labels": {"kubernetes.io/service-name": name}}})
    if endpoints != api.get("EndpointSlice", name).get("endpoints"):
        yield
        api.update(api.get("EndpointSlice", name), endpoints=endpoints)


def sync_ingress(api, ingress):
    """Like the real ones, it gives an address to an Ingress that leads nowhere."""
    if not ingress["status"]:
        yield
        api.update(ingress, status={"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}})
