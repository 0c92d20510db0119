"""The rules, routes and dashboard, checked with Prometheus' own tools."""

import json
import re
import subprocess

import pytest
import yaml
from prometheus_client import generate_latest

from release_observer.controller.metrics import Metrics
from release_observer.notify.sender import SenderMetrics
from release_observer.suggestions import Suggestion
from tests.harness.cluster import ROOT
from tests.harness.metrics_source import Cache
from tests.harness.monitoring import MONITORING, dashboard_queries, debian_program, load, shipped_rules

ALERTS = {rule["alert"]: rule for rule in shipped_rules() if "alert" in rule}


def run(program, *arguments, text=""):
    done = subprocess.run([debian_program(program), *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def page():
    return Metrics(Cache()).render().decode()


def test_the_rules_pass_their_own_tests():
    run("promtool", "check", "rules", "--lint-fatal", MONITORING / "rules.yaml")
    run("promtool", "test", "rules", MONITORING / "rules_test.yaml")


def enforced(text, *, scraped):
    """A selector gains the operator's namespace. A scraped series has its own renamed, as without honor_labels."""
    if scraped and "exported_namespace" not in text:
        text = re.sub(r"\bnamespace=", "exported_namespace=", text)
    elif scraped:
        return text
    return re.sub(r"(relobs[_:][\w:]+)(?:\{([^}]*)\})?", r'\1{namespace="release-observer",\2}', text)


def test_the_rules_pass_the_same_tests_under_an_enforced_namespace_label(tmp_path):
    """Rules and series are rewritten as the Prometheus Operator's enforcedNamespaceLabel does it."""
    # As strings, or the values 0x20 would be a number. Through JSON, so that aliases become copies.
    loaded = (yaml.load((MONITORING / name).read_text(), yaml.BaseLoader) for name in ("rules.yaml", "rules_test.yaml"))
    rules, tests = json.loads(json.dumps(list(loaded)))
    for rule in (rule for group in rules["groups"] for rule in group["rules"]):
        rule["expr"] = enforced(rule["expr"], scraped=False)
        rule["labels"] = rule.get("labels", {}) | {"namespace": "release-observer"}
    for test in tests["tests"]:
        for series in test["input_series"]:
            series["series"] = enforced(series["series"], scraped=True)
        for labels in (alert["exp_labels"] for case in test["alert_rule_test"] for alert in case["exp_alerts"]):
            labels |= {"exported_namespace": labels["namespace"]} if "namespace" in labels else {}
            labels["namespace"] = "release-observer"
    for name, content in (("rules.yaml", rules), ("rules_test.yaml", tests)):
        (tmp_path / name).write_text(json.dumps(content))
    run("promtool", "test", "rules", tmp_path / "rules_test.yaml")


def test_every_alert_is_tested_firing_and_silent():
    cases = [case for test in load("rules_test.yaml")["tests"] for case in test["alert_rule_test"]]
    covered = {(case["alertname"], bool(case["exp_alerts"])) for case in cases}
    assert covered == {(name, fires) for name in ALERTS for fires in (True, False)}


@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_has_an_owner_a_cause_and_a_runbook_section(name):
    rule = ALERTS[name]
    assert "owner" in rule["labels"] or "owner)" in rule["expr"] or "relobs:set_phase:failed" in rule["expr"]
    assert rule["annotations"]["cause"]
    assert rule["annotations"]["runbook_url"] == f"docs/alerts.md#{name.lower()}"
    assert f"\n### {name}\n" in (ROOT / "docs/alerts.md").read_text()


@pytest.mark.parametrize(
    ("labels", "receiver"),
    [
        ("owner=billing-release-on-call severity=critical", "billing-pager"),
        ("owner=billing-release-on-call severity=warning", "billing-chat"),
        ("owner=change-management severity=critical", "change-management"),
        ("owner=unassigned severity=critical", "platform"),
        ("owner=release-observer severity=critical", "platform"),
    ],
)
def test_alerts_are_routed_by_owner(labels, receiver):
    config = f"--config.file={MONITORING / 'alertmanager.yaml'}"
    assert run("amtool", "config", "routes", "test", config, *labels.split()).split() == [receiver]


def test_the_metrics_follow_the_naming_conventions(page):
    run("promtool", "check", "metrics", text=page)


def test_rules_and_dashboard_read_only_metrics_that_exist(page):
    expressions = [rule["expr"] for rule in shipped_rules()] + [query for _, query in dashboard_queries()]
    used = {name.removesuffix("_bucket") for name in re.findall(r"relobs_\w+", " ".join(expressions))}
    page += generate_latest(SenderMetrics().registry).decode()
    assert used <= set(re.findall(r"^# TYPE (\w+)", page, re.MULTILINE))


def test_the_manual_lists_exactly_the_exported_metrics(page):
    documented = re.findall(r"^\| `(relobs_\w+)`", (ROOT / "docs/alerts.md").read_text(), re.MULTILINE)
    assert sorted(documented) == sorted(re.findall(r"^# TYPE (relobs_\w+)", page, re.MULTILINE))


def test_every_alert_suggests_its_command_as_the_commands_do():
    cluster = "{{- with or $externalLabels.context $externalLabels.cluster }} --context {{ . }}{{ end }}"
    namespace = "{{ or $labels.exported_namespace $labels.namespace }}"
    explain = Suggestion.EXPLAIN.template.format(name="{{ $labels.name }}", where=f" -n {namespace} {cluster}")
    texts = [text for rule in ALERTS.values() for text in rule["annotations"].values()]
    commands = [found[0] for text in texts if (found := re.search(r"\b(?:relobs|kubectl) .*", text))]
    assert {command.replace("releaseset/", "") for command in commands} == {explain}
