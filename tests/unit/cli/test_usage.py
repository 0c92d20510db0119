"""Help, wrong usage, completion, and the reference in docs/commands.md."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from release_observer import __version__
from release_observer.api.phases import EXIT_CODES
from release_observer.api.spec import Target
from release_observer.cli import main
from release_observer.cli.arguments import subcommand_first
from release_observer.cli.completion import complete_for_kubectl
from release_observer.cli.parameters import Duration
from release_observer.client.session.lookup import SetName
from tests.harness.commands import invoke

REFERENCE = Path(__file__).parents[3] / "docs" / "commands.md"
CLUSTER_COMMANDS = [name for name in main.SUMMARIES if name not in main.SECTIONS["Run and try"]]


def test_help_loads_no_heavy_library():
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import release_observer.__main__"
    done = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True, check=True)
    assert "rollback" in done.stdout
    assert not {"aiohttp", "asyncio", "kopf", "kubernetes", "pydantic", "rich", "yaml"} & set(done.stdout.split())


def test_version():
    assert invoke("--version").out == f"relobs {__version__}\n"


@pytest.mark.parametrize("name", CLUSTER_COMMANDS)
def test_each_command_takes_kubectls_flags_and_is_documented_whole(name):
    command = main.relobs.get_command(None, name)
    flags = {flag for parameter in command.params if isinstance(parameter, click.Option) for flag in parameter.opts}
    assert flags >= {"-n", "--context", "--kubeconfig", "--listen" if name == "board" else "-o"}
    assert invoke(name, "--help").out.startswith("Usage:")
    link = re.search(rf"\[`{name}`\]\(([a-z-]+\.md)?", REFERENCE.read_text())
    reference = REFERENCE.read_text() + (REFERENCE.parent / (link[1] or REFERENCE.name)).read_text()
    assert [flag for flag in flags if not re.search(rf"[` \[]{flag}[`\]\[ =]", reference)] == []


def test_the_reference_has_every_exit_code():
    rows = REFERENCE.read_text()
    assert [phase for phase, code in EXIT_CODES.items() if f"| {code} | `{phase}`" not in rows] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("wiat a", "No such command"),
        ("wait deploy/web", "relobs history deploy/web"),
        ("wait ../a", "is not a name"),
        ("wait ''", "is not a name"),
        ("wait a -n ''", "is not a name"),
        ("wait a --timeout 5mm", "not a duration"),
        ("wait a --timeout 99999999d", "not between"),
        ("apply -f a --owner ' '", "one line"),
        ("apply -f a --owner 'a\nb'", "one line"),
        ("apply -f a --owner a --timeout 1m", "--record-timeout"),
        ("apply -f a --owner a --check 'smoke test'", "1 to 63"),
        ("apply -f a --owner a " + " ".join(f"--check c{n}" for n in range(17)), "at most 16"),
        ("observe web --owner a", "deployment/NAME"),
        ("observe deploy/web --owner a --image app=", "CONTAINER=IMAGE"),
        ("observe deploy/web --owner a --image App=a:1", "--image: container"),
        ("observe deploy/web --owner a --annotation a=1 --annotation a=2", "two values"),
        ("history cronjob/web", "deployment/NAME"),
        ("wait deploy/web", "relobs observe deploy/web"),
        ("decide relset/a repair --reason r", "is a set"),
        ("explain a --local", "takes a workload"),
        ("observe --owner a", "Pass either"),
        ("observe deploy/web -l a=b --owner a", "Pass either"),
        ("observe -l '' --owner a", "a label selector"),
        ("apply -f a --owner --wait", "Is a variable unset?"),
        ("apply -f a --owner -ojson", "Is a variable unset?"),
        ("apply -f a --owner --dry-run=server", "Is a variable unset?"),
        ("apply -f --owner a", "Is a variable unset?"),
        ("run --owner -- helm upgrade", "Is a variable unset?"),
        ("-n --context=a wait b", "Is a variable unset?"),
        ("apply -f a --owner a --dry-run=server", "relobs preflight"),
        ("apply -k dir --owner a", "kubectl apply -k"),
        ("apply -f a --owner a --prune", "relobs run"),
        ("apply -f a --owner a --server-side", "relobs run"),
        ("apply -f a --owner a --fail-fast", "need --wait"),
        ("apply -f a --owner a --wait=false --stable", "need --wait"),
        ("apply -f a --owner a --wait --stable --watch-for 0", "turns off"),
        ("apply -f a --owner a --max-unreachable 120%", "percentage"),
        ("apply -f a --owner a --source-url javascript:alert", "a whole URL"),
        ("decide a hold --reason r", "needs an end"),
        ("decide a repair --reason r --for 1h", "Only a hold"),
        ("decide a hold --reason r --until 2999-01-01T00:00", "no time zone"),
        ("decide a hold --reason r --until 2001-01-01T00:00Z", "between now"),
        ("decide a repair --reason '\udcff'", "1 to 1024"),
        ("board --listen 0.0.0.0:8080", "not on loopback"),
        ("board --listen 127.0.0.1", "not an address"),
        ("pause a", "Pass --owner"),
        ("pause a --for 1h --until 2999-01-01T00:00Z", "not both"),
        ("verify a --check c", "either --url"),
        ("verify a --check c --url http://a.test -- true", "either --url"),
        ("verify a --check c --expect-text x -- true", "need --url"),
        ("verify a --check c --url a.test", "a whole URL"),
        ("verify a --check c --url http://a.test --expect-text ''", "any answer would pass"),
        ("verify a --check c --url http://a.test -H nocolon", "Name: value"),
        ("preflight -f a --as-group g", "needs --as"),
    ],
    ids=lambda text: ascii(text)[:50],
)
def test_wrong_usage_is_exit_2_with_the_remedy(line, message):
    assert message in invoke(*shlex.split(line), "--kubeconfig", "absent", code=2).err


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("wait a -n=x -o=json", {"namespace": "x", "output": "json"}),
        ("-n x --context=c wait a", {"namespace": "x", "contexts": ("c",), "names": ("a",)}),
        ("-nx -o json wait a", {"namespace": "x", "output": "json"}),
        ("wait --fail-fast a", {"fail_fast": 30, "names": ("a",)}),
        ("wait --fail-fast 1m a", {"fail_fast": 60, "names": ("a",)}),
        ("wait a --fail-fast=0 --timeout 1.5h", {"fail_fast": 0, "timeout": 5400}),
        ("wait deploy migrate", {"names": ("deploy", "migrate")}),
        ("wait releaseset a", {"names": (SetName("a"),)}),
        ("history deployment web", {"target": Target(kind="Deployment", name="web")}),
        ("decide sts db repair --reason '-1 Pod'", {"name": Target(kind="StatefulSet", name="db"), "reason": "-1 Pod"}),
        ("decide ds repair --reason=--force", {"name": "ds", "reason": "--force"}),
        ("apply -Rf=- --owner a --wait=true", {"recursive": True, "filenames": ("-",), "wait": True}),
        ("run --owner a helm -n=x --owner", {"command": ("helm", "-n=x", "--owner"), "namespace": None}),
        ("verify ds --check c -- test -n=x", {"name": "ds", "command": ("test", "-n=x")}),
    ],
)
def test_flags_are_read_as_kubectl_reads_them(line, meant):
    group = click.Context(main.relobs, **main.relobs.context_settings)
    name, command, words = main.relobs.resolve_command(group, subcommand_first(shlex.split(line)))
    assert command.make_context(name, words, group).params.items() >= meant.items()


def test_an_error_is_one_line():
    assert invoke("wait", "a", "--kubeconfig", "ab\nsent", code=1).err.splitlines() == [
        "error: no kubeconfig at ab sent; pass --kubeconfig or set KUBECONFIG"
    ]


def test_durations():
    assert [Duration(0).convert(text, None, None) for text in ("0", "90s", "1h30m", "7d")] == [0, 90, 5400, 604800]


def test_the_plugin_calls_itself_kubectl_relobs(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["/usr/local/bin/kubectl-relobs", "wait", "--help"])
    with pytest.raises(SystemExit):
        main.main()
    assert capsys.readouterr().out.startswith("Usage: kubectl relobs wait")


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_scripts(shell):
    assert f"_RELOBS_COMPLETE={shell}_complete" in invoke("completion", shell).out


@pytest.mark.parametrize(
    ("words", "offers"),
    [
        (["ro"], ["rollback", ":4"]),
        (["decide", "a", "r"], ["repair", "rollback", ":4"]),
        (["apply", "--owner", "a", "--wa"], ["--watch-for", "--wait", "--wait-for-jobs", ":4"]),
        (["apply", "-f", ""], [":0"]),
        (["wait", "--kubeconfig", "absent", ""], [":4"]),
    ],
)
def test_completion_for_kubectl(words, offers, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["kubectl_complete-relobs", *words])
    complete_for_kubectl()
    assert [line.partition("\t")[0] for line in capsys.readouterr().out.splitlines()] == offers


def test_help_leads_with_five_commands_and_groups_the_flags():
    first = invoke("--help").out.partition("Start here:\n")[2].partition("\n\n")[0]
    assert re.findall(r"^  (\w+)", first, re.MULTILINE) == ["run", "status", "explain", "rollback", "wait"]
    groups = invoke("run", "--help").out.partition("Options:")[2].split("\n\n")
    assert max(len(re.findall(r"^  -", group, re.MULTILINE)) for group in groups) <= 10
    assert re.search(r"--fail-fast [^[]*\[default:\s+off\]", "".join(groups))
