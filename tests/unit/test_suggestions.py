"""The wording of suggested commands. tests/cluster/cli/test_suggestions.py runs them."""

import shlex

import pytest

from release_observer.api.status import Blocker
from release_observer.suggestions import Flags, Suggestion, hint_of, naming_cluster, split_hint
from tests.harness.made_records import at

PROD = Flags("my prod", "/a/b", "kubectl relobs")
NAMED = "--context 'my prod' --kubeconfig /a/b"
VALUES = dict.fromkeys(("name", "check", "good", "replicas", "pods", "container", "claims", "arguments"), "x")


@pytest.mark.parametrize("suggestion", Suggestion)
def test_every_command_names_its_cluster_and_keeps_each_word_whole(suggestion):
    command = suggestion.command(PROD, "shop", **dict.fromkeys(VALUES, "a b; $(c)"))
    assert NAMED in command
    assert not {"a", "b;", "$(c)"} & set(shlex.split(command))
    assert command.startswith("kubectl ")
    assert ("fill in" in suggestion.purpose) == command.endswith(" ''")


@pytest.mark.parametrize(
    ("stored", "command", "after"),
    [
        ("kubectl logs -n shop job/a.b -c app", f"kubectl logs -n shop {NAMED} job/a.b -c app", ""),
        (
            "kubectl logs -n shop -l controller-revision-hash=db-5f -c app --previous",
            f"kubectl logs -n shop {NAMED} -l controller-revision-hash=db-5f -c app --previous",
            "",
        ),
        ("kubectl describe pvc -n shop a b", f"kubectl describe pvc -n shop {NAMED} a b", ""),
        ("kubectl describe limitrange lists them.", f"kubectl describe limitrange -n shop {NAMED}", "lists them."),
        ("kubectl get constraints lists them.", f"kubectl get constraints {NAMED}", "lists them."),
        ("kubectl delete node n1 To let it pass", f"kubectl delete node n1 {NAMED}", "To let it pass"),
        ("kubectl delete pod -n shop db-1 --wait=false", f"kubectl delete pod -n shop {NAMED} db-1 --wait=false", ""),
        (
            "kubectl annotate -n shop deployment/web --overwrite woken=$(date +%s)",
            f"kubectl annotate -n shop {NAMED} deployment/web --overwrite woken=$(date +%s)",
            "",
        ),
    ],
)
def test_a_hint_as_0_2_0_stored_it_gets_the_cluster(stored, command, after):
    assert split_hint(f"Do this: {stored}", PROD, "shop") == ("Do this:", command, after)


@pytest.mark.parametrize(
    "hint", ["Push it.", "kubectl delete namespace shop", "kubectl delete node --all", "kubectl delete pod -n shop db"]
)
def test_no_other_text_becomes_a_command(hint):
    assert split_hint(hint, PROD, "shop") == (hint, None, "")


@pytest.mark.parametrize(
    ("suggestion", "kept"),
    [(Suggestion.LOGS, True), (Suggestion.DELETE_POD, False), (Suggestion.DELETE_NODE, False)],
)
def test_an_ended_blocker_suggests_no_change(suggestion, kept):
    times = {"first_seen_time": at(0), "last_seen_time": at(1)}
    blocker = Blocker(kind="StalePod", message="m", hint=suggestion.stored("shop", **VALUES), active=False, **times)
    assert (hint_of(blocker, PROD, "shop") is not None) == kept
    assert hint_of(blocker.model_copy(update={"active": True}), PROD, "shop").command


@pytest.mark.parametrize(
    "suggestion", [Suggestion.RESTART, Suggestion.RESTART_ROLLOUT, Suggestion.HISTORY, Suggestion.LIST_RECORDS]
)
def test_a_message_gets_the_cluster_once(suggestion):
    message = naming_cluster(f"restart them with `{suggestion.stored('shop', name='kind/web')}`", PROD, "shop")
    assert message == f"restart them with `{suggestion.command(PROD, 'shop', name='kind/web')}`"
    assert naming_cluster(message, PROD, "shop") == message
