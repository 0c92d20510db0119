"""The commit or the image that a user asks about."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from release_observer.workloads.mirrors import is_or_mirrors

SHORTEST_HASH = 7
_HASH = re.compile(rf"[0-9a-f]{{{SHORTEST_HASH},64}}")


@dataclass(frozen=True)
class Sought:
    """One of the two is set."""

    commit: str | None = None
    image: str | None = None

    def __str__(self) -> str:
        return f"commit {self.commit}" if self.commit else f"image {self.image}"

    def is_commit(self, *claims: str | None) -> bool:
        """Either may be abbreviated. What is no hash, such as a tag, must be equal."""
        return any(claim and self.commit and _is_same(self.commit.lower(), claim.lower()) for claim in claims)

    def is_image(self, images: Iterable[str]) -> bool:
        return any(self.image and is_or_mirrors(self.image, image) for image in images)


def _is_same(one: str, other: str) -> bool:
    hashes = _HASH.fullmatch(one) and _HASH.fullmatch(other)
    return one.startswith(other) or other.startswith(one) if hashes else one == other
