"""The table behind `aitkenwatch train --data`, which shares its cell readers with the logs."""

import pytest

from aitkenwatch.trainer.user_data import DataError, problem_from
from tests.logs.writers import write

HEADER = "Open,Close,Volume\n"
BODY = "".join(f"{day}.5,{day % 4}.25,{day * day}\n" for day in range(12))


@pytest.mark.parametrize(
    "text",
    [
        "Prices, daily\n\n" + HEADER + BODY + "Total,1,2\n",
        HEADER + "USD,USD,shares\n" + BODY,
        "\ufeff# exported\r\n" + (HEADER + BODY).replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
    ],
    ids=["a title and a total", "a row of units", "a German spreadsheet"],
)
def test_ways_to_save_one_table(tmp_path, text):
    files = (write(tmp_path / "clean.csv", HEADER + BODY), write(tmp_path / "saved.csv", text))
    clean, saved = (problem_from("series", path, None, None) for path in files)
    assert saved.inputs.tolist() == clean.inputs.tolist()


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "", "nan"])
def test_a_bad_cell_is_named(tmp_path, cell):
    with pytest.raises(DataError, match=f"line 2: column 1 holds '{cell}', which is not a number"):
        problem_from("table", write(tmp_path / "a.csv", f"{HEADER}{cell},1,1\n{BODY}"), None, None)
