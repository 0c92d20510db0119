"""The bound on the answers that a process keeps."""

from release_observer.engine.answers import AnswerBudget, Answers


def test_the_answers_unused_for_longest_are_forgotten_first():
    budget, readers = AnswerBudget(most=5), [Answers() for _ in range(3)]
    for answers in readers:
        answers.keep("a", "kept", ())
        answers.keep("b", "kept", ())
    for place in (0, 1, 0, 2):
        budget.used(readers[place])
    assert [answers.get("a") for answers in readers] == ["kept", None, "kept"]

    readers[2].forget()
    budget.used(readers[2])
    for key in "abc":
        readers[1].keep(key, "kept", ())
    budget.used(readers[1])
    assert list(map(len, readers)) == [2, 3, 0]
