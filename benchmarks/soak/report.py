"""A soak's figures, as Markdown."""

import math
import os
import platform
from collections import Counter

from tests.harness.chaos.oracle import cases_of

_MEMORY_ROWS = 8


def print_report(soak, options, version):
    history, cases = soak.history, cases_of(soak.history, soak.meanings)
    attempts = [attempt for workload in history.workloads.values() for attempt in workload.attempts]
    observed = [attempt for attempt in attempts if attempt.workload.namespace in soak.observed_namespaces]
    kept = [attempt for attempt in observed if attempt.workload.deleted == math.inf]
    recorded = {attempt for case in cases if case.automatic for attempt in (case.meant, case.bound)}
    machine = f"{os.cpu_count()} cores ({platform.machine()}), load {os.getloadavg()[1]:.1f}"
    print(f"\nSeed {options.seed}, Kubernetes {version}, Python {platform.python_version()}, {machine}\n")
    _table(
        ("Measure", "Result"),
        [
            ("Duration", f"{soak.seconds:.0f} s"),
            ("Attempts", _counts(attempt.workload.kind for attempt in attempts)),
            ("Attempts whose Pods were all ready", f"{sum(bool(attempt.completions) for attempt in attempts):,}"),
            ("Writes in the oracle's log", f"{history.events:,}"),
            ("Records", _counts(map(_style, cases))),
            ("Last phases", _counts(case.record.status.get("phase", "none") for case in cases)),
            ("Observed attempts with an automatic record", _share(recorded, observed)),
            ("The same, of workloads that were not deleted", _share(recorded, kept)),
            ("Weather", _counts(soak.weather.elements())),
            ("Faults", _counts(soak.faults.elements())),
            (
                "Longest wait for readiness after a fault",
                "{:.0f} s ({})".format(*max(soak.recoveries, default=(0, "none"))),
            ),
            ("Violations", _counts(violation.kind for violation in soak.violations)),
        ],
    )
    last_run = [sample for sample in soak.samples if sample.pid == soak.samples[-1].pid][5:] or soak.samples[-1:]
    shown = dict.fromkeys(last_run[(len(last_run) - 1) * row // (_MEMORY_ROWS - 1)] for row in range(_MEMORY_ROWS))
    print(f"The operator's memory since its last start (the peak of all its runs was {_peak(soak):.0f} MiB):\n")
    rows = [(f"{sample.seconds:.0f}", f"{sample.attempts:,}", f"{sample.mebibytes:.1f}") for sample in shown]
    _table(("Seconds", "Attempts", "Resident MiB"), rows)
    for violation in soak.violations:
        print(violation)


def _style(case):
    if case.automatic:
        return "automatic"
    return "pinned" if "generation" in case.intent else "images only" if "images" in case.intent else "release id"


def _share(recorded, attempts):
    return f"{len(recorded & set(attempts)):,} of {len(attempts):,}"


def _peak(soak):
    return max(sample.mebibytes for sample in soak.samples)


def _counts(names):
    counts = Counter(names)
    parts = ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
    return f"{counts.total():,} ({parts})" if counts else "0"


def _table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(cells)} |")
    print()
