"""What this checkout offers without a cluster: commands, alerts, chart values, entry points and Python names."""

import ast
import enum
import importlib
import inspect
import pkgutil
import tomllib

import click
import pydantic
import yaml

from release_observer.cli.main import relobs
from tests.harness.chart import CHART
from tests.harness.cluster import ROOT

PUBLIC_PACKAGES = ("release_observer.api", "release_observer.sandbox")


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
    """For each public module, a description of each public name that it defines."""
    modules = [importlib.import_module(name) for name in PUBLIC_PACKAGES]
    for package in list(modules):
        below = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        modules += (importlib.import_module(entry.name) for entry in below if "._" not in entry.name)
    return {
        module.__name__: {name: describe(getattr(module, name)) for name in _defined_in(module)} for module in modules
    }


def describe(value):
    if inspect.isclass(value) and value.__module__.startswith("release_observer."):
        return {"members": _members(value), **_constructor(value)}
    if inspect.isfunction(value) or inspect.ismethod(value):
        return {"parameters": _parameters(value), "async": inspect.iscoroutinefunction(value)}
    if isinstance(value, enum.Enum):
        return {"value": value.value}
    return {}


def _defined_in(module):
    names = []
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names += (target.id for target in ast.walk(node) if _is_assigned(target, ast.Name))
    # A comprehension's variables are assigned too, but do not outlive it.
    return [name for name in names if not name.startswith("_") and hasattr(module, name)]


def _members(cls):
    members = {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("release_observer."):
            assigned = [node for node in ast.walk(_source_of(base)) if _is_assigned(node, ast.Attribute)]
            names = [node.attr for node in assigned if ast.unparse(node.value) == "self"]
            names += [*vars(base), *inspect.get_annotations(base)]
            members |= {name: describe(getattr(base, name, None)) for name in names if _is_public(name)}
    return members


def _is_public(name):
    return name in ("__enter__", "__exit__") or not name.startswith(("_", "model_"))


def _source_of(cls):
    nodes = ast.parse(inspect.getsource(inspect.getmodule(cls))).body
    return next(node for node in nodes if isinstance(node, ast.ClassDef) and node.name == cls.__name__)


def _is_assigned(node, kind):
    return isinstance(node, kind) and isinstance(node.ctx, ast.Store)


def _constructor(cls):
    if issubclass(cls, pydantic.BaseModel):
        fields = cls.model_fields.items()
        return {"parameters": [f"KEYWORD_ONLY {name}{'' if field.is_required() else '='}" for name, field in fields]}
    return {} if issubclass(cls, enum.Enum | Exception) else {"parameters": _parameters(cls)}


def _parameters(function):
    """Each as "KIND name", and then "=" if it may be left out."""
    return [
        f"{each.kind.name} {each.name}{'' if each.default is each.empty and 'VAR' not in each.kind.name else '='}"
        for each in inspect.signature(function).parameters.values()
    ]
