"""What this checkout offers without a cluster: commands, alerts, chart values, entry points and Python names."""

import inspect
import pkgutil
import tomllib

import click
import yaml

from release_observer.cli.main import relobs
from tests.harness.chart import CHART
from tests.harness.cluster import ROOT

_SANDBOX = "release_observer.sandbox.cluster:Sandbox"
_SHOWN_IN_THE_DOCS = (
    _SANDBOX,
    *(f"{_SANDBOX}.{method}" for method in ("__enter__", "evict", "drain", "uncordon", "skew_clock")),
    "release_observer.sandbox.control_plane:ControlPlane.upgrade",
)


def commands():
    """For each command: its flags with what they take, and its required parameters."""
    context = click.Context(relobs, **relobs.context_settings)
    found = {"": relobs} | {name: relobs.get_command(context, name) for name in relobs.list_commands(context)}
    return {name: _command(command, click.Context(command, context)) for name, command in found.items()}


def _command(command, context):
    takes, required = [], []
    parameters = command.get_params(context)
    arguments = [parameter for parameter in parameters if isinstance(parameter, click.Argument)]
    for parameter in parameters:
        is_argument = parameter in arguments
        names = [f"argument {arguments.index(parameter) + 1}"] if is_argument else parameter.opts
        for name in names:
            takes.append(name if is_argument or parameter.is_flag else f"{name} VALUE")
            takes += (f"{name} {choice}" for choice in getattr(parameter.type, "choices", ()))
            if parameter.multiple or parameter.nargs == -1:
                takes.append(f"{name} repeated")
        if parameter.required:
            required.append(names[-1])
    return {"takes": sorted(takes), "requires": sorted(required)}


def alerts():
    """Each alert and recording rule, with the labels and annotations that it sets."""
    found = []
    for group in yaml.safe_load((ROOT / "monitoring/rules.yaml").read_text())["groups"]:
        for rule in group["rules"]:
            name = rule.get("alert") or rule["record"]
            found.append(name)
            found += (
                f"{name} label {key}" + ("" if "{{" in value else f"={value}")
                for key, value in rule.get("labels", {}).items()
            )
            found += (f"{name} annotation {key}" for key in rule.get("annotations", ()))
    return sorted(found)


def chart_values():
    return yaml.safe_load((CHART / "values.yaml").read_text())


def entry_points():
    return tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]


def python_names():
    return {name: describe(pkgutil.resolve_name(name)) for name in _SHOWN_IN_THE_DOCS}


def describe(value):
    return {"parameters": _parameters(value)} if callable(value) else {}


def _parameters(function):
    """Each as "KIND name", and then "=" if it may be left out."""
    return [
        f"{each.kind.name} {each.name}{'' if each.default is each.empty and 'VAR' not in each.kind.name else '='}"
        for each in inspect.signature(function).parameters.values()
    ]
