"""Images and templates, compared by what they mean."""

import hashlib

import pytest

from release_observer.workloads.images import difference, is_intended, is_same_artifact
from release_observer.workloads.templates import project_template, template_digest

ONE, TWO = (f"sha256:{digit * 64}" for digit in "12")


@pytest.mark.parametrize(
    ("intended", "found", "in_template", "in_pod", "differs_by"),
    [
        ("nginx:1", "docker.io/library/nginx:1", True, True, None),
        ("index.docker.io/team/app", "team/app:latest", True, True, None),
        ("localhost:5000/app", "localhost:5000/app:latest", True, True, None),
        ("app:1", f"app:1@{ONE}", True, True, None),
        (f"a.example/app:1@{ONE}", f"b.example/other@{ONE}", True, True, None),
        ("a.example/app:1", "mirror.example/a/app:1", False, True, "another registry"),
        ("a.example/team/app:1", "a.example/other/app:1", False, False, "another repository"),
        ("app:1", "app:2", False, False, "another tag"),
        ("app", f"app@{ONE}", False, True, "another tag"),
        ("a.example/team/app:1", f"mirror.example/team/app@{ONE}", False, True, "another tag"),
        ("a.example/team/app:1", f"a.example/other/app@{ONE}", False, False, "another tag"),
        ("app:1", f"app:2@{ONE}", False, False, "another tag"),
        ("app:1", "other.example/another-team/app:1", False, False, "another registry"),
        ("registry.example/app:1", "other.example/another-team/app:1", False, False, "another registry"),
        ("registry.example/app:1", "mirror.example/app:1", False, True, "another registry"),
        ("registry.example/app:1", "other.example/registry.example/app:1", False, True, "another registry"),
        ("registry.k8s.io/pause:3", "123.dkr.ecr.example/k8s/pause:3", False, True, "another registry"),
        ("nginx:1", "harbor.example/any/library/nginx:1", False, True, "another registry"),
        ("nginx:1", "harbor.example/dockerhub/nginx:1", False, True, "another registry"),
        ("a.example/team/app:1", "b.example/any/team/app:1", False, True, "another registry"),
        ("a.example/team/app:1", "b.example/myteam/app:1", False, False, "another registry"),
        (f"app:1@{ONE}", f"app:1@{TWO}", False, False, "another digest"),
        (f"app:1@{ONE}", "app:1", False, False, "no digest"),
        ("app:1", "worker:1", False, False, None),
    ],
)
def test_images(intended, found, in_template, in_pod, differs_by):
    assert (is_intended(intended, found), is_same_artifact(intended, found)) == (in_template, in_pod)
    assert in_template or difference(intended, found) == differs_by


@pytest.mark.parametrize(
    ("template", "canonical"),
    [
        ({"b": [1, True], "a": "é\n"}, '{"a":"é\\n","b":[1,true]}'),
        ({"seconds": 2**63 - 1}, '{"seconds":9223372036854776000}'),
    ],
)
def test_the_digest_is_that_of_rfc_8785(template, canonical):
    assert template_digest(template) == "sha256:" + hashlib.sha256(canonical.encode()).hexdigest()


def with_container(metadata=None, **container):
    return project_template({"metadata": metadata or {}, "spec": {"containers": [{"name": "app", **container}]}})


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({"resources": {"limits": {"memory": "1Ki"}}}, {"resources": {"limits": {"memory": "1024"}}}, True),
        ({"resources": {"limits": {"memory": "1Ki"}}}, {"resources": {"limits": {"memory": "1k"}}}, False),
        ({"metadata": {"creationTimestamp": None}}, {}, True),
        ({"env": [{"name": "A", "value": "1Ki"}]}, {"env": [{"name": "A", "value": "1024"}]}, False),
        ({"fieldOfTheFuture": 1}, {"fieldOfTheFuture": 2}, False),
    ],
)
def test_templates_are_the_same_when_the_controllers_think_so(one, other, same):
    assert with_container(**one).same_as(with_container(**other)) == same
