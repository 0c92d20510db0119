"""Disable each of the main rules in turn, in a copy of the source, and check that a test notices.

Fails if a mutant survives, or if the code that it changes is no longer there.
"""

import argparse
import ast
import contextlib
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from tools.mutants import MUTANTS, PROPERTY_TEST, Mutant

ROOT = Path(__file__).parents[1]

_PYTEST = ("pytest", "-x", "-q", "--tb=short", "-p", "no:cacheprovider")
_SOAK = "soak"
# What is tried when a mutant's own tests let it through.
_FALLBACKS = (PROPERTY_TEST, f"tests/unit --ignore={PROPERTY_TEST}")
_FINDING = re.compile(r"\b(false \w+|wrong \w+|left open|automatic record \w+|broken invariant|operator error): ")
_FAILED_TEST = re.compile(r"^(?:FAILED|ERROR) \S+/(\S+::\w+)", re.MULTILINE)


class StaleMutantError(Exception):
    pass


def mutated(source: str, mutant: Mutant) -> str:
    definitions = (
        node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    )
    found = [node for node in definitions if node.name == mutant.function]
    if len(found) != 1:
        raise StaleMutantError(f"{mutant.path} has {len(found)} functions named {mutant.function}")
    lines, first = source.splitlines(keepends=True), found[0].body[0]
    start, end = first.lineno - 1, found[0].end_lineno
    body = "".join(lines[start:end])
    if mutant.old is None:
        body = f"{' ' * first.col_offset}return {mutant.new}\n"
    elif body.count(mutant.old) == 1:
        body = body.replace(mutant.old, mutant.new)
    else:
        raise StaleMutantError(f"{mutant.function} in {mutant.path} has `{mutant.old}` {body.count(mutant.old)} times")
    return "".join([*lines[:start], body, *lines[end:]])


@contextlib.contextmanager
def applied(mutant: Mutant, package: Path) -> Iterator[None]:
    path = package / mutant.path
    source = path.read_text()
    try:
        _write(path, mutated(source, mutant))
        yield
    finally:
        _write(path, source)


def _write(path: Path, source: str) -> None:
    path.write_text(source)
    # Python would trust the bytecode of a file with the same size and second.
    Path(importlib.util.cache_from_source(str(path))).unlink(missing_ok=True)


def objection(tests: str, package: Path) -> str | None:
    """What these tests, given as pytest's arguments, find wrong with that copy of the package; None if they pass."""
    arguments = ("benchmarks.soak", "--seconds=180") if tests == _SOAK else (*_PYTEST, *shlex.split(tests))
    environment = os.environ | {"PYTHONPATH": str(package.parent), "PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run([sys.executable, "-m", *arguments], cwd=ROOT, env=environment, capture_output=True, text=True)
    if done.returncode == 0:
        return None
    failed, finding = _FAILED_TEST.search(done.stdout), _FINDING.search(done.stdout)
    # Tests that could not run have caught nothing.
    if done.returncode != 1 or not (failed or finding):
        sys.exit(f"{tests} did not run:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    if finding and tests.startswith((PROPERTY_TEST, _SOAK)):
        return f"{_SOAK if tests == _SOAK else 'property test'}: {finding[1]}"
    return (failed or finding)[1]


def hunt(mutant: Mutant, candidates: Iterable[str], package: Path, passing: set[str]) -> tuple[bool, str]:
    """`passing` has the tests that are known to pass with no mutant, and gains those that are shown to."""
    for tests in candidates:
        try:
            with applied(mutant, package):
                finding = objection(tests, package)
        except (StaleMutantError, FileNotFoundError) as error:
            return False, f"NO LONGER APPLIES: {error}"
        if finding:
            if tests not in passing and (failure := objection(tests, package)):
                return False, f"NOT SHOWN: with no rule disabled, {failure}"
            passing.add(tests)
            return True, finding
    return False, "SURVIVED"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.mutate", description=__doc__)
    parser.add_argument("words", nargs="*", help="try only the rules whose description has one of these")
    parser.add_argument("--tests", help="try only these: pytest's arguments, or soak")
    parser.add_argument("--quick", action="store_true", help="try only the tests that each mutant names")
    options = parser.parse_args()
    chosen = [mutant for mutant in MUTANTS if any(word in mutant.rule for word in options.words or [""])]
    if not chosen:
        parser.error("no rule's description has any of those words; tools/mutants.py lists them")

    print("| Rule disabled | Caught by |\n|---|---|")
    caught, passing = 0, set()
    with tempfile.TemporaryDirectory() as directory:
        package = Path(directory, "release_observer")
        shutil.copytree(ROOT / "operator/release_observer", package)
        for mutant in chosen:
            candidates = [options.tests] if options.tests else [MUTANTS[mutant], *(() if options.quick else _FALLBACKS)]
            is_caught, cell = hunt(mutant, dict.fromkeys(candidates), package, passing)
            caught += is_caught
            print(f"| {mutant.rule} | {cell} |", flush=True)
    print(f"\n{caught} of {len(chosen)} caught")
    return 0 if caught == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
