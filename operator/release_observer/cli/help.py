"""A command's help, with its flags in groups."""

from collections.abc import Collection
from typing import Any

import click

# By the first long name of each flag. One that is in no group is the command's own, and comes first.
_GROUPS = {
    "Waiting": "--wait --wait-for-jobs --timeout --fail-fast --until-pause --stable --local",
    "Who and what": "--owner --name --commit --source-url --ttl",
    "What counts as success": (
        "--skip --strict --settle --stall --record-timeout --check --min-available --max-unreachable"
        " --follow-restarts --watch-for"
    ),
    "Pauses": "--pause-owner --pause-reason --pause-max",
    "Cluster and output": "--namespace --context --kubeconfig --output --logs --help",
}


class GroupedCommand(click.Command):
    """For a command with too many flags for one list. `own` names those that mean something else in it."""

    def __init__(self, *arguments: Any, own: Collection[str] = (), **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._own = own

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = {
            max(parameter.opts, key=len): row
            for parameter in self.get_params(ctx)
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx))
        }
        groups = {
            title: [rows.pop(flag) for flag in flags.split() if flag in rows and flag not in self._own]
            for title, flags in _GROUPS.items()
        }
        for title, group in {"Options": list(rows.values()), **groups}.items():
            if group:
                with formatter.section(title):
                    formatter.write_dl(group)
