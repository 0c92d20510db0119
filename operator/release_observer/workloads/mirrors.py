"""Images as a user names them, before admission has had its say."""

from release_observer.workloads.images import is_same_artifact, parse_image


def is_or_mirrors(meant: str, found: str) -> bool:
    """Whether it is that image, perhaps with a mirror's prefix or a digest. A digest alone shows no tag."""
    return is_same_artifact(meant, found) and bool(parse_image(meant).digest or parse_image(found).tag)
