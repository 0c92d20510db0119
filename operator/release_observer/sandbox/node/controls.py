"""The labels, annotations and words in image tags that steer the simulated nodes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

_PREFIX = "sandbox.relobs.dev/"

# On a Node.
SIMULATED_LABEL = _PREFIX + "simulated"
DEAD = _PREFIX + "dead"
SKEW = _PREFIX + "skew"
# On a Namespace: comma-separated patterns of image tags or Pod names.
HEAL = _PREFIX + "heal"
HOLD = _PREFIX + "hold"
LINGER = _PREFIX + "linger"
# On a Namespace: the nodes copy the first to the second, which shows that they have read the others.
SERIAL = _PREFIX + "serial"
SEEN = _PREFIX + "seen"
# On a Pod: words that replace those of its containers' tags, and CONTAINER=COUNT to restart one up to that count.
BEHAVE = _PREFIX + "behave"
RESTART = _PREFIX + "restart"

_DEFAULT_SECONDS = 3


@dataclass(frozen=True, slots=True)
class Behaviour:
    """What one container is told to do."""

    words: frozenset[str] = frozenset()
    held: bool = False
    restarts: int = 0

    @property
    def slow_seconds(self) -> int:
        return self.seconds("slow")

    def seconds(self, prefix: str) -> int:
        """The number in a word such as slow20, stop5 or after60, or 0 without that word."""
        for word in self.words:
            if match := re.fullmatch(prefix + r"([0-9]{0,6})", word):
                return int(match[1] or _DEFAULT_SECONDS)
        return 0


@dataclass(frozen=True, slots=True)
class Controls:
    """What one namespace's annotations ask for."""

    heal: tuple[str, ...] = ()
    hold: tuple[str, ...] = ()
    linger: tuple[str, ...] = ()

    @classmethod
    def parse(cls, annotations: Mapping[str, str]) -> "Controls":
        return cls(*(tuple(re.findall(r"[^,\s]+", annotations.get(key, ""))) for key in (HEAL, HOLD, LINGER)))

    def behaviour(self, pod: str, annotations: Mapping[str, str], container: str, image: str) -> Behaviour:
        tag = tag_of(image)
        words = "" if _matches(self.heal, pod, tag) else annotations.get(BEHAVE, tag)
        restarts = dict(re.findall(r"([a-z0-9-]+)=([0-9]{1,6})", annotations.get(RESTART, "")))
        return Behaviour(
            words=frozenset(re.findall(r"[a-z0-9]+", words)),
            held=_matches(self.hold, pod, tag),
            restarts=int(restarts.get(container, 0)),
        )

    def lingers(self, pod: str, images: list[str]) -> bool:
        return _matches(self.linger, pod, *map(tag_of, images))


def tag_of(image: str) -> str:
    return image.partition("@")[0].rpartition("/")[2].partition(":")[2]


def _matches(patterns: tuple[str, ...], *names: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)
