"""The flags --commit and --image, of the commands that look for a release by them."""

import re

import click

from release_observer.cli.options import Command
from release_observer.cli.parameters import COMMIT, TEXT
from release_observer.client.fleet.sought import SHORTEST_HASH, Sought


def sought_flags(command: Command) -> Command:
    command = click.option("--image", type=TEXT, metavar="REF", help="The release of this image.")(command)
    return click.option("--commit", type=COMMIT, help="The release of this commit, which may be abbreviated.")(command)


def sought_by(commit: str | None, image: str | None) -> Sought | None:
    if commit and image:
        raise click.UsageError("Pass --commit or --image, not both.")
    commit, image = commit and commit.strip(), image and image.strip()
    if commit is not None and re.fullmatch(rf"[0-9a-fA-F]{{0,{SHORTEST_HASH - 1}}}", commit):
        raise click.UsageError(f"--commit needs at least {SHORTEST_HASH} digits of the hash.")
    if image is not None and not re.fullmatch(r"[\w./:@-]*\w", image):
        raise click.UsageError(
            "--image takes one reference, such as registry.example/shop:1.4, with no container's name."
        )
    return Sought(commit, image) if commit or image else None
