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
from release_observer.cli import main
from release_observer.cli.completion import complete_for_kubectl
from release_observer.cli.parameters import Duration
from tests.harness.commands import invoke

REFERENCE = Path(__file__).parents[3] / "docs" / "commands.md"
CLUSTER_COMMANDS = [*main.SECTIONS["Release"], *main.SECTIONS["On call"]]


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
    assert flags >= {"-n", "--context", "--kubeconfig", "-o"}
    assert invoke(name, "--help").out.startswith("Usage:")
    reference = REFERENCE.read_text()
    assert f"## {name}\n" in reference
    assert [flag for flag in flags if not re.search(rf"[` ]{flag}[` ]", reference)] == []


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
        ("apply -f a", "Missing option '--owner'"),
        ("apply -f a --owner ' '", "one line"),
        ("apply -f a --owner 'a\nb'", "one line"),
        ("apply -f a --owner a --timeout 1m", "--record-timeout"),
        ("apply -f a --owner a --check 'smoke test'", "1 to 63"),
        ("apply -f a --owner a " + " ".join(f"--check c{n}" for n in range(17)), "at most 16"),
        ("observe web --owner a", "deployment/NAME"),
        ("observe deploy/web --owner a --image app=", "CONTAINER=IMAGE"),
        ("observe deploy/web --owner a --image App=a:1", "--image: container"),
        ("observe deploy/web --owner a --annotation a=1 --annotation a=2", "two values"),
        ("history job/web", "deployment/NAME"),
        ("decide a hold --reason r", "needs an end"),
        ("decide a repair --reason r --for 1h", "Only a hold"),
        ("decide a hold --reason r --until 2999-01-01T00:00", "no time zone"),
        ("decide a hold --reason r --until 2001-01-01T00:00Z", "between now"),
        ("decide a repair --reason '\udcff'", "1 to 1024"),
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
        (["apply", "--owner", "a", "--wai"], ["--wait", ":4"]),
        (["apply", "-f", ""], [":0"]),
        (["wait", "--kubeconfig", "absent", ""], [":4"]),
    ],
)
def test_completion_for_kubectl(words, offers, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["kubectl_complete-relobs", *words])
    complete_for_kubectl()
    assert [line.partition("\t")[0] for line in capsys.readouterr().out.splitlines()] == offers
