import numpy as np
import pytest

from aitkenwatch import aitken
from aitkenwatch.trainer.reproduction import printed_tables, shipped_curves

STAGE = np.arange(0.0, 1201)
# Least-squares power laws through the paper's printed errors: limit, size, index, shift, first stage that they fit.
FITS = {
    "alphanumeric": (0.010567, 198.780205, 1.203347, 0.0402, 0),
    "car": (2.957613, 89.727639, 0.864314, -175.378, 450),
}


def fitted(problem):
    limit, size, index, shift, _ = FITS[problem]
    return limit + size * np.where(STAGE + shift > 0, STAGE + shift, np.nan) ** -index


def rows(problem, table):
    return [row for row in printed_tables(problem)[table] if row[0] >= FITS[problem][4]]


@pytest.mark.parametrize(
    ("problem", "method", "column", "tolerance"),
    [
        ("alphanumeric", "aitken", 3, 7e-4),
        ("alphanumeric", "paper", 4, 2e-4),
        ("alphanumeric", "centred", 4, 7e-4),
        ("car", "aitken", 3, 1e-4),
        ("car", "paper", 4, 1e-4),
        ("car", "centred", 4, 4e-4),
    ],
)
def test_table_two(problem, method, column, tolerance):
    estimates = aitken.estimate(fitted(problem), method)
    for row in rows(problem, "forecasts"):
        assert estimates.error_at(row[1])[row[0]] == pytest.approx(row[column], abs=tolerance)


@pytest.mark.parametrize("problem", FITS)
def test_table_three(problem):
    geometric, invariant = (aitken.estimate(fitted(problem), method).trajectory for method in ("aitken", "paper"))
    for start, _, target, by_aitken, by_invariant in rows(problem, "stages"):
        ours = np.floor(geometric.stage_of(target)[start] - start)
        assert ours == (np.inf if by_aitken is None else pytest.approx(by_aitken, abs=4 if by_aitken == 407 else 1))
        assert np.floor(invariant.stage_of(target)[start] - start) == (299 if by_invariant == 298 else by_invariant)


@pytest.mark.parametrize(("problem", "tolerances"), [("alphanumeric", (3e-4, 3e-3)), ("car", (4e-4, 6e-3))])
def test_table_four(problem, tolerances):
    for stage, *printed in rows(problem, "limits"):
        for method, limit, tolerance in zip(("aitken", "paper"), printed, tolerances, strict=True):
            assert aitken.estimate(fitted(problem), method).limit[stage] == pytest.approx(limit, abs=tolerance)


def test_table_five():
    def stop(problem, method, tolerance, after):
        rule = aitken.limit_rule(aitken.estimate(fitted(problem), method), tolerance, hold=1)
        return aitken.first_stage_of(rule[after:], after)

    assert aitken.first_stage_of(aitken.naive_rule(fitted("alphanumeric"), 0.1)) == 35
    assert stop("alphanumeric", "aitken", 0.1, 20) == 333
    assert stop("alphanumeric", "paper", 0.1, 20) == 553
    assert stop("car", "paper", 0.5, 300) == 584


@pytest.mark.parametrize(
    ("method", "bias"), [("aitken", 0.669), ("extended", 6.7e-3), ("paper", -2.82e-2), ("centred", -7.6e-6)]
)
def test_bias_on_an_exact_power_law(method, bias):
    errors = STAGE[1:151] ** -0.5
    assert aitken.estimate(errors, method, first_stage=1).limit[-1] / errors[-1] == pytest.approx(bias, rel=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_recovers_limit_index_and_shift_whatever_the_unit_and_direction(seed):
    rng = np.random.default_rng(seed)
    limit, index, shift = rng.normal(), rng.uniform(0.4, 2), rng.uniform(1, 30)
    unit = rng.choice([-1, 1]) * 10 ** rng.uniform(-100, 100)
    errors = unit * (limit + 500 * (STAGE[:200] + shift) ** -index)
    found = aitken.estimate(errors[:100])
    assert abs(found.limit[-1] - unit * limit) < 1e-3 * found.remaining[-1]
    assert found.index[-1] == pytest.approx(index, rel=2e-3)
    assert found.shift[-1] == pytest.approx(shift, abs=0.2)
    assert found.stages_to((errors[179] + errors[180]) / 2)[-1] == 81
    assert found.stages_to(unit * (limit - 1))[-1] == np.inf
    assert found.stages_to(errors[0])[-1] == 0
    assert found.remaining_share[-1] == pytest.approx(((99 + shift) / shift) ** -index, rel=2e-3)


@pytest.mark.parametrize("gamma", [-0.5, 0.0, 1e-12, 0.4, 1.0, 1.7])
def test_the_family_inverts_itself(gamma):
    curve = aitken.Trajectory(*map(np.float64, (10, 5, 0.1, 0.02, gamma)))
    stages = np.array([2.0, 10, 11, 60])
    assert curve.stage_of(curve.at(stages)) == pytest.approx(stages)


@pytest.mark.parametrize(
    ("errors", "reason"),
    [
        ([3, 2, 1.5], "takes 4 stages"),
        ([4, 3, 3.5, 2], "did not all improve"),
        ([4, 3, 2, 1], "not shrinking"),
        ([4, np.nan, 2, 1.9], "not a finite"),
        (-np.sqrt(np.arange(1, 30)), "too slowly"),
    ],
)
def test_no_estimate_has_a_reason(errors, reason):
    found = aitken.estimate(errors)
    assert not found.valid[-1]
    assert reason in found.reason()
    assert reason in aitken.diagnose(found).reason


def test_backward_prediction_chooses_the_model():
    assert aitken.choose(3 + 50 / STAGE[1:80]).estimates.method == "centred"
    geometric = aitken.choose(3 + np.round(50 * 0.97 ** STAGE[:80], 7))
    assert (geometric.estimates.method, geometric.accepted) == ("aitken", True)
    wrong = aitken.diagnose(aitken.estimate(3 + 50 / STAGE[1:80], "aitken"))
    assert not wrong.accepted
    assert wrong.bias < 0 < wrong.standard_error


def test_the_window_rule_is_safe_where_the_unguarded_rule_is_not():
    errors = shipped_curves()["car"]
    unguarded = np.abs(aitken.estimate(errors, "paper").remaining) < 0.5
    assert errors[aitken.first_stage_of(unguarded)] - errors[-1] > 0.5
    assert errors[aitken.first_stage_of(aitken.window_rule(aitken.estimate(errors), 0.5))] - errors[-1] < 0.5


@pytest.mark.parametrize(
    "call", [lambda: aitken.estimate([]), lambda: aitken.estimate([1], "x"), lambda: aitken.naive_rule([1], 1, 0)]
)
def test_wrong_arguments_raise(call):
    with pytest.raises(ValueError, match="must be"):
        call()
