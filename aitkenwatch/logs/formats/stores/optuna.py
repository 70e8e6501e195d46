"""Optuna's storage. Each trial is a run, and what it reported is its one series."""

import sqlite3
from collections import defaultdict

import numpy as np

from aitkenwatch.logs.formats.json_lines import parse_json
from aitkenwatch.logs.formats.stores.store import Row, Store, unix_time
from aitkenwatch.logs.model.log import Log, printable
from aitkenwatch.logs.model.points import Points

SERIES = "objective"
"""This name leaves the direction open, so that the study's decides."""

_MODES = {"MINIMIZE": "min", "MAXIMIZE": "max"}
_NOT_FINITE = {"INF_POS": np.inf, "INF_NEG": -np.inf}
"""These and NaN are stored as NULL, beside their type."""
_TRIALS = f"""
    SELECT CAST(trial_id AS TEXT), number, state, {unix_time("datetime_complete")}, CAST(study_name AS TEXT), direction
    FROM trials JOIN studies USING (study_id) JOIN study_directions USING (study_id)
    WHERE objective = 0 ORDER BY trial_id
"""
_REPORTS = """
    SELECT rowid, CAST(trial_id AS TEXT), CAST(step AS INTEGER), CAST(intermediate_value AS REAL),
        intermediate_value_type
    FROM trial_intermediate_values
"""
_RESULTS = "SELECT CAST(trial_id AS TEXT), CAST(value AS REAL), value_type FROM trial_values WHERE objective = 0"
_PARAMETERS = """
    SELECT CAST(trial_id AS TEXT), CAST(param_name AS TEXT), CAST(param_value AS REAL), CAST(distribution_json AS TEXT)
    FROM trial_params
"""


def _as_suggested(stored: float | None, distribution: str | None) -> object:
    """Every value is stored as a float, and a choice as its index."""
    described = parse_json(distribution or "")
    if stored is None or not stored.is_integer() or not isinstance(described, dict):
        return stored
    attributes = described.get("attributes")
    choices = attributes.get("choices") if isinstance(attributes, dict) else None
    if isinstance(choices, list) and 0 <= stored < len(choices):
        return choices[int(stored)]
    return int(stored) if str(described.get("name")).startswith("Int") else stored


def _add(log: Log, points: list[tuple[float | None, float | None]]) -> None:
    step, value = np.array(points, dtype=np.float64).T
    log.add(SERIES, "step", Points(step=np.nan_to_num(step), value=value))


class OptunaStore(Store):
    tables = frozenset(("studies", "study_directions", "trials", "trial_params", "trial_intermediate_values"))

    def read(self, database: sqlite3.Connection) -> list[Log]:
        # The states are read first, so that a trial is never seen to be over before its last report.
        trials = database.execute(_TRIALS).fetchall()
        self.follow(database, _REPORTS, {trial_id for trial_id, *_ in trials})
        results = {trial_id: _NOT_FINITE.get(sort, value) for trial_id, value, sort in database.execute(_RESULTS)}
        parameters: defaultdict[str, dict[str, object]] = defaultdict(dict)
        for trial_id, name, stored, distribution in database.execute(_PARAMETERS):
            parameters[trial_id][name] = _as_suggested(stored, distribution)
        has_one_study = len({study for *_, study, _ in trials}) == 1
        logs = []
        for trial_id, number, state, ended, study, direction in trials:
            log = self.by_id[trial_id]
            if not log.series and state == "COMPLETE" and trial_id in results:
                _add(log, [(0, results[trial_id])])
            log.label = printable(f"trial-{number}" if has_one_study else f"{study}/trial-{number}")
            log.note_written(ended or 0)
            log.facts = self.facts_of(
                trial_id,
                parameters[trial_id] | ({} if has_one_study else {"study": study}),
                selected_by=SERIES,
                selected_mode=_MODES.get(direction),
                finished=state == "COMPLETE",
                cut_short=state == "PRUNED",
                crash="Optuna marked the trial as failed" if state == "FAIL" else None,
            )
            logs.append(log)
        return logs

    def add_points(self, rows: list[Row]) -> None:
        by_trial = defaultdict(list)
        for _, trial_id, step, value, sort in rows:
            by_trial[trial_id].append((step, _NOT_FINITE.get(sort, value)))
        for trial_id, points in by_trial.items():
            _add(self.by_id[trial_id], points)
