"""Command lines as kubectl's users type them, rewritten into the form that click reads."""

import re
from collections.abc import Sequence

import click

# Those that may also stand before the subcommand.
_GLOBAL_FLAG = re.compile(r"(-[no]|--(?:namespace|context|kubeconfig|output))(?:$|(=)|(?<=^-.)(.))")
_LONG_FLAG = re.compile(r"--(?:[a-z][-a-z]*(?:=.*)?)?", re.DOTALL)

_WRAP = "have kubectl do it: relobs run --owner OWNER -- kubectl apply"
# Flags of kubectl that a command of the same name lacks, and what to do instead.
_POINTERS = {
    "apply": {
        "--dry-run": "`relobs preflight` takes the same files and changes nothing",
        "--server-side": f"this command always applies on the server. For a client-side apply, {_WRAP} -f FILE",
        **dict.fromkeys(("-k", "--kustomize"), f"{_WRAP} -k DIRECTORY"),
        "--prune": f"{_WRAP} --prune -l SELECTOR -f FILE",
        **{
            flag: f"{_WRAP} {flag} ..."
            for flag in ("-l", "--selector", "--applyset", "--field-manager", "--force", "--validate")
        },
    },
    "preflight": {
        "--dry-run": "this command is always a dry run",
        "--server-side": "this command always tries a server-side apply",
        **dict.fromkeys(("-k", "--kustomize"), "kubectl kustomize DIRECTORY | relobs preflight -f -"),
        "--prune": f"a prune cannot be tried here. To release with one, {_WRAP} --prune -l SELECTOR -f FILE",
    },
    "run": {"--dry-run": "`relobs preflight -f FILE` tries manifests and changes nothing"},
    "wait": {"--for": "this command waits for the verdict. --until-pause ends it sooner, and --stable later"},
}


class OptionalValue(click.Option):
    """A flag such as `--fail-fast[=30s]`. It takes the next word only if that is a value of its type."""

    def accepts(self, word: str) -> bool:
        try:
            self.type.convert(word, self, None)
        except click.BadParameter:
            return False
        return True


def subcommand_first(words: Sequence[str]) -> list[str]:
    """`-n shop wait web` becomes `wait -n shop web`."""
    index = 0
    while index < len(words) and (flag := _GLOBAL_FLAG.match(words[index])):
        index += 1 if flag[2] or flag[3] else 2
    return [*words[index : index + 1], *words[:index], *words[index + 1 :]]


def normalize(ctx: click.Context, words: Sequence[str]) -> list[str]:
    """The words for `ctx.command`, with each flag and its value joined. Raises UsageError for a likely mistake."""
    parameters = ctx.command.get_params(ctx)
    options = {
        flag: option
        for option in parameters
        if isinstance(option, click.Option)
        for flag in (*option.opts, *option.secondary_opts)
    }
    rest, flags, operands = list(words), [], []
    while rest and rest[0] != "--":
        if rest[0].startswith("-") and rest[0] != "-":
            flags += _take_flag(ctx, options, rest)
        elif ctx.allow_interspersed_args:
            operands.append(rest.pop(0))
        else:
            break
    return [*flags, *_join_kind_and_name(parameters, operands), *rest]


def _take_flag(ctx: click.Context, options: dict[str, click.Option], rest: list[str]) -> list[str]:
    """Remove the first flag and its value from `rest`, and return them as click wants them."""
    word = rest.pop(0)
    flag, value = _split(word)
    option = options.get(flag)
    if option is None:
        if pointer := _POINTERS.get(ctx.command.name or "", {}).get(flag):
            raise click.UsageError(f"No such option '{flag}'; {pointer}", ctx)
        return [word]
    if option.is_flag or option.count:
        if value in ("true", "false") and flag in option.opts:
            return [flag] if value == "true" else option.secondary_opts[:1]
        if value and not flag.startswith("--"):
            rest.insert(0, f"-{value}")
            return [flag]
        return [word]
    if value is None and isinstance(option, OptionalValue):
        value = rest.pop(0) if rest and option.accepts(rest[0]) else str(option.flag_value)
    elif value is None and not rest:
        raise click.UsageError(f"Option '{flag}' requires an argument.", ctx)
    elif value is None:
        value = rest.pop(0)
        if _LONG_FLAG.fullmatch(value) or (_split(value)[0] in options and " " not in value):
            raise click.UsageError(
                f"Option '{flag}' has no value: '{value}' follows it, which is a flag. Is a variable unset?"
                f" If that is the value, write {flag}={value}",
                ctx,
            )
    return [f"{flag}={value}"] if flag.startswith("--") else [flag, value]


def _split(word: str) -> tuple[str, str | None]:
    """A flag and the value attached to it, as in `--output=json`, `-o=json` and `-ojson`."""
    if word.startswith("--"):
        flag, sign, value = word.partition("=")
        return flag, value if sign else None
    return word[:2], word[2:].removeprefix("=") if word[2:] else None


def _join_kind_and_name(parameters: Sequence[click.Parameter], operands: list[str]) -> list[str]:
    """`deployment web` becomes `deployment/web`, unless the first word could be a record's name."""
    from release_observer.cli.parameters import is_kind, is_set_kind

    counts = [parameter.nargs for parameter in parameters if isinstance(parameter, click.Argument)]
    if len(operands) < 2 or "/" in operands[1] or not counts:
        return operands
    surplus = min(counts) > 0 and len(operands) > sum(counts)
    if (surplus and is_kind(operands[0])) or (counts == [-1] and is_set_kind(operands[0])):
        return ["/".join(operands[:2]), *operands[2:]]
    return operands
