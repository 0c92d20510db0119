"""Which container of a Pod reads which keys, and when."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from release_observer.configuration.contents import Content, Contents, Source
from release_observer.documents import Json
from release_observer.workloads.templates import containers_of

_KINDS = {"configMap": "ConfigMap", "secret": "Secret"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Use:
    """One container's reference to a ConfigMap or Secret."""

    container: str
    source: Source
    optional: bool
    # None for every key.
    keys: frozenset[str] | None
    # The keys that the reference names, which must exist unless it is optional.
    named_keys: frozenset[str] = frozenset()
    # False for a whole volume of a running container, whose files the kubelet keeps up to date.
    at_start: bool = True
    as_variables: bool = False
    # For envFrom: its prefix, the variables that `env` sets, and the (source, prefix) of each later envFrom.
    prefix: str = ""
    overridden: frozenset[str] = frozenset()
    later: tuple[tuple[Source, str], ...] = ()

    def keys_read(self, keys: frozenset[str], contents: Contents) -> frozenset[str]:
        """Those of the keys that reach the container. `contents` has the source and the later ones."""
        if self.as_variables and (own := contents.get(self.source)):
            keys -= own.binary_keys
        if self.keys is not None:
            return keys & self.keys
        taken = set(self.overridden)
        for source, prefix in self.later:
            if content := contents.get(source):
                taken.update(prefix + key for key in content.variable_keys)
        return frozenset(key for key in keys if self.prefix + key not in taken)

    def lacks(self, content: Content) -> list[str]:
        """What keeps the container from starting: the object, or some of its keys."""
        if self.optional:
            return []
        if not content.exists:
            return [str(self.source)]
        present = content.variable_keys if self.as_variables else content.keys
        return [f"key {key} of {self.source}" for key in sorted(self.named_keys - present)]


def uses_of(pod_spec: Json) -> list[Use]:
    """A volume that no container mounts is no use: the kubelet does not set it up."""
    volumes = {volume["name"]: volume for volume in pod_spec.get("volumes") or ()}
    run_once = {each["name"] for each in pod_spec.get("initContainers") or () if each.get("restartPolicy") != "Always"}
    uses: list[Use] = []
    for container in containers_of(pod_spec):
        uses += _variables(container)
        for mount in container.get("volumeMounts") or ():
            uses += _files(container["name"], mount, volumes.get(mount["name"], {}), container["name"] in run_once)
    return uses


def _references(holders: Iterable[Json], suffix: str = "") -> Iterator[tuple[Source, Json, Json]]:
    """(the object, the reference, its holder) for each holder with a field such as configMapRef."""
    for holder in holders:
        for field, kind in _KINDS.items():
            if reference := holder.get(field + suffix):
                yield Source(kind, reference.get("name") or reference.get("secretName", "")), reference, holder


def _variables(container: Json) -> Iterator[Use]:
    name, env = container["name"], container.get("env") or ()
    for source, reference, _ in _references((entry.get("valueFrom") or {} for entry in env), "KeyRef"):
        keys, optional = frozenset({reference["key"]}), bool(reference.get("optional"))
        yield Use(container=name, source=source, optional=optional, keys=keys, named_keys=keys, as_variables=True)
    # As in PATH=$(PATH):/opt, a value can pass on the one that it overrides.
    values = " ".join(entry.get("value") or "" for entry in env)
    overridden = frozenset(entry["name"] for entry in env if _is_set(entry) and f"$({entry['name']})" not in values)
    whole = list(_references(container.get("envFrom") or (), "Ref"))
    for place, (source, reference, holder) in enumerate(whole):
        yield Use(
            container=name,
            source=source,
            optional=bool(reference.get("optional")),
            keys=None,
            as_variables=True,
            prefix=holder.get("prefix", ""),
            overridden=overridden,
            later=tuple((other, entry.get("prefix", "")) for other, _, entry in whole[place + 1 :]),
        )


def _is_set(variable: Json) -> bool:
    """An optional reference that finds nothing sets nothing."""
    return not any(reference.get("optional") for reference in (variable.get("valueFrom") or {}).values())


def _files(container: str, mount: Json, volume: Json, runs_once: bool) -> Iterator[Use]:
    part = PurePosixPath(mount.get("subPath", ""))
    for source, reference, _ in _references([volume, *((volume.get("projected") or {}).get("sources") or ())]):
        items = reference.get("items") or ()
        keys = frozenset(item["key"] for item in items if PurePosixPath(item["path"]).is_relative_to(part))
        yield Use(
            container=container,
            source=source,
            optional=bool(reference.get("optional")),
            keys=keys if items else frozenset(part.parts[:1]) or None,
            named_keys=frozenset(item["key"] for item in items),
            at_start=runs_once or bool(mount.get("subPath") or mount.get("subPathExpr")),
        )
