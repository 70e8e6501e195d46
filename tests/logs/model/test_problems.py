"""Problems are values, worded in one place."""

from aitkenwatch.logs import Problem, ProblemKind


def test_a_problem_follows_a_name_or_stands_as_a_sentence():
    went_back = Problem.of(ProblemKind.WENT_BACK, unit="epoch", step=3.0, dropped=1200)
    assert str(went_back) == "went back to epoch 3; 1,200 earlier points are superseded"
    assert went_back.sentence == "It went back to epoch 3; 1,200 earlier points are superseded."
    assert str(went_back.at("runs/a")) == f"runs/a: {went_back}"


def test_a_name_from_a_log_is_never_taken_for_wording():
    zero = Problem.of(ProblemKind.LOSS_ZERO, name="It was {name}")
    assert str(zero).startswith("It was {name} is exactly 0")
    assert zero.sentence == f"{zero}."


def test_only_a_log_with_no_values_yet_is_no_fault():
    harmless = [kind for kind in ProblemKind if not Problem(kind).is_fault]
    assert harmless == [ProblemKind.NO_VALUES, ProblemKind.NO_KNOWN_LINE]
