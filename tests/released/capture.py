"""Freeze what this checkout offers, by running it on a real control plane:

python -m tests.released.capture

It writes a new folder beside this file, named after the package's version.
"""

import json
import shutil
import sys

from release_observer import __version__
from tests.harness.cluster import ROOT, simulated_cluster
from tests.released import answers, interfaces, stored
from tests.released.releases import HERE, Release


def capture(release):
    heard = answers.Answers()
    observed = {"labels": {"relobs.dev/observe": "true"}, "annotations": {"relobs.dev/owner": "platform"}}
    with simulated_cluster(nodes=1) as cluster, cluster.namespace(stored.NAMESPACE, **observed) as ns:
        with cluster.new_operator() as operator:
            stored.fill(ns)
            with cluster.namespace() as empty:
                heard.release(empty)
            stored.wait_quiet(ns)
            served = {"routes": answers.routes(operator), "metrics": answers.metrics(operator)}
        objects = stored.save(ns)
        heard.read_stored(ns)

    shutil.copytree(ROOT / "crds", release.folder / "crds")
    lines = (json.dumps(body, separators=(",", ":")) + "\n" for body in objects)
    (release.folder / "objects.jsonl").write_text("".join(lines))
    for name, content in {
        "commands": interfaces.commands(),
        "alerts": interfaces.alerts(),
        "chart-values": interfaces.chart_values(),
        "entry-points": interfaces.entry_points(),
        "python": interfaces.python_names(),
        "exit-codes": heard.exit_codes,
        "json-fields": heard.fields,
        **served,
    }.items():
        release.write(name, content)


if __name__ == "__main__":
    if (folder := HERE / __version__).exists():
        sys.exit(f"{folder} exists: version {__version__} is frozen already")
    capture(Release(folder))
    print(f"wrote {folder}")
