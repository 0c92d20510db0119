"""The text of `relobs history`."""

import pytest

from release_observer.api.status import Change
from release_observer.cli.views.history import HistoryPage, history_lines
from release_observer.history.figures import figures_of
from release_observer.history.releases import last_good, releases_of
from release_observer.history.wording import change_in_brief, short_image
from tests.harness.commands import invoke
from tests.harness.made_records import at, made_record

REPOSITORY = "123456789012.dkr.ecr.eu-central-1.amazonaws.com/payments/invoice-api"
SHA = "3f9c2ab1" * 5


def release(name, phase, revision, image, status=None, **more):
    binding = {"images": [{"container": "app", "image": image}]}
    return made_record(
        name, phase, revision, start=revision * 60, status={"binding": binding, **(status or {})}, **more
    )


def text_of(*records, wide=False):
    releases, now = releases_of(records), at(300)
    marks = {"current": releases[-1], "last_good": last_good(releases), "figures": figures_of([releases], until=now)}
    page = HistoryPage(
        namespace="shop", target=records[0].spec.target, now=now, releases=releases[::-1], omitted=0, **marks
    )
    return [text.plain.rstrip() for text in history_lines(page, wide=wide)]


def test_the_whole_history():
    change = {
        "fields": [{"path": "spec.containers[app].image", "from": f"{REPOSITORY}:1.4", "to": f"{REPOSITORY}:1.5"}]
    }
    source = {"source": {"commit": SHA, "actor": "alice", "tool": "helm"}}
    assert text_of(
        release("invoice-api-3fa9c1-2", "Succeeded", 2, f"{REPOSITORY}:1.4"),
        release("invoice-api-x7k2qd", "Succeeded", 3, f"{REPOSITORY}:1.5", {"change": change}, spec=source),
        release("invoice-api-3fa9c1-4", "Succeeded", 4, f"{REPOSITORY}:1.4", {"change": {"rollbackTo": 2}}, template=2),
    ) == [
        "RECORD                REV  VERDICT    AGE    IMAGE            NOTE",
        "invoice-api-3fa9c1-4  4    Succeeded  1h00m  invoice-api:1.4  current, last good",
        "  back to revision 2",
        "invoice-api-x7k2qd    3    Succeeded  2h00m  invoice-api:1.5  rolled back",
        "  image 1.4 -> 1.5; commit 3f9c2ab by alice with helm",
        "invoice-api-3fa9c1-2  2    Succeeded  3h00m  invoice-api:1.4",
        "",
        "Releases         3 (2 good, 1 failed, 1 of them rolled back)",
        "Frequency        - (less than a day is on record)",
        "Failure rate     33%",
        "Rollout time     1m00s (median)",
        "Time to recover  1h00m (median of 1)",
        "Not counted      1 more, pruned or never recorded",
    ]


@pytest.mark.parametrize("text", ["x", "very-long-" * 6, "界" * 60, "\x1b[2J[bold]\n::error::forged"])
def test_any_history_fits_80_columns_and_stays_text(text):
    blocker = {"kind": "ImagePull", "name": text, "message": "x", "active": True}
    status = {
        "blockers": [blocker | {"firstSeenTime": at(1), "lastSeenTime": at(1)}],
        "change": {"fields": [{"path": text, "from": text, "to": "b"}] * 3, "manager": text},
    }
    records = [
        release("a" * 200 + "-9", "Succeeded", 1, f"{REPOSITORY}:v2026.12.01-{SHA}@sha256:{SHA}"),
        release("b", "PauseExpired", 2, text, status, spec={"source": {"actor": text, "commit": text}}),
    ]
    narrow, wide = text_of(*records), text_of(*records, wide=True)
    assert max(len(row) + row.count("界") for row in narrow) <= 80
    assert any("aa-9  1    Succeeded" in row for row in narrow)
    assert records[0].metadata.name in wide[2]
    assert "".join(narrow + wide).isprintable()


@pytest.mark.parametrize(
    ("image", "short"),
    [
        ("localhost:5000/web", "web"),
        (f"{REPOSITORY}:{SHA}", "invoice-api:3f9c2ab"),
        (f"{REPOSITORY}@sha256:{SHA}", "invoice-api@3f9c2ab"),
        (f"{REPOSITORY}:1.5@sha256:{SHA}", "invoice-api:1.5"),
    ],
)
def test_a_short_image_keeps_what_tells_releases_apart(image, short):
    assert short_image(image) == short


@pytest.mark.parametrize(
    ("fields", "brief"),
    [
        ([("spec.containers[a].image", "old/web:1", "new/web:1")], "image old/web:1 -> new/web:1"),
        ([("spec.containers[a].env[MODE].value", "(hidden)", "(hidden)")], "env[MODE].value"),
        (
            [("spec.nodeName", None, "n"), ("spec.hostname", "h", None), ("x", "1", "2")],
            "nodeName added, hostname removed, +1 more",
        ),
    ],
)
def test_a_change_in_brief(fields, brief):
    entries = [dict(zip(("path", "from", "to"), field, strict=True)) for field in fields]
    assert change_in_brief(Change.model_validate({"fields": entries})) == brief


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--at noon", "neither a time"),
        ("--at 2020-01-01T03:00", "no time zone"),
        ("--at 2999-01-01T03:00Z", "and now"),
        ("--at 2h --since 1d", "cannot be combined"),
    ],
)
def test_a_time_that_cannot_be_used_is_refused(flags, message):
    assert message in invoke("history", "deployment/web", *flags.split(), code=2).err
