"""Objects that were saved to a file, judged with no cluster."""

from collections.abc import Sequence

from release_observer.documents import Json, dig
from release_observer.readiness.fields import group_of
from release_observer.readiness.judge import judge
from release_observer.readiness.judgement import Judgement
from release_observer.readiness.resources import DEFINITIONS
from release_observer.readiness.scene import Cluster, Scene


class _File(Cluster):
    """What is not in the file may still exist, so it answers only for the definitions that it has."""

    def __init__(self, bodies: Sequence[Json]) -> None:
        super().__init__()
        self._definitions = {
            (str(dig(each, "spec", "group")), str(dig(each, "spec", "names", "kind"))): each
            for each in bodies
            if each["kind"] == DEFINITIONS.kind
        }

    def definition(self, body: Json) -> Json | None:
        return self._definitions.get((group_of(body), body["kind"]))


def judge_saved(bodies: Sequence[Json]) -> list[Judgement]:
    """Each as at the moment of its write, before any wait has run out."""
    scene = Scene(_File(bodies))
    return [judge(body, scene) for body in bodies]
