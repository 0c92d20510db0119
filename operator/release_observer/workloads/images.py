"""Image references, compared by what they name and not by how they are spelled."""

import re
from functools import lru_cache
from typing import NamedTuple

_DOCKER_HUB = ("docker.io", "index.docker.io", "registry-1.docker.io")
_MIRROR_WORDS = re.compile(r"mirror|proxy|cache|hub|remote|upstream|pull-?through")


class Reference(NamedTuple):
    registry: str
    repository: str
    tag: str | None
    digest: str | None

    @property
    def base_name(self) -> str:
        return self.repository.rpartition("/")[2]


@lru_cache(maxsize=4096)
def parse_image(text: str) -> Reference:
    """Never fails: what is not a valid reference equals only itself."""
    name, _, digest = text.strip().partition("@")
    tag = None
    if ":" in name.rpartition("/")[2]:
        name, _, tag = name.rpartition(":")
    registry, slash, repository = name.partition("/")
    if not slash or not ("." in registry or ":" in registry or registry == "localhost"):
        registry, repository = "docker.io", name
    if registry.lower() in _DOCKER_HUB:
        registry, repository = "docker.io", repository if "/" in repository else f"library/{repository}"
    return Reference(registry.lower(), repository, tag or (None if digest else "latest"), digest or None)


def is_intended(intended: str, found: str) -> bool:
    """Whether a template's image is the intended one. A tag still matches after admission appends a digest."""
    wanted, actual = parse_image(intended), parse_image(found)
    if wanted.digest:
        return wanted.digest == actual.digest
    return (wanted.registry, wanted.repository, wanted.tag) == (actual.registry, actual.repository, actual.tag)


def is_same_artifact(intended: str, found: str) -> bool:
    """Whether a Pod's image is the intended one, allowing for admission that mirrors it or resolves its tag."""
    wanted, actual = parse_image(intended), parse_image(found)
    if wanted.digest:
        return wanted.digest == actual.digest
    # Without a tag it has a digest, and only the registry could say whose.
    return actual.tag in (wanted.tag, None) and _is_same_repository(wanted, actual)


def _is_same_repository(wanted: Reference, actual: Reference) -> bool:
    """A mirror keeps the repository's path, and may put a prefix before it."""
    path, short = wanted.repository, wanted.repository.removeprefix("library/")
    if actual.repository in (path, short):
        return True
    if "/" in path and actual.repository.endswith(f"/{path}"):
        return True
    # Before a name of one word, another team's folder looks like a mirror's prefix. So the prefix must say what it is.
    prefix = actual.repository.removesuffix(f"/{short}")
    source = set(re.split(r"[.:]", wanted.registry)[:-1])
    is_mirror = _MIRROR_WORDS.search(prefix) is not None or not source.isdisjoint(re.split(r"[./_-]", prefix))
    return prefix != actual.repository and is_mirror


def difference(intended: str, found: str) -> str | None:
    """How a near miss differs; None if the two are unrelated."""
    wanted, actual = parse_image(intended), parse_image(found)
    if wanted.base_name != actual.base_name:
        return None
    if wanted.digest:
        return "another digest" if actual.digest else "no digest"
    if wanted.tag != actual.tag:
        return "another tag"
    return "another registry" if wanted.registry != actual.registry else "another repository"
