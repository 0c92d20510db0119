"""`make mutate` is too slow for every commit, but a refactoring must not leave its mutants behind."""

import ast

import pytest

from tools.mutants import MUTANTS, Mutant
from tools.mutate import ROOT, StaleMutantError, mutated


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.rule)
def test_each_mutant_still_changes_the_source(mutant):
    source = (ROOT / "operator/release_observer" / mutant.path).read_text()
    assert ast.dump(ast.parse(mutated(source, mutant))) != ast.dump(ast.parse(source))


@pytest.mark.parametrize(("function", "old"), [("gone", None), ("rule", "gone")])
def test_a_mutant_of_code_that_is_gone_is_an_error(function, old):
    with pytest.raises(StaleMutantError):
        mutated("def rule():\n    return 1\n", Mutant("a rule", f"rules:{function}", "None", old))
