"""`apply` with Jobs, sets and a source."""

from tests.harness.commands import as_yaml, core, invoke
from tests.harness.waiting import eventually


def job(ns, image, name="migrate"):
    pod = {"restartPolicy": "Never", "containers": [{"name": "app", "image": ns.image(image)}]}
    return core("Job", name, apiVersion="batch/v1", spec={"backoffLimit": 0, "template": {"spec": pod}})


def test_a_failed_job_fails_the_release_whether_or_not_it_is_waited_for(operator, ns, relobs):
    release = [job(ns, "crash"), ns.manifest(replicas=1)]
    result = relobs.apply(release, "--wait-for-jobs", "-o", "json", code=14).json
    assert [(each["target"]["kind"], each["phase"]) for each in result["records"]] == [
        ("Job", "Failed"),
        ("Deployment", "Succeeded"),
    ]
    assert result["sets"][0]["phase"] == "Failed"

    for flags in ((), ("--wait",)):
        rerun = relobs.apply(release, *flags, code=14)
        assert "Job/migrate has failed" in rerun.out + rerun.err
    eventually(lambda: [each["status"].get("phase") for each in ns.items("ReleaseSet")] == ["Failed"] * 3)


def test_a_job_that_is_not_waited_for_is_named_and_gets_no_record(operator, ns, relobs):
    result = relobs.apply([job(ns, "nopull"), ns.manifest(replicas=1)], "--wait")
    assert "Job/migrate is not waited for; --wait-for-jobs" in result.err
    assert [record["spec"]["target"]["kind"] for record in ns.records()] == ["Deployment"]
    assert "--wait-for-jobs" in relobs.apply(job(ns, "blue", "alone"), "--wait", code=1).err


def test_each_namespace_gets_a_set_under_one_name_and_all_say_where_they_came_from(operator, cluster, ns):
    with cluster.namespace() as other:
        text = as_yaml([ns.manifest(replicas=1), other.manifest(replicas=1)])
        flags = ("--kubeconfig", cluster.kubeconfig, "-f", "-", "--owner", "team", "--wait", "-o", "json")
        variables = {"GITHUB_ACTIONS": None, "GITLAB_CI": "true", "CI_COMMIT_SHA": "abc123", "GITLAB_USER_LOGIN": "dev"}
        variables |= {"CI_PROJECT_URL": None, "CI_PIPELINE_URL": None}
        result = invoke("apply", *flags, "--source-url", "https://a:b@ci.example/7", input=text, env=variables).json

        (name,) = {each["name"] for each in result["sets"]}
        source = {"commit": "abc123", "url": "https://ci.example/7", "actor": "dev", "tool": "relobs apply"}
        for place in (ns, other):
            (record,), stored = place.records(), place.get("ReleaseSet", name)
            assert record["metadata"]["labels"] == {"relobs.dev/created-by": "apply", "relobs.dev/set": name}
            assert stored["spec"]["members"] == [{key: record["metadata"][key] for key in ("name", "uid")}]
            assert (stored["status"]["phase"], stored["spec"]["source"], record["spec"]["source"]) == (
                "Succeeded",
                source,
                source,
            )


def test_without_the_right_to_make_a_set_the_records_decide(operator, ns, relobs):
    rights = ("relobs.dev", "releaseobservations", "get list watch create"), ("apps", "deployments", "get create patch")
    result = relobs.as_account("pipeline", *rights).apply(ns.manifest(replicas=1), "--wait", "-o", "json")
    assert (result.json["sets"], result.record["phase"]) == ([], "Succeeded")
    assert ns.get_record(result.record["name"])["spec"]["source"]["tool"] == "relobs apply"


def test_with_nothing_installed_it_gives_the_verdict_and_stores_nothing(no_operator, ns, relobs):
    result = relobs.apply(ns.manifest(replicas=1), "--wait", "--local", "-o", "json")
    assert (result.record["phase"], result.json["sets"]) == ("Succeeded", [])
    assert "ImagePull" in relobs.apply(ns.manifest(image="nopull"), "--wait", "--local", "--stall", "2s", code=3).out
    relobs.apply(ns.manifest(container={"imagePullPolicy": "Often"}), "--wait", "--local", code=10)
    assert (ns.records(), ns.items("ReleaseSet")) == ([], [])
