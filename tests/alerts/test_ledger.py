import numpy as np
import pytest

from aitkenwatch.alerts.ledger import Ledger
from aitkenwatch.monitor import Settings, Tracker
from tests.engine.test_verdicts import SETTLED
from tests.helpers import append, power_law, write_csv


class Watch:
    def __init__(self, folder, loss, **settings):
        self.log, self.count = write_csv(folder / "run/log.csv", loss=loss), len(loss)
        self.tracker, self.ledger = Tracker([str(folder)], Settings(**settings)), Ledger()
        self.events, self.alerts = [], []
        self.look()

    def look(self):
        self.tracker.workspace.check()
        self.tracker.advance(review_states=True)
        events, alerts = self.ledger.update(self.tracker.snapshot)
        self.events += [event.kind for event in events]
        self.alerts += [alert.trigger for alert in alerts if alert.trigger not in ("improving", "plateau")]

    def log_more(self, values):
        for value in values:
            self.count += 1
            append(self.log, f"{self.count},{value}\n")
            self.look()


def test_an_old_log_fires_nothing_until_it_grows(tmp_path):
    watch = Watch(tmp_path, [*power_law(50), *[np.nan] * 15])
    watch.log.touch()
    watch.look()
    assert (watch.events, watch.alerts) == (["found"], [])
    watch.log_more([np.nan] * 5)
    assert watch.alerts == ["diverged"]


def test_once_while_it_holds_or_flickers_and_again_after_a_recovery(tmp_path):
    watch = Watch(tmp_path, power_law(100), target=2.2)
    watch.log_more([2.0] * 8 + [2.5] * 5 + [2.0] * 8)
    assert (watch.alerts, watch.events.count("verdict")) == (["target-reached"], 1)
    watch.log_more([2.5] * 25 + [2.0] * 8)
    assert watch.alerts == ["target-reached"] * 2


@pytest.mark.parametrize(("plan", "alerts"), [(800, ["converged"]), (620, [])])
def test_a_converged_run_is_left_to_finish_its_last_tenth(tmp_path, plan, alerts):
    watch = Watch(tmp_path, SETTLED[:590], total_steps=plan)
    watch.log_more(SETTLED[590:])
    assert watch.alerts == alerts


def test_silence_and_finishing_are_events(tmp_path, monkeypatch):
    watch = Watch(tmp_path, power_law(50), total_steps=60)
    watch.log_more([2.7] * 6)
    written = watch.log.stat().st_mtime
    with monkeypatch.context() as later:
        later.setattr("time.time", lambda: written + 120)
        watch.look()
    watch.log_more([2.7] * 4)
    assert watch.alerts == ["silent", "running", "finished"]
    assert watch.events.count("state") == 3


def test_a_log_that_has_only_just_been_opened_is_no_problem(tmp_path):
    watch = Watch(tmp_path, [])
    assert watch.tracker.snapshot.problems
    watch.log_more([3.0, 2.0])
    assert watch.events == ["found"]
