import pytest

from release_observer.api.spec import Source
from release_observer.client.release.source import source_of

SYSTEMS = {
    "GITHUB_ACTIONS=true GITHUB_SHA=abc GITHUB_SERVER_URL=https://git.example GITHUB_REPOSITORY=a/b"
    " GITHUB_RUN_ID=7 GITHUB_ACTOR=dev": "https://git.example/a/b/actions/runs/7",
    "GITLAB_CI=true CI_COMMIT_SHA=abc CI_PROJECT_URL=https://git.example/a/b CI_PIPELINE_URL=https://ci.example/7"
    " GITLAB_USER_LOGIN=dev": "https://ci.example/7",
    "JENKINS_URL=https://ci.example GIT_COMMIT=abc GIT_URL=https://git.example/a/b BUILD_URL=https://ci.example/7"
    " BUILD_USER_ID=dev": "https://ci.example/7",
    "BUILDKITE=true BUILDKITE_COMMIT=abc BUILDKITE_REPO=https://git.example/a/b"
    " BUILDKITE_BUILD_URL=https://ci.example/7 BUILDKITE_BUILD_CREATOR=dev": "https://ci.example/7",
    "CIRCLECI=true CIRCLE_SHA1=abc CIRCLE_REPOSITORY_URL=https://git.example/a/b"
    " CIRCLE_BUILD_URL=https://ci.example/7 CIRCLE_USERNAME=dev": "https://ci.example/7",
}


def source(variables, flags=None):
    return source_of(flags, dict(pair.split("=", 1) for pair in variables.split()), tool="helm")


@pytest.mark.parametrize("variables", SYSTEMS, ids=lambda variables: variables.partition("=")[0])
def test_each_ci_system_is_read_and_flags_outrank_it(variables):
    found = Source(commit="abc", repository="https://git.example/a/b", url=SYSTEMS[variables], actor="dev", tool="helm")
    assert source(variables) == found
    flags = {"commit": "def", "url": "https://change.example/1"}
    assert source(variables, Source(**flags)) == found.model_copy(update=flags)


@pytest.mark.parametrize(
    "variables",
    ["", "GIT_COMMIT=abc", "GITHUB_ACTIONS=true GITHUB_SHA= GITHUB_RUN_ID=7", "BUILDKITE=1 BUILDKITE_COMMIT=HEAD"],
)
def test_what_is_not_known_is_left_out(variables):
    assert source(variables) == Source(tool="helm")


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("https://bot:hunter2@git.example/a.git", "https://git.example/a.git"),
        ("https://hunter2@git.example/a.git?key=hunter2", "https://git.example/a.git"),
        ("https://git.example/a#key=hunter2", "https://git.example/a"),
        ("https://bot:hun@ter2@git.example/a", "https://git.example/a"),
        ("https://bot:hunter/2@git.example/a", None),
        ("https://bot:12/hunter@git.example/a", None),
        ("https://hunter/2@git.example/a", None),
        ("ssh://git@git.example:2222/a.git", "ssh://git.example:2222/a.git"),
        ("git@git.example:a/b.git", "git.example:a/b.git"),
    ],
)
def test_no_credential_of_an_address_is_kept(given, kept):
    found = source(f"JENKINS_URL=x GIT_URL={given}", Source(url=given))
    assert (found.repository, found.url) == (kept, kept)


def test_github_names_the_commit_that_was_built_and_who_reran_it(tmp_path):
    (tmp_path / "event").write_text('{"workflow_run": {"head_sha": "built"}}')
    usual = "GITHUB_ACTIONS=true GITHUB_SHA=main GITHUB_ACTOR=first GITHUB_EVENT_NAME=workflow_run"
    found = source(f"{usual} GITHUB_EVENT_PATH={tmp_path}/event GITHUB_TRIGGERING_ACTOR=second")
    assert (found.commit, found.actor) == ("built", "second")
    assert source(usual).commit is None
