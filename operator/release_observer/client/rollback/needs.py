"""Whether the objects that an earlier template needs are still there."""

from collections.abc import Iterator

from release_observer.client.rollback.errors import NotRestorableError
from release_observer.client.session.configuration import source_path
from release_observer.configuration.contents import Source, content_of
from release_observer.configuration.uses import uses_of
from release_observer.documents import Json, dig
from release_observer.kube.client import ApiError, Client

# It makes Secrets when a Pod mounts its volume, and deletes them with the last such Pod.
_SECRET_STORE = "secrets-store.csi.k8s.io"


async def check_needs(client: Client, workload: Json, template: Json) -> list[str]:
    """Raises if no Pod of the template could start. Returns a sentence for each object that cannot be checked."""
    spec, metadata = template["spec"], workload["metadata"]
    uses = [use for use in uses_of(spec) if not use.optional]
    made_on_mount = any(dig(volume, "csi", "driver") == _SECRET_STORE for volume in spec.get("volumes") or ())
    missing: list[str] = []
    unchecked = []
    for source in dict.fromkeys([*(use.source for use in uses), *_others(workload, spec)]):
        try:
            content = content_of(await client.find(source_path(metadata["namespace"], source)))
        except ApiError as error:
            if error.code != 403:
                raise
            unchecked.append(f"the restored template needs {source}, which you may not read, so it was not checked")
            continue
        if content.exists:
            missing += (lack for use in uses if use.source == source for lack in use.lacks(content))
        elif made_on_mount and source.kind == "Secret":
            unchecked.append(f"the restored template needs {source}, which is gone, unless its CSI volume makes it")
        else:
            missing.append(str(source))
    if missing:
        raise NotRestorableError(
            f"the earlier template of {workload['kind']}/{metadata['name']} needs what is gone:"
            f" {', '.join(dict.fromkeys(missing))}; put that back first"
        )
    return unchecked


def _others(workload: Json, spec: Json) -> Iterator[Source]:
    if spec.get("serviceAccountName", "default") != "default":
        yield Source("ServiceAccount", spec["serviceAccountName"])
    # A StatefulSet's own claims take the place of the volumes with their names.
    replaced = {claim["metadata"].get("name") for claim in workload["spec"].get("volumeClaimTemplates") or ()}
    for volume in spec.get("volumes") or ():
        if (claim := dig(volume, "persistentVolumeClaim", "claimName")) and volume["name"] not in replaced:
            yield Source("PersistentVolumeClaim", claim)
