"""Where a release came from and who shipped it: `spec.source`."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from release_observer.api.spec import Source
from release_observer.documents import dig
from release_observer.text import clean


class _Variables(NamedTuple):
    """The environment variables of one CI system. A link is a format string over them."""

    marker: str
    commit: str
    repository: str
    url: str
    actor: str


_GITHUB_REPOSITORY = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}"
_CI_SYSTEMS = (
    _Variables(
        "GITHUB_ACTIONS",
        "{GITHUB_SHA}",
        _GITHUB_REPOSITORY,
        _GITHUB_REPOSITORY + "/actions/runs/{GITHUB_RUN_ID}",
        "{GITHUB_ACTOR}",
    ),
    _Variables("GITLAB_CI", "{CI_COMMIT_SHA}", "{CI_PROJECT_URL}", "{CI_PIPELINE_URL}", "{GITLAB_USER_LOGIN}"),
    _Variables(
        "BUILDKITE", "{BUILDKITE_COMMIT}", "{BUILDKITE_REPO}", "{BUILDKITE_BUILD_URL}", "{BUILDKITE_BUILD_CREATOR}"
    ),
    _Variables("CIRCLECI", "{CIRCLE_SHA1}", "{CIRCLE_REPOSITORY_URL}", "{CIRCLE_BUILD_URL}", "{CIRCLE_USERNAME}"),
    _Variables("JENKINS_URL", "{GIT_COMMIT}", "{GIT_URL}", "{BUILD_URL}", "{BUILD_USER_ID}"),
)


def source_of(
    flags: Source | None, environment: Mapping[str, str], *, tool: str, ships_checkout: bool = True
) -> Source:
    """Flags outrank the CI system's variables. A rollback does not ship the commit that its pipeline checked out."""
    flags = flags or Source()
    given = {name: value for name, value in environment.items() if value.strip()}
    given |= _github_corrections(given)
    system = next((system for system in _CI_SYSTEMS if system.marker in given), _Variables("", "", "", "", ""))

    def read(template: str) -> str:
        try:
            return template.format_map(given)
        except KeyError:
            return ""

    # Buildkite leaves the commit of a build that was started by hand unresolved.
    built = "" if read(system.commit) == "HEAD" or not ships_checkout else read(system.commit)
    return Source(
        commit=clean(flags.commit or built, 253) or None,
        repository=clean(_without_credentials(read(system.repository)), 512) or None,
        url=clean(_without_credentials(flags.url or read(system.url)), 1024) or None,
        actor=clean(read(system.actor), 253) or None,
        tool=clean(tool, 253) or None,
    )


def _github_corrections(given: Mapping[str, str]) -> dict[str, str]:
    """GitHub's usual variables name the first run's actor and, after another workflow, the default branch's commit."""
    corrected = {"GITHUB_ACTOR": given["GITHUB_TRIGGERING_ACTOR"]} if "GITHUB_TRIGGERING_ACTOR" in given else {}
    if given.get("GITHUB_EVENT_NAME") == "workflow_run":
        corrected["GITHUB_SHA"] = ""
        with suppress(OSError, ValueError):
            event = orjson.loads(Path(given.get("GITHUB_EVENT_PATH", "")).read_bytes())
            corrected["GITHUB_SHA"] = str(dig(event, "workflow_run", "head_sha") or "")
    return corrected


def _without_credentials(address: str) -> str:
    """Without user, password, query and fragment."""
    scheme, separator, rest = re.split("[?#]", address.strip())[0].rpartition("://")
    login, _, place = rest.rpartition("@")
    # A login with /, ? or # in it cannot be told from a path, so such an address is dropped.
    ambiguous = "/" in login or (not login and "@" in address)
    return "" if ambiguous else scheme + separator + place
