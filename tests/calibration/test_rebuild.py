import subprocess
import sys

import pytest

from aitkenwatch import Forecaster, forecast
from aitkenwatch.engine.model.network import PARAMETERS, Parameters
from tests.helpers import ROOT, power_law


def test_the_parameters_are_small_and_can_be_rebuilt(tmp_path):
    assert PARAMETERS.stat().st_size < 300_000
    finals = []
    for path in (tmp_path / "a.npz", tmp_path / "b.npz"):
        subprocess.run([sys.executable, "-m", "calibration", "--effort", "0.003", "--out", path], cwd=ROOT, check=True)
        finals.append(forecast(power_law(200), total_steps=400, forecaster=Forecaster(Parameters.load(path))).final)
    assert finals[0] == finals[1] != forecast(power_law(200), total_steps=400).final
    assert finals[0].value == pytest.approx(2.25, rel=0.1)
