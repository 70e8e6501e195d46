"""`explain` says what a forecast rests on, and how it has fared."""

import json

import numpy as np
import pytest

from aitkenwatch.monitor import Settings, snapshot_of
from aitkenwatch.views.grounds import grounds_of
from tests.helpers import cli, power_law, report, write_csv


def grounds_for(path, **settings):
    status = snapshot_of([str(path)], Settings(**settings)).by_name()[0]
    return {ground.topic: ground for ground in grounds_of(status)}


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def explained(*arguments):
    return json.loads(cli("explain", "--json", *arguments).stdout, parse_constant=refuse)


def test_a_noisy_log_leads_with_its_grounds_and_keeps_the_diagnostics_a_flag_away(tmp_path):
    write_csv(tmp_path / "log.csv", loss=power_law(300, noise=0.05))
    plainly, fully = (cli("explain", tmp_path, *flag).stdout for flag in ([], ["--diagnostics"]))
    assert ("SOUND?" in plainly, "--diagnostics" in plainly, "Limit" in plainly) == (False, True, False)
    assert fully.index("rests on") < fully.index("intervals held") < fully.index("SOUND?")


def test_a_clean_log_leads_with_the_diagnostics(tmp_path):
    write_csv(tmp_path / "log.csv", loss=power_law(300, noise=0))
    said = cli("explain", tmp_path).stdout
    assert said.index("SOUND?") < said.index("rests on")


def test_the_json_is_the_reports_and_more(tmp_path):
    loss = power_law(300, noise=0.03)
    write_csv(tmp_path / "run/log.csv", loss=loss, val_acc=1 - loss / 8)
    found = explained(tmp_path, "--total-steps", 900)
    assert report(tmp_path, "--total-steps", 900)["run"].items() <= found.items()
    assert list(found["rests_on"]) == ["points", "regime", "plan", "score", "siblings", "guessed", "stop"]
    assert (found["rests_on"]["points"]["used"], found["rests_on"]["score"]["judged_by"]) == (300, "val_acc")
    assert [record["name"] for record in found["track_record"]] == ["loss", "val_acc"]
    assert [it["method"] for it in found["diagnostics"]["estimators"]] == ["aitken", "extended", "invariant"]
    assert found["diagnostics"]["apply"] is False
    assert found["reading"][-1]["taken"] == "to step 900"

    past = found["track_record"][0]["forecasts"][5]
    then = explained(tmp_path, "--total-steps", 900, "--at", past["step"])
    assert past["final"] == pytest.approx(then["final"])


@pytest.mark.parametrize("loss", [[3, 2, 1], power_law(8), [*power_law(50), *[np.nan] * 20], [1e300, *[np.inf] * 30]])
def test_a_run_with_nothing_to_replay_is_still_explained(tmp_path, loss):
    write_csv(tmp_path / "log.csv", loss=loss)
    assert explained(tmp_path)["track_record"] == []
    assert "Points" in cli("explain", tmp_path, "--diagnostics").stdout


def test_a_new_regime_is_forecast_from_its_own_points(tmp_path):
    write_csv(tmp_path / "log.csv", loss=np.append(power_law(300), power_law(200, floor=4, size=2)))
    grounds = grounds_for(tmp_path)
    assert grounds["regime"].facts["phase"] == "new-regime"
    assert grounds["points"].facts["used"] == pytest.approx(200, abs=5)
    assert "of the 500" in grounds["points"].sentence
    assert grounds["plan"].is_weak


def test_a_guess_is_named_and_so_is_what_holds_the_stop_back(tmp_path):
    values = power_law(600, size=20, index=2.0)
    write_csv(tmp_path / "log.csv", objective=values)
    grounds = grounds_for(tmp_path, total_steps=700)
    assert grounds["guessed"].facts["series"] == ["objective"]
    assert "only a guess" in grounds["stop"].sentence
    write_csv(tmp_path / "log.csv", loss=[*values, *[np.nan] * 100])
    assert grounds_for(tmp_path)["stop"].sentence.startswith("Nothing holds it back")


def test_the_schedule_and_the_siblings(tmp_path):
    rate = (1 + np.cos(np.pi * np.arange(400) / 400)) / 2
    write_csv(tmp_path / "a/log.csv", loss=power_law(200), lr=rate[:200])
    write_csv(tmp_path / "b/log.csv", loss=power_law(400, seed=1), lr=rate)
    grounds = grounds_for(tmp_path, total_steps=400)
    assert grounds["plan"].sentence == "To step 400, 50% done. The rate decays on a cosine, now 50% of its peak."
    assert grounds["siblings"].facts == {"used": 1}
