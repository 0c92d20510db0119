"""Run the same releases past kubectl, Helm and relobs, and print who was right, wrong or unable to tell."""

import os
import platform
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import click

from benchmarks.compare import configuration, objects, scripts, workloads  # noqa: F401  They add their cases.
from benchmarks.compare.cases import CASES, TABLES
from benchmarks.compare.trial import TIMEOUT_SECONDS, TOOLS, Trial
from tests.harness.cluster import simulated_cluster
from tests.harness.objects import define

GRADES = ("right", "wrong", "cannot tell")


def run_trial(case, tool, cluster, operator):
    with cluster.namespace() as ns, Trial(tool, ns, operator) as trial:
        trial.prepare(trial.deployment("blue"))
        ns.wait_rolled_out("web")
        case.play(trial)
        result = trial.finish()
    click.echo(f"{grade(result)}: {case.title}: {TOOLS[tool]}", err=True)
    return result


def grade(result):
    return "cannot tell" if result.claim is None else "right" if result.claim == result.served else "wrong"


def cell(case, result):
    word = grade(result)
    names_cause = case.cause and not result.claim and re.search(case.cause, result.output)
    return f"**{word}**" if word == "wrong" else f"{word}, with cause" if names_cause else word


def table(heading, results):
    cases = list(dict.fromkeys(case for case, _ in results if case.table == heading))
    tools = [tool for tool in TOOLS if any(tried == tool for _, tried in results)]
    rows = [[heading, "Served", *map(TOOLS.get, tools)], ["---"] * (2 + len(tools))]
    for case in cases:
        served = {"yes" if results[case, tool].served else "no" for tool in tools}
        rows.append([case.title, " or ".join(sorted(served)), *(cell(case, results[case, tool]) for tool in tools)])
    return markdown(rows) if cases else ""


def totals(results):
    counts = Counter((tool, grade(result)) for (_, tool), result in results.items())
    rows = [[f"Of {len({case for case, _ in results})} cases", *TOOLS.values()], ["---"] * (1 + len(TOOLS))]
    return markdown(rows + [[word.capitalize(), *(str(counts[tool, word]) for tool in TOOLS)] for word in GRADES])


def markdown(rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


@click.command(help=__doc__)
@click.option("--only", default="", help="Run only the cases whose title or table matches this pattern.")
@click.option("--tool", "tools", type=click.Choice(TOOLS), multiple=True, help="Run only this tool. May be repeated.")
@click.option("--jobs", type=click.IntRange(1), default=10, show_default=True, help="Trials to run at once.")
@click.option("--verbose", is_flag=True, help="Also print each tool's exit code and output.")
def main(only, tools, jobs, verbose):
    cases = [case for case in CASES if re.search(only, f"{case.table}: {case.title}", re.IGNORECASE)]
    chosen = [(case, tool) for case in cases for tool in tools or TOOLS]
    if not chosen:
        raise click.UsageError(f"No case of those tools has {only!r} in its title.")
    started = time.monotonic()
    with (
        simulated_cluster() as cluster,
        simulated_cluster(crd=False) as bare,
        cluster.new_operator() as operator,
        ThreadPoolExecutor(jobs) as pool,
    ):

        def run(pair):
            place = (bare, None) if pair[1] == "local" else (cluster, operator)
            try:
                return run_trial(*pair, *place)
            except (AssertionError, RuntimeError) as error:
                # A race in the controller can keep a case from being staged, which says nothing about the tool.
                click.echo(f"not staged: {pair[0].title}: {TOOLS[pair[1]]}: {error}", err=True)
                return None

        define(cluster, "Database", viewable=True)
        define(bare, "Database")
        helm = cluster.helm("version", "--template={{.Version}}").stdout
        together = [pair for pair in chosen if not pair[0].alone]
        results = dict(zip(together, pool.map(run, together), strict=True))
        again = [pair for pair in together if results[pair] is None]
        results |= zip(again, pool.map(run, again), strict=True)
        results |= {pair: run(pair) or run(pair) for pair in chosen if pair[0].alone}
    unstaged = {case for (case, _), result in results.items() if result is None}
    results = {pair: result for pair, result in results.items() if pair[0] not in unstaged}
    for (case, tool), result in results.items() if verbose else ():
        click.echo(f"\n{case.title}: {TOOLS[tool]}: exit {result.exit_code}")
        click.echo("".join(f"    {line}\n" for line in result.output.splitlines()), nl=False)
    for heading in TABLES:
        click.echo(f"\n{table(heading, results)}")
    click.echo(totals(results))
    click.echo(
        f"Kubernetes {cluster.plane.version}, Helm {helm}, client timeout {TIMEOUT_SECONDS} s; "
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores; {time.monotonic() - started:.0f} s"
    )
    if unstaged:
        raise click.ClickException(f"left out, since they could not be staged: {[case.title for case in unstaged]}")
    if any(grade(result) == "wrong" for (_, tool), result in results.items() if tool in ("relobs", "local")):
        raise click.ClickException("relobs was wrong")


if __name__ == "__main__":
    main()
